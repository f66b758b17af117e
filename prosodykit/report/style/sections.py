"""A style analysis's layout: its figures, tables and methods paragraph."""

from collections.abc import Iterator, Sequence
from math import nan

from prosodykit import __version__
from prosodykit.report import figures, layout
from prosodykit.report.layout import Block, Grid, Layout, Picture, Section
from prosodykit.report.style import tables
from prosodykit.report.terminal import print_layout
from prosodykit.results.statistics import Quantity
from prosodykit.results.style import BEST, DEFAULT_FEATURES, PROSODY, Across, Partition, Score, StyleResult

# With more partitions than this, each gets a row of one table; only the page then has their own tables too.
_SPEAKERS_IN_FULL = 6
# Over fewer, the interval is so wide that it would flatten the speakers' own bars. The table has it.
_SPEAKERS_TO_POOL = 5
_POINTS = 600
_MEASURES = {
    "lift": (
        "top-3 above the floor",
        "Each text arm's top-3 accuracy, less that of always naming the three largest clusters.",
    ),
    "bits": ("bits per utterance", "I(cluster; text), from the linear probe's held-out loss."),
}
_PROFILE = {"words": "words", "f0_rel_st": "F0, st", "energy_rel_db": "energy, dB", "syllables_per_s": "syllables/s"}
_LIMITS = (
    "The clusters are divisions of an acoustic space, and no listener has confirmed them as styles. Words that predict "
    "a cluster may cue the delivery, or mark a topic or a sitting, or be audible in the space itself."
)


def print_style(result: StyleResult) -> None:
    print_layout(style_layout(result, brief=True))


def style_layout(result: StyleResult, brief: bool = False) -> Layout:
    """With `brief`, only what the terminal and a notebook show."""
    spaces = list(dict.fromkeys(partition.speech for partition in result.partitions))
    sections = [Section("Validation", _validation(result))]
    for number, speech in enumerate(spaces, 1):
        suffix = f"-{number}" if len(spaces) > 1 else ""
        across = [entry for entry in result.across_speakers if entry.speech == speech]
        blocks: list[Block] = [*_bars(result, speech, across, "lift", suffix)]
        if across:
            lead = f"Across {across[0].speakers} speakers, in {speech}"
            blocks += [lead, tables.across_grid(across), *tables.gains(across)]
        if not brief:
            blocks += [*_bars(result, speech, across, "bits", suffix), *_map(result, speech, suffix)]
        sections.append(Section(f"Predicting the clusters in {speech}", blocks))
    many = len(result.partitions) > _SPEAKERS_IN_FULL
    if many:
        elsewhere = ["The JSON and the report have each speaker's other scores."] if brief else []
        sections.append(Section("Each speaker", [tables.overview_grid(result), *elsewhere]))
    for partition in () if brief and many else result.partitions:
        where = f", in {tables.arm_name(partition.speech)}" if len(spaces) > 1 else ""
        blocks = [*_scores(result, partition), *([] if brief else _clusters(partition))]
        sections.append(Section(f"Speaker {partition.speaker}{where}", blocks))
    if brief:
        sections.append(layout.notes_section(result.left_out, result.notes))
    else:
        sections += [
            Section("Cautions", [*result.notes, _LIMITS] if spaces else result.notes),
            Section("Methods", [methods(result)]),
            layout.settings_section(result.settings),
        ]
    title = "What the speech spaces hold" if result.validation else "Does text predict speaking style?"
    return Layout(title, result.summary, sections)


def _scores(result: StyleResult, partition: Partition) -> list[Block]:
    own, quoted = result.scores(partition), result.headlines(partition)
    probes = [tables.probes_grid(own)] if any(score.probe == BEST for score in own) else []
    grids = [tables.accuracy_grid(quoted), tables.information_grid(own), *probes]
    return [*tables.partition_lines(partition), *grids, *tables.gains(quoted)]


def _bars(result: StyleResult, speech: str, across: list[Across], measure: str, suffix: str) -> list[Picture]:
    own = [partition for partition in result.partitions if partition.speech == speech]
    entries: dict[str, Sequence[Score | Across]] = {}
    if across and len(own) >= _SPEAKERS_TO_POOL:
        entries[f"Across {across[0].speakers} speakers"] = across
    for partition in own if len(own) <= _SPEAKERS_IN_FULL else ():
        scores = result.headlines(partition) if measure == "lift" else [s for s in result.scores(partition) if s.bits]
        entries[f"Speaker {tables.speaker_name(partition)}"] = scores
    found = {title: {entry.text: getattr(entry, measure) for entry in each} for title, each in entries.items()}
    arms = [arm for arm in next(iter(found.values()), {}) if all(each.get(arm) for each in found.values())]
    if not arms:
        return []
    unit, caption = _MEASURES[measure]
    panels = {title: [each[arm] for arm in arms] for title, each in found.items()}
    names, caption = list(map(tables.arm_name, arms)), f"{caption} Lines are 95% intervals."
    return [Picture(measure + suffix, caption, lambda: figures.draw_bars(names, panels, unit, one_scale=True))]


