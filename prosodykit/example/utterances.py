"""Drawing one synthetic utterance: its tree, words, times and labels."""

from dataclasses import dataclass

import numpy as np

from prosodykit.corpus.syllables import count_syllables
from prosodykit.corpus.trees import Tree
from prosodykit.example.grammar import WORDS, Structure, structures, with_words
from prosodykit.example.timing import DURATIONS, PAUSES, draw

QUESTION_CHANCE = 0.3
MOODS = ("calm", "lively")

_MARGIN_FRAMES = 12


@dataclass(frozen=True)
class Utterance:
    """Times are in 10 ms frames. A question has the words and tree of a statement, and differs only in its tune."""

    structure: Structure
    words: list[str]
    starts: np.ndarray
    ends: np.ndarray
    is_question: bool
    mood: str

    @property
    def frames(self) -> int:
        return int(self.ends[-1]) + _MARGIN_FRAMES

    @property
    def text(self) -> str:
        return " ".join(self._written) + self._mark

    @property
    def tree(self) -> Tree:
        sentence = with_words(self.structure.tree, iter(self._written))
        return Tree("ROOT", [Tree(sentence.label, [*sentence.children, Tree(".", word=self._mark)])])

    @property
    def _written(self) -> list[str]:
        return [self.words[0].capitalize(), *self.words[1:]]

    @property
    def _mark(self) -> str:
        return "?" if self.is_question else "."


def draw_utterance(rng: np.random.Generator) -> Utterance:
    structure = structures()[rng.choice(len(structures()), p=[each.probability for each in structures()])]
    words = [WORDS[tag][rng.integers(len(WORDS[tag]))] for tag in structure.tags]
    breaks = np.array(structure.breaks)
    durations = draw(DURATIONS[[count_syllables(word) - 1 for word in words], breaks], rng.random(len(words)))
    pauses = draw(PAUSES[breaks[:-1]], rng.random(len(words) - 1))
    ends = np.cumsum(durations + np.concatenate([[_MARGIN_FRAMES], pauses]))
    is_question = bool(rng.random() < QUESTION_CHANCE)
    return Utterance(structure, words, ends - durations, ends, is_question, MOODS[rng.integers(len(MOODS))])
