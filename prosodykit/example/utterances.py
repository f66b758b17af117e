"""Drawing one synthetic utterance: its tree, words, times and labels.

The planted pauses and durations are distributions over whole 10 ms frames, the same for every voice. Utterances are
drawn from these tables, and the true information is computed from them.
"""

from dataclasses import dataclass

import numpy as np

from prosodykit.corpus.syllables import count_syllables
from prosodykit.corpus.trees import Tree
from prosodykit.example.grammar import WORDS, Structure, structures, with_words

FRAME_S = 0.01
MAX_FRAMES = 160
MAX_SYLLABLES = 3
QUESTION_CHANCE = 0.3
MOODS = ("calm", "lively")

# By break strength, from none to the strongest.
_PAUSE_CHANCE = (0.02, 0.9, 0.96, 0.98)
_PAUSE_MEDIAN_S = (0.06, 0.08, 0.2, 0.42)
_LENGTHENING = (1.0, 1.15, 1.35, 1.6)

_PAUSE_LOG_SD = 0.2
_DURATION_LOG_SD = 0.1
_ONSET_S = 0.07
_SYLLABLE_S = 0.13
_MARGIN_FRAMES = 12


def _log_normal(median_s: float, log_sd: float) -> np.ndarray:
    """Probabilities of 0, 1, 2, ... frames, cut off three standard deviations from the median."""
    frames = np.arange(1, MAX_FRAMES)
    deviations = np.log(frames * FRAME_S / median_s) / log_sd
    weights = np.where(np.abs(deviations) <= 3, np.exp(-0.5 * deviations**2) / frames, 0.0)
    return np.concatenate([[0.0], weights / weights.sum()])


_NO_PAUSE = np.arange(MAX_FRAMES) == 0

# [break strength, frames]
PAUSES = np.array(
    [
        chance * _log_normal(median_s, _PAUSE_LOG_SD) + (1 - chance) * _NO_PAUSE
        for chance, median_s in zip(_PAUSE_CHANCE, _PAUSE_MEDIAN_S, strict=True)
    ]
)
# [syllables - 1, break strength, frames]
DURATIONS = np.array(
    [
        [_log_normal((_ONSET_S + _SYLLABLE_S * syllables) * factor, _DURATION_LOG_SD) for factor in _LENGTHENING]
        for syllables in range(1, MAX_SYLLABLES + 1)
    ]
)


def draw(distributions: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """One index from each row of `distributions`, by inverting its cumulative sum."""
    cumulative = distributions.cumsum(axis=-1)
    return (cumulative <= uniforms[..., None] * cumulative[..., -1:]).sum(axis=-1)


@dataclass(frozen=True)
class SyntheticUtterance:
    """Times are in 10 ms frames. A question has the words and tree of a statement, and differs only in its tune."""

    structure: Structure
    words: list[str]
    starts: np.ndarray
    ends: np.ndarray
    mark: str
    mood: str

    @property
    def frames(self) -> int:
        return int(self.ends[-1]) + _MARGIN_FRAMES

    @property
    def written(self) -> list[str]:
        return [self.words[0].capitalize(), *self.words[1:]]

    @property
    def tree(self) -> Tree:
        sentence = with_words(self.structure.tree, iter(self.written))
        return Tree("ROOT", [Tree(sentence.label, [*sentence.children, Tree(".", word=self.mark)])])


def draw_utterance(rng: np.random.Generator) -> SyntheticUtterance:
    structure = structures()[rng.choice(len(structures()), p=[each.probability for each in structures()])]
    words = [WORDS[tag][rng.integers(len(WORDS[tag]))] for tag in structure.tags]
    breaks = np.array(structure.breaks)
    durations = draw(DURATIONS[[count_syllables(word) - 1 for word in words], breaks], rng.random(len(words)))
    pauses = draw(PAUSES[breaks[:-1]], rng.random(len(words) - 1))
    ends = np.cumsum(durations + np.concatenate([[_MARGIN_FRAMES], pauses]))
    mark = "?" if rng.random() < QUESTION_CHANCE else "."
    return SyntheticUtterance(structure, words, ends - durations, ends, mark, MOODS[rng.integers(len(MOODS))])