def _map(result: StyleResult, speech: str, suffix: str) -> list[Picture]:
    import polars as pl

    if result.assignments is None:
        return []
    items = pl.DataFrame(result.assignments.select(["speaker", "speech", "cluster", "x", "y"]))
    own = sorted((each for each in result.partitions if each.speech == speech), key=lambda each: -each.utterances)
    panels = {}
    for partition in own[:_SPEAKERS_IN_FULL]:
        points = items.filter(speaker=partition.speaker, speech=speech)
        points = points.sample(min(len(points), _POINTS), seed=0)
        panels[f"Speaker {partition.speaker}"] = (points["x", "y"].to_numpy(), points["cluster"].to_numpy())
    whose = f", for the {_SPEAKERS_IN_FULL} speakers who have most" if len(own) > _SPEAKERS_IN_FULL else ""
    caption = (
        f"Up to {_POINTS} utterances on the space's first two principal components{whose}. Clusters that overlap here "
        "may lie apart in the other dimensions."
    )
    return [Picture("clusters" + suffix, caption, lambda: figures.draw_clusters(panels))]


def _clusters(partition: Partition) -> list[Block]:
    known = [key for key in _PROFILE if any(key in cluster.profile for cluster in partition.clusters)]
    rows = [
        [str(cluster.number), cluster.nearest[0].utterance, cluster.nearest[0].text, f"{cluster.size:,}"]
        + [f"{cluster.profile[key]:.1f}" if key in cluster.profile else "" for key in known]
        for cluster in partition.clusters
        if cluster.nearest
    ]
    lead = "Each cluster's most central utterance, and its medians. F0 and energy are relative to the speaker's."
    return [lead, Grid(["Cluster", "Utterance", "Text", "size", *map(_PROFILE.__getitem__, known)], rows, left=3)]


def _validation(result: StyleResult) -> list[Block]:
    if not result.validation:
        return []
    panels: dict[str, list[Quantity]] = {}
    for entry in result.validation:
        value, low, high = (f1 - entry.chance_f1 for f1 in (entry.f1, *entry.f1_interval))
        panels.setdefault(f"Against {entry.against}", []).append(Quantity(value, low, high, p=nan))
    names = list(map(tables.arm_name, dict.fromkeys(entry.speech for entry in result.validation)))
    unit = "weighted F1 above chance"
    caption = "How well a probe on each speech space tells the classes of held-out utterances. Lines are 95% intervals."
    picture = Picture("validation", caption, lambda: figures.draw_bars(names, panels, unit, one_scale=True))
    return [picture, tables.validation_grid(result.validation)]


def _range(counts: Sequence[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def methods(result: StyleResult) -> str:
    """A paragraph for a paper."""
    settings = result.settings
    spaces = ", ".join(dict.fromkeys(entry.speech for entry in result.validation or result.partitions))
    held = ", ".join(settings.get("features") or DEFAULT_FEATURES)
    held = held if settings.get("features") else f"whichever of {held} the table has"
    features = f"; the prosody space held {held}" if PROSODY in settings.get("speech", ()) else ""
    sentences = [
        f"With prosodykit {settings.get('version', __version__)}, we embedded each utterance in a speech space "
        f"({spaces}{features}), and erased its length.",
        *(_validation_methods(result) if result.validation else _test_methods(result)),
        layout.left_out_sentence(result.left_out),
        f"The seed was {settings.get('seed')}. The software was {layout.software()}.",
    ]
    return " ".join(filter(None, sentences))


def _validation_methods(result: StyleResult) -> Iterator[str]:
    for entry in {entry.against: entry for entry in result.validation}.values():
        yield (
            f"A {entry.probe} probe predicted {entry.against} ({entry.classes} classes, {entry.items:,} utterances) in "
            f"folds that keep each {entry.group} apart."
        )
    yield "We also compared the classes with as many K-means clusters, by purity and the adjusted Rand index."


def _test_methods(result: StyleResult) -> list[str]:
    partitions = result.partitions
    speakers = len({partition.speaker for partition in partitions})
    arms = ", ".join(dict.fromkeys(tables.ARM_NAMES.get(score.text, score.text) for score in result.results))
    probes = [probe for probe in dict.fromkeys(score.probe for score in result.results) if probe != BEST]
    best = f"the probe that did best on development data ({', '.join(probes)})"
    how = f"a {probes[0]} probe" if len(probes) == 1 else best
    text = "as written" if result.settings.get("punctuation") else "as bare words"
    whose, people = ("the", "1 speaker") if speakers == 1 else ("each", f"{speakers} speakers")
    return [
        f"Following Rehman et al. (arXiv 2610.05575), we divided {whose} speaker's "
        f"utterances ({_range([p.utterances for p in partitions])}; {people}) into "
        f"{_range([len(p.clusters) for p in partitions])} K-means clusters, fitted on training data alone.",
        f"Held-out clusters were predicted by {how} from each of these arms, with the text {text}: {arms}.",
        f"The number of folds tested was {_range([p.folds for p in partitions])}. They keep each "
        f"{' or '.join(dict.fromkeys(p.group for p in partitions))} on one side, and the intervals cluster by it.",
        "The lift is top-3 accuracy less that of always naming the three clusters that are largest in training.",
        "Across speakers, each counts once, and the intervals are Student's." if result.across_speakers else "",
    ]
