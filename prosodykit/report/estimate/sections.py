"""An estimate's layout: its figures, tables and methods paragraph."""

from prosodykit import __version__
from prosodykit.report import figures, layout
from prosodykit.report.estimate import tables
from prosodykit.report.estimate.areas import divide
from prosodykit.report.estimate.items import most_helped, trend
from prosodykit.report.layout import Block, Layout, Picture, Section
from prosodykit.report.terminal import print_layout
from prosodykit.results.estimate import Part, Result

_BOUNDS = (
    "Each entropy is a model's loss, and so an upper bound. A better model or a larger corpus may find more "
    "information, or less beyond the text, where prosody gets the credit for what the text model missed. The "
    "intervals do not cover that. A value can be negative by chance. No detectable information is not the same as none."
)
_BALANCED = "Classes were balanced by keeping as many items of each as the rarest has."
# By column of the items' losses: the figure's name, its axis, and a caution.
_TRENDS = {
    "words": ("length", "words in the utterance", "Acoustic segments, where a table has them, count as words."),
    "depth": (
        "depth",
        "depth of the tree",
        "Deep trees are also long. Depth belongs to the target, so each point is a mean gain on such trees, and not "
        "an information of its own.",
    ),
}


def print_estimate(result: Result) -> None:
    print_layout(estimate_layout(result, brief=True))


def estimate_layout(result: Result, brief: bool = False) -> Layout:
    """With `brief`, only what the terminal and a notebook show."""
    grids = [tables.quantities_grid(result), tables.arms_grid(result)]
    whole: list[Block] = [*_areas(result), tables.legend(result), *grids, *tables.findings(result)]
    sections = [
        Section("How the uncertainty divides", whole),
        Section("Each feature", _features(result) if result.each_feature or not brief else []),
        Section("The papers' models", tables.recipe_grids(result)),
        Section(f"By {result.settings.get('by')}", _by(result)),
    ]
    if brief:
        sections.append(layout.notes_section(result.left_out, result.notes, [result.folds, result.normalisation]))
    else:
        trends = [picture for column in _TRENDS if (picture := _trend(result, column))]
        sections += [
            Section(" and ".join(picture.name for picture in trends).capitalize(), trends),
            Section("Cautions", [*result.notes, _BOUNDS]),
            Section("Where prosody helped most", _examples(result)),
            Section("Methods", [methods(result)]),
            layout.settings_section(result.settings),
        ]
    return Layout(f"What prosody tells about {result.target}", result.summary, sections)


def _title(result: Result, key: str) -> str:
    meaning = f"Prosody beyond {result.beyond}" if key == "Y;P|T" else tables.MEANINGS[key].capitalize()
    return f"{meaning}, {tables.information_name(result, key)}"


def _unit(result: Result) -> str:
    return f"{result.unit} per {result.item}"


def _areas(result: Result) -> list[Picture]:
    areas = divide(result.entropy)
    if areas is None:
        return []
    caption = (
        f"The box is {tables.entropy_name(result)}, and each region's area is its share. The bars beneath are on the "
        "same scale. The table has the intervals; a sliver may be chance."
    )
    if "Y;N" in result.information and "Y;P;T" in result.information and result.information["Y;P;T"].value > 0:
        caption += " Length has a region of its own, but the table's shared figure includes it."
    return [Picture("areas", caption, lambda: figures.draw_areas(result, areas))]


def _bars(result: Result, name: str, caption: str, parts: dict[str, Part]) -> Picture:
    panels = {
        _title(result, key): [part.information[key] for part in parts.values()] for key in tables.headlines(result)
    }
    scales = ", and each panel has its own scale" if len(panels) > 1 else ""
    caption = f"{caption} Lines are 95% intervals{scales}.".strip()
    return Picture(name, caption, lambda: figures.draw_bars(list(parts), panels, _unit(result)))


def _features(result: Result) -> list[Block]:
    if not tables.headlines(result):
        return []
    if not result.each_feature:
        several = len(result.features) > 1 or result.features == ["all"]
        caption = "The features together; --compare estimates each alone." if several else ""
        return [_bars(result, "features", caption, {", ".join(result.features) or "prosody": result})]
    caption = "Each feature alone, and all together, on the same items and folds."
    picture = _bars(result, "features", caption, {**result.each_feature, "all together": result})
    return [picture, tables.parts_grid(result, "Feature alone", result.each_feature), *tables.overlap(result)]


def _by(result: Result) -> list[Block]:
    if not result.by:
        return []
    column = str(result.settings.get("by"))
    caption = f"The test items of each value of {column}, under models that know the value."
    if result.settings.get("match_lengths"):
        caption += " The parts have the same utterance lengths."
    return [_bars(result, "by", caption, result.by), tables.parts_grid(result, column, result.by)]


def _trend(result: Result, column: str) -> Picture | None:
    found = trend(result, column)
    if not found:
        return None
    name, across, caution = _TRENDS[column]
    panels = {_title(result, key): [each[key] for each in found.values()] for key in tables.headlines(result)}
    caption = f"Information against the {across}, with clustered 95% intervals. {caution}"
    axis = f"{across} (test items)"
    return Picture(name, caption, lambda: figures.draw_trend(list(found), panels, axis, _unit(result)))


def _examples(result: Result) -> list[Block]:
    if result.losses is None:
        return []
    summed = ", summed over the utterance's words" if result.item == "word" else ""
    blocks: list[Block] = [
        f"Losses in {result.unit}{summed}. The largest gains are partly luck: they show where to listen, and prove "
        "nothing."
    ]
    for key in tables.headlines(result):
        grid, balance = most_helped(result, key)
        blocks += [f"{_title(result, key)}. {balance}", *([grid] if grid.rows else [])]
    return blocks


def methods(result: Result) -> str:
    """A paragraph for a paper. It claims nothing of models that prosodykit did not fit."""
    settings = result.settings
    prosody = f"prosody ({', '.join(result.features)})" if result.features else "prosody"
    classes = f" ({len(result.classes)} classes)" if result.classes else ""
    beyond = f"{tables.information_name(result, 'Y;P|T')} is the information beyond {result.beyond}."
    sentences = [
        f"With prosodykit {settings.get('version', __version__)}, we estimated the mutual information between "
        f"{prosody} and {result.target}{classes}, in {_unit(result)}, as differences of held-out cross-entropies.",
        settings.get("method"),
        beyond if "Y;P|T" in result.information else None,
        _BALANCED if settings.get("balance") else None,
        layout.left_out_sentence(result.left_out),
        f"Testing: {result.folds[:1].lower()}{result.folds[1:]}" if settings else result.folds,
        result.normalisation,
        "The 95% intervals and two-sided p-values are Student's, from a delete-a-group jackknife widened by a term "
        "for the chance in fitting. Negative estimates were not clipped.",
        f"The seed was {settings['seed']}, and the device {settings.get('device')}." if "seed" in settings else None,
        f"The software was {layout.software()}." if settings else None,
    ]
    return " ".join(filter(None, sentences))
