"""A style result's tables, and the lines around them."""

from collections.abc import Sequence

from prosodykit.report.layout import Grid, cells
from prosodykit.results.statistics import Quantity
from prosodykit.results.style import (
    BEST,
    CONTENT_WORDS,
    FUNCTION_WORDS,
    LENGTH,
    TFIDF,
    Across,
    Partition,
    Score,
    StyleResult,
    Validation,
)

ARM_NAMES = {LENGTH: "length", TFIDF: "TF-IDF", FUNCTION_WORDS: "function words", CONTENT_WORDS: "content words"}

_RIVALS = {"over_length": "length", "over_function_words": "function words", "over_tfidf": "TF-IDF"}


def arm_name(text: str) -> str:
    """A model goes by the last part of its name."""
    return ARM_NAMES.get(text) or text.rstrip("/").rpartition("/")[2]


def speaker_name(partition: Partition) -> str:
    return f"{partition.speaker} (degenerate)" if partition.degenerate else partition.speaker


def _span(edges: tuple[float, float]) -> str:
    return f"{edges[0]:.3f} to {edges[1]:.3f}"


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _gain(found: Quantity | None) -> list[str]:
    return [f"{found.value:+.3f}", f"{found.low:+.3f} to {found.high:+.3f}"] if found else ["", ""]


def partition_lines(partition: Partition) -> list[str]:
    sources = "single clips" if partition.single_clips else f"sources ({partition.group})"
    agreement = partition.source_agreement
    follows = "" if agreement is None else f" Agreement within a source: {agreement:.2f}."
    return [
        f"Speaker {partition.speaker}, in {partition.speech}: {partition.utterances:,} utterances, "
        f"{partition.sources:,} {sources}, {len(partition.clusters)} clusters"
        + (f". DEGENERATE: {partition.degenerate}" if partition.degenerate else ""),
        f"Length left (η²): {partition.length_eta2:.2f} in words, {partition.duration_eta2:.2f} in seconds, "
        f"{partition.chance_eta2:.2f} by chance. Stability (ARI): {partition.stability:.2f}.{follows}",
    ]


def accuracy_grid(scores: Sequence[Score]) -> Grid:
    """One partition's headline scores, under their floor."""
    rows = [["majority floor", _figure(scores[0].floor_top3), "", "", "", _figure(scores[0].floor_f1)]]
    for s in scores:
        top3, f1 = [_figure(s.top3), _span(s.top3_interval)], [_figure(s.f1), _span(s.f1_interval)]
        rows.append([arm_name(s.text), *top3, *_gain(s.lift), *f1, _figure(s.chance_f1)])
    return Grid(["", "top-3", "95% interval", "lift", "95% interval", "F1", "95% interval", "by chance"], rows)


def information_grid(scores: Sequence[Score]) -> Grid:
    """One partition's bits, from its linear probes, and geometry."""
    rows = [
        [arm_name(s.text), *cells(s.bits)[:3], *map(_figure, (s.silhouette, s.separation, s.chance_separation))]
        for s in scores
        if s.bits
    ]
    return Grid(["", "bits", "95% interval", "of entropy", "silhouette", "separation", "by chance"], rows)


def probes_grid(scores: Sequence[Score]) -> Grid:
    """One partition's lift by probe."""
    probes = list(dict.fromkeys(score.probe for score in scores))
    lifts = {(score.text, score.probe): _gain(score.lift)[0] for score in scores}
    rows = [
        [arm_name(s.text), *(lifts[s.text, probe] for probe in probes), ", ".join(dict.fromkeys(s.chosen))]
        for s in scores
        if s.probe == BEST
    ]
    return Grid(["Lift by probe", *probes, "chosen on development data"], rows)


def gains(entries: Sequence[Score | Across]) -> list[str]:
    """What each arm adds in top-3 accuracy over its nearest rival."""
    lines = []
    for entry in entries:
        rivals = [(getattr(entry, field), name) for field, name in _RIVALS.items() if getattr(entry, field)]
        if rivals and entry.text != FUNCTION_WORDS:
            value, span = _gain(rivals[-1][0])
            lines.append(f"Top-3 of {arm_name(entry.text)} over {rivals[-1][1]}: {value} ({span}).")
    return lines


def across_grid(entries: Sequence[Across]) -> Grid:
    rows = []
    for e in entries:
        lift = [*_gain(e.lift), *cells(e.lift)[3:], f"{e.above_floor} of {e.speakers}"]
        bits = _figure(e.bits.value if e.bits else None)
        rows.append([arm_name(e.text), _figure(e.top3), _figure(e.floor_top3), *lift, bits])
    return Grid(["", "top-3", "floor", "lift", "95% interval", "p", "Wilcoxon p", "above floor", "bits"], rows)


def overview_grid(result: StyleResult) -> Grid:
    """A row for each partition. A star marks a lift whose interval lies above 0."""
    rows, arms = [], []
    for partition in result.partitions:
        scores = [score for score in result.headlines(partition) if score.text not in (FUNCTION_WORDS, CONTENT_WORDS)]
        arms = [f"lift: {arm_name(score.text)}" for score in scores]
        rows.append(
            [speaker_name(partition), arm_name(partition.speech)]
            + [f"{partition.utterances:,}", str(len(partition.clusters))]
            + [f"{partition.length_eta2:.2f}", f"{partition.stability:.2f}", _figure(scores[0].floor_top3)]
            + [_gain(score.lift)[0] + ("*" if score.lift.low > 0 else " ") for score in scores]
        )
    return Grid(["* interval above 0", "speech", "utterances", "K", "length η²", "stability", "floor", *arms], rows, 2)


def validation_grid(entries: Sequence[Validation]) -> Grid:
    """Two rows for each space and axis: its scores, and what chance gives."""
    rows = []
    for e in entries:
        names = [arm_name(e.speech), f"{e.against} ({e.classes})", e.group]
        rows.append([*names, _figure(e.f1), _span(e.f1_interval), *map(_figure, (e.eta2, e.max_eta2, e.purity, e.ari))])
        f1, eta2, purity = map(_figure, (e.chance_f1, e.chance_eta2, e.chance_purity))
        rows.append(["", "  by chance", "", f1, "", eta2, "", purity, "0.000"])
    return Grid(["speech", "against", "folds by", "F1", "95% interval", "mean η²", "max η²", "purity", "ARI"], rows, 3)
