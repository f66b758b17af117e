"""The proportional-area diagram of an estimate."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from prosodykit.report.estimate.areas import Areas
from prosodykit.report.estimate.tables import MEANINGS, entropy_name, information_name
from prosodykit.report.figures.canvas import GREEN, GREY, INK, ORANGE, PALE, RED, SKY, look
from prosodykit.results.estimate import Result

_COLOURS = {
    "text": SKY,
    "length": "#A8B0B9",
    "shared": GREEN,
    "prosody": ORANGE,
    "synergy": RED,
    "audio": "#CC79A7",
    "rest": PALE,
}
_BOX_ROWS = 4.5
_ROW_IN = 0.24
# About how many letters fit across the box.
_LETTERS = 66
_ROUNDING = 0.0005


@look()
def draw_areas(result: Result, areas: Areas) -> Figure:
    """A box of area H(Y), cut into regions of one height, above a bar for each channel's own information."""
    rows = _BOX_ROWS + len(areas.channels)
    note = textwrap.fill(_note(result, areas), 125)
    figure = Figure((7.4, 1.35 + _ROW_IN * rows + 0.15 * len(note.splitlines())))
    axes = figure.subplots()
    total = entropy_name(result)
    # matplotlib's own wrapping reads $...$ as a formula, whatever the settings.
    title = f"What tells {result.target}? {total} = {areas.total:.3f} {result.unit} per {result.item}"
    axes.set_title(textwrap.fill(title, 66))
    figure.legend(handles=_regions(axes, areas), loc="outside lower center", ncols=3, fontsize=8.5, columnspacing=1.5)
    _channels(axes, areas, result)
    axes.set(xlim=(0, areas.total), ylim=(-len(areas.channels) - 0.6, _BOX_ROWS))
    axes.set_xlabel(result.unit, labelpad=2)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    if note:
        anchor = ("figure fraction", axes.xaxis.label)
        axes.annotate(note, (0.01, 0), (0, -3), anchor, "offset points", va="top", fontsize=7.5, color=GREY)
    return figure


def _regions(axes: Axes, areas: Areas) -> list[Patch]:
    """Draw them, and return the legend's keys."""
    keys, start = [], 0.0
    for (name, kind), size in areas.regions.items():
        share = size / areas.total
        # An outline would lend a sliver more area than it has.
        axes.barh(0, size, _BOX_ROWS, left=start, align="edge", facecolor=_COLOURS[kind], linewidth=0)
        keys.append(Patch(label=f"{name}: {size:.3f} ({share:.1%})", facecolor=_COLOURS[kind], linewidth=0))
        room = int(share * _LETTERS)
        if room >= 5:
            words = textwrap.wrap(name, room) if room > max(map(len, name.split())) else []
            label = "\n".join([*words, f"{share:.0%}"])
            axes.text(start + size / 2, _BOX_ROWS / 2, label, ha="center", va="center", color=INK, in_layout=False)
        start += size
    return keys


def _channels(axes: Axes, areas: Areas, result: Result) -> None:
    places = [-1.0 - row for row in range(len(areas.channels))]
    for place, channel in zip(places, areas.channels, strict=True):
        axes.barh(place, channel.size, 0.4, left=channel.start, color=_COLOURS[channel.kind], linewidth=0)
    names = [f"{MEANINGS[each.name]}, {information_name(result, each.name)}" for each in areas.channels]
    axes.set_yticks([*places, _BOX_ROWS / 2], [*names, f"all there is to know, {entropy_name(result)}"])
    values = axes.secondary_yaxis("right")
    values.set_ticks(places, [f"{result.information[each.name].value:.3f}" for each in areas.channels])
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)


def _note(result: Result, areas: Areas) -> str:
    """What the drawing cannot show. It travels with the figure, which may be used without the page."""
    raised = [f"{entropy_name(result, arm)} by {by:.3f}" for arm, by in areas.raised.items() if by >= _ROUNDING]
    notes = []
    if "Y|T" in result.entropy:
        notes.append(f"What the text does not share is information beyond {result.beyond}.")
    if result.given:
        notes.append(f"Every figure is given {', '.join(result.given)}.")
    if raised:
        notes.append(f"A negative estimate has no area, so the drawing lowers {' and '.join(raised)} {result.unit}.")
    if not areas.overlap_known:
        notes.append("No arm has both prosody and text, so their overlap is unknown: the text's bar shows a size only.")
    return " ".join(notes)
