"""Bars and trends with their 95% intervals, and maps of clusters."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prosodykit.report.figures.canvas import GREY, INK, ORANGE, look
from prosodykit.results.statistics import Quantity

_LONGEST_NAME = 40
_ABREAST = 3
_LABEL_ROOM = 0.07

Panels = Mapping[str, Sequence[Quantity]]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}…{name[13 - _LONGEST_NAME :]}"


def _panels(titles: Sequence[str], row_in: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """A titled panel each, three abreast."""
    rows = -(-len(titles) // _ABREAST)
    figure = Figure((7.4, rows * row_in))
    grid = list(figure.subplots(rows, min(len(titles), _ABREAST), squeeze=False, sharey=sharey).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(textwrap.fill(title, 72 // min(len(titles), _ABREAST) - 2))
    for spare in grid[len(titles) :]:
        spare.remove()
    return figure, grid[: len(titles)]


@look()
def draw_bars(names: Sequence[str], panels: Panels, unit: str, one_scale: bool = False) -> Figure:
    """A panel for each title, with a bar for each name."""
    figure, grid = _panels(list(panels), 0.9 + 0.3 * len(names), sharey=True)
    places = range(len(names))
    for axes, found in zip(grid, panels.values(), strict=True):
        axes.barh(places, [each.value for each in found], 0.62, color=ORANGE)
        axes.hlines(places, [each.low for each in found], [each.high for each in found], color=INK, linewidth=1.2)
        for place, each in zip(places, found, strict=True):
            end = (max(each.high, 0), place)
            axes.annotate(f"{each.value:.3f}", end, (4, 0), textcoords="offset points", va="center", fontsize=8)
        scaled = [each for own in panels.values() for each in own] if one_scale else found
        low, high = min(0, *(each.low for each in scaled)), max(0, *(each.high for each in scaled))
        width, room = high - low or 1, 0.11 * min(len(panels), _ABREAST)
        axes.set(xlabel=unit, xlim=(low - 0.03 * width if low < 0 else 0, high + room * width))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.locator_params(axis="x", nbins=4)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    grid[0].set_yticks(places, list(map(_short, names)))
    grid[0].set_ylim(len(names) - 0.4, -0.6)
    return figure


@look()
def draw_trend(bins: Sequence[str], panels: Panels, across: str, unit: str) -> Figure:
    """A panel for each title, with a point for each of the ordered `bins`."""
    figure, grid = _panels(list(panels), 2.6)
    places = range(len(bins))
    for axes, found in zip(grid, panels.values(), strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.vlines(places, [each.low for each in found], [each.high for each in found], color=INK, linewidth=1.2)
        axes.plot(places, [each.value for each in found], "o-", color=ORANGE)
        axes.set_xticks(places, bins, fontsize=8)
        axes.set(xlabel=across, xlim=(-0.5, len(bins) - 0.5))
        axes.grid(axis="y")
    grid[0].set_ylabel(unit)
    return figure


@look()
def draw_clusters(panels: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """A panel for each title's points [items, 2] and their clusters, with a cluster's number at its mean
    where there is room."""
    figure, grid = _panels(list(panels), 3.6 if len(panels) < _ABREAST else 2.7)
    for axes, (points, clusters) in zip(grid, panels.values(), strict=True):
        taken: list[np.ndarray] = []
        for number in np.unique(clusters):
            own = points[clusters == number]
            axes.plot(*own.T, "o", color=colormaps["tab20"](number % 20), markersize=3.5, markeredgewidth=0, alpha=0.7)
            centre = own.mean(0)
            if all(np.hypot(*(centre - other)) > np.ptp(points) * _LABEL_ROOM for other in taken):
                taken.append(centre)
                axes.text(centre[0], centre[1], str(number), ha="center", va="center", fontsize=7, fontweight="bold")
        axes.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])
        axes.set_aspect("equal", adjustable="datalim")
    return figure
