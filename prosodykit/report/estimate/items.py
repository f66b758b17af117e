"""What an estimate's per-item losses show: information in ranges of a column, and where prosody helped most."""

import numpy as np

from prosodykit.report.estimate.tables import entropy_name, headlines
from prosodykit.report.layout import Grid
from prosodykit.results.estimate import Result
from prosodykit.results.statistics import FORMULAS, Quantity

_MOST_RANGES = 6
_LEAST_ITEMS = 30
_SHOWN = 10


def ranges(values: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The items' indices in runs of `values` of about equal size. Each has enough items and groups for an interval."""
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(np.unique(values, return_counts=True)[1])
    cuts = [0]

    def enough(start: int, end: int) -> bool:
        return end - start >= _LEAST_ITEMS and np.ptp(groups[order[start:end]]) > 0

    for share in np.arange(1, _MOST_RANGES) / _MOST_RANGES:
        cut = int(ends[np.abs(ends - share * len(values)).argmin()])
        if enough(cuts[-1], cut) and enough(cut, len(values)):
            cuts.append(cut)
    return np.split(order, cuts[1:])


def trend(result: Result, column: str) -> dict[str, dict[str, Quantity]]:
    """Each range of `column`, named with its size, and the headline quantities there. Empty if there is one range."""
    items, losses = result.losses, result.held_out
    if items is None or losses is None or column not in items.column_names or not headlines(result):
        return {}
    values = items[column].to_numpy()
    runs = ranges(values, losses.groups)
    found = {}
    for run in runs if len(runs) > 1 else ():
        within, low, high = losses.take(run), values[run[0]], values[run[-1]]
        name = f"{low}{f'–{high}' if high > low else ''}\n({len(run):,})"
        found[name] = {key: within.mean(within.contrast(key), FORMULAS[key], result.unit) for key in headlines(result)}
    return found


def most_helped(result: Result, key: str) -> tuple[Grid, str]:
    """The utterances whose loss fell most between the two arms of `key`, and a sentence on how the rest fared."""
    import polars as pl

    without, with_prosody = FORMULAS[key]
    utterances = (
        pl.DataFrame(result.losses)
        .group_by("utterance", maintain_order=True)
        .agg(pl.col("text").first().cast(pl.String).fill_null(""), pl.col(without, with_prosody).sum())
        .with_columns(gain=pl.col(without) - pl.col(with_prosody))
    )
    gains = utterances["gain"].to_numpy()
    best = utterances.filter(pl.col("gain") > 0).sort("gain", descending=True, maintain_order=True).head(_SHOWN)
    rows = [[str(name), text, *(f"{value:.2f}" for value in numbers)] for name, text, *numbers in best.iter_rows()]
    headers = ["Utterance", "Text", entropy_name(result, without), entropy_name(result, with_prosody), "gain"]
    balance = f"Of {len(gains):,} utterances, {(gains > 0).mean():.0%} gained and {(gains < 0).mean():.0%} lost"
    balance += f"; the worst lost {-gains.min():.2f} {result.unit}." if gains.min() < 0 else "."
    return Grid(headers, rows, left=2), balance
