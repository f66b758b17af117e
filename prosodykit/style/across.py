"""The test across speakers, in which a speaker is one observation however much they said."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from prosodykit.results.statistics import Quantity, signed_rank_p, student
from prosodykit.results.style import Across, Score
from prosodykit.style.probes import LINEAR

_CONTRASTS = ("over_length", "over_tfidf", "over_function_words")


def across_speakers(scores: Sequence[Score]) -> list[Across]:
    """One entry for each speech space and text arm, given two speakers or more."""
    cells: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        cells[score.speech, score.text].append(score)
    entries = []
    for (speech, text), cell in cells.items():
        quoted = [score for score in cell if score.headline]
        if len(quoted) > 1:
            contrasts = {name: [getattr(score, name) for score in quoted] for name in _CONTRASTS}
            contrasts["bits"] = [score.bits for score in cell if score.probe == LINEAR]
            entries.append(
                Across(
                    speech=speech,
                    text=text,
                    speakers=len(quoted),
                    above_floor=sum(score.lift.low > 0 for score in quoted),
                    top3=float(np.mean([score.top3 for score in quoted])),
                    floor_top3=float(np.mean([score.floor_top3 for score in quoted])),
                    lift=speakers_mean([score.lift for score in quoted]),
                    **{name: speakers_mean(found) for name, found in contrasts.items() if found[0]},
                )
            )
    return entries


def speakers_mean(found: Sequence[Quantity]) -> Quantity:
    """A few speakers may agree by luck, so the error is never less than their own intervals imply."""
    values, freedom = np.array([quantity.value for quantity in found]), len(found) - 1
    own = np.linalg.norm([quantity.high - quantity.value for quantity in found]) / stats.norm.ppf(0.975) / len(found)
    mean = student(values.mean(), max(stats.sem(values), own), freedom)
    return replace(mean, wilcoxon_p=signed_rank_p(values))
