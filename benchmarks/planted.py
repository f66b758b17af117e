"""Synthetic word tables in which the information between prosody, text and a binary label `y` is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import special, stats

WORDS = [consonant + vowel + coda for consonant in "bdfklmnst" for vowel in "aiu" for coda in "nt"]
GRID = np.linspace(-12, 12, 4801)


@dataclass(frozen=True)
class Case:
    """`truth` is in bits. `cue` is the one number an item that holds the effect, for estimators that need it."""

    table: pa.Table
    feature: str
    truth: dict[str, float]
    cue: np.ndarray
    label: np.ndarray
    target: str = "y"


class Draft:
    """Utterances of 4 to 8 random words, whose prosody starts out independent of everything."""

    def __init__(self, items: int, speakers: int, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.lengths = rng.integers(4, 9, items)
        self.first = np.cumsum(self.lengths) - self.lengths
        self.last = self.first + self.lengths - 1
        self.owner = np.repeat(np.arange(items), self.lengths)
        self.position = np.arange(len(self.owner)) - self.first[self.owner]
        self.speaker = np.arange(items) % speakers
        self.label = rng.integers(0, 2, items)
        self.word = rng.choice(WORDS, len(self.owner)).astype(object)
        self.pitch = rng.normal(size=len(self.owner))
        self.pause = np.zeros(len(self.owner))

    def anywhere(self, *, but_last: bool = False) -> np.ndarray:
        return self.first + self.rng.integers(0, self.lengths - but_last)

    def case(
        self, feature: str, truth: dict[str, float], cue: np.ndarray, word_label: np.ndarray | None = None
    ) -> Case:
        names = np.char.zfill(self.owner.astype(str), 6)
        columns = {
            "recording": names,
            "speaker": self.speaker[self.owner].astype(str),
            "utterance": names,
            "position": self.position,
            "word": self.word,
            "pause_after_s": self.pause,
            "f0_rel_st": self.pitch,
            "y": np.array(["no", "yes"])[self.label[self.owner] if word_label is None else word_label],
        }
        return Case(pa.table(columns), feature, truth, cue, self.label if word_label is None else word_label)


def _bits(absent: np.ndarray, present: np.ndarray) -> float:
    """I(Y;X) for a fair coin Y, from the two distributions of X."""
    absent, present = absent / absent.sum(), present / present.sum()
    entropy = [stats.entropy(p, base=2) for p in ((absent + present) / 2, absent, present)]
    return float(entropy[0] - (entropy[1] + entropy[2]) / 2)


def _shift_bits(shift: float, spread: float = 0.0) -> float:
    """Unit noise about -shift or +shift, where the shift itself has this `spread` across speakers."""
    return _bits(*(stats.norm.pdf(GRID, sign * shift, np.hypot(1, spread)) for sign in (-1, 1)))


def direct(items: int, seed: int, *, shift: float = 1.0, speakers: int = 40, spread: float = 0.0) -> Case:
    """The last word's pitch falls or rises with the label, by an amount that may differ between speakers."""
    draft = Draft(items, speakers, seed)
    own = draft.rng.normal(shift, spread, speakers)[draft.speaker]
    draft.pitch[draft.last] += own * (2 * draft.label - 1)
    bits = _shift_bits(shift, spread)
    return draft.case("f0_rel_st", {"Y;P": bits, "Y;P|N": bits, "Y;T": 0.0, "Y;P|T": bits}, draft.pitch[draft.last])


def explained(items: int, seed: int) -> Case:
    """One word agrees with the label nine times in ten, and the last word's pitch follows that word alone."""
    draft = Draft(items, 40, seed)
    said = draft.label ^ (draft.rng.random(items) < 0.1)
    draft.word[draft.anywhere()] = np.array(["never", "always"])[said]
    draft.pitch[draft.last] += 1.5 * (2 * said - 1)
    low, high = (stats.norm.pdf(GRID, mean) for mean in (-1.5, 1.5))
    truth = {"Y;P": _bits(0.9 * low + 0.1 * high, 0.1 * low + 0.9 * high), "Y;P|T": 0.0}
    return draft.case("f0_rel_st", truth | {"Y;T": 1 - stats.entropy([0.1, 0.9], base=2)}, draft.pitch[draft.last])


def exclusive_or(items: int, seed: int) -> Case:
    """The label says whether a word and the last word's pitch disagree. Neither tells anything alone."""
    draft = Draft(items, 40, seed)
    said = draft.rng.integers(0, 2, items)
    draft.word[draft.anywhere()] = np.array(["never", "always"])[said]
    draft.pitch[draft.last] += 5.0 * (2 * (said ^ draft.label) - 1)
    return draft.case("f0_rel_st", {"Y;P": 0.0, "Y;T": 0.0, "Y;P|T": _shift_bits(5.0)}, draft.pitch[draft.last])


def rare_pause(items: int, seed: int) -> Case:
    """Pauses are exactly 0, but for one in 5% of the utterances with one label and in 45% of those with the other."""
    draft = Draft(items, 40, seed)
    pauses = (draft.rng.random(items) < np.where(draft.label, 0.45, 0.05)) * draft.rng.uniform(0.05, 0.8, items)
    draft.pause[draft.anywhere(but_last=True)] = pauses
    bits = _bits(np.array([0.95, 0.05]), np.array([0.55, 0.45]))
    return draft.case("pause", {"Y;P": bits, "Y;P|T": bits}, pauses)


def speaker_attribute(items: int, seed: int) -> Case:
    """The label belongs to the speaker, at random, and each of 40 speakers has a pitch of their own."""
    draft = Draft(items, 40, seed)
    draft.label = draft.rng.permutation(np.arange(40) % 2)[draft.speaker]
    draft.pitch += draft.rng.normal(0, 20, 40)[draft.speaker][draft.owner]
    return draft.case("f0_rel_st", {"Y;P": 0.0, "Y;P|T": 0.0}, np.bincount(draft.owner, draft.pitch) / draft.lengths)


def position_only(items: int, seed: int) -> Case:
    """A word's label depends on its position, and so does its pitch, which drifts down."""
    draft = Draft(items // 6, 40, seed)
    chance = special.expit(2.5 * np.cos(2 * draft.position))
    label = (draft.rng.random(len(chance)) < chance).astype(int)
    draft.pitch += 4.0 * -draft.position
    return draft.case("f0_rel_st", {"Y;P|N": 0.0, "Y;P|T": 0.0}, draft.pitch, label)


def word_identity(items: int, seed: int) -> Case:
    """A word's label depends on which word it is, and its pitch reveals the word."""
    draft = Draft(items // 6, 40, seed)
    leaning = draft.rng.normal(0, 2, len(WORDS))[np.searchsorted(WORDS, draft.word.astype(str))]
    label = (draft.rng.random(len(leaning)) < special.expit(leaning)).astype(int)
    draft.pitch += 3.0 * leaning
    return draft.case("f0_rel_st", {"Y;P|T": 0.0}, draft.pitch, label)


def mixed(items: int, seed: int, *, mix: float, shift: float, voices: float = 0.0, speakers: int = 20) -> Case:
    """Half the speakers, of one `sex`, say yes in a share `mix` of their items, and the others no. The sexes' pitches
    lie `voices` apart. The truth is the cue's own, as a voice is no cue."""
    draft = Draft(items, speakers, seed)
    sex = draft.speaker % 2
    draft.label = np.where(draft.rng.random(items) < mix, sex, 1 - sex)
    draft.pitch[draft.last] += shift * (2 * draft.label - 1)
    draft.pitch += voices * (sex + draft.rng.normal(0, 0.15, speakers)[draft.speaker])[draft.owner]
    case = draft.case("f0_rel_st", {"Y;P|N": _shift_bits(shift)}, draft.pitch[draft.last])
    return replace(case, table=case.table.append_column("sex", [np.array(["m", "f"])[sex[draft.owner]]]))


def bracketed(items: int, seed: int, *, shift: float = 1.0) -> Case:
    """The label chooses one of two trees, whose first word shows its own tag, and shifts the middle word's pitch."""
    draft = Draft(items, 40, seed)
    owner, position = np.divmod(np.arange(3 * items), 3)
    is_pronoun = draft.rng.integers(0, 2, items)
    spoken = np.column_stack([np.array(["the", "my"])[is_pronoun], draft.rng.choice(WORDS, (items, 2))])
    shapes = ("(S (NP ({} {}) (NN {})) (VB {}))", "(S ({} {}) (NP (NN {}) (VB {})))")
    chosen = zip(draft.label, np.array(["DT", "PRP"])[is_pronoun], spoken, strict=True)
    trees = np.array([shapes[shape].format(tag, *words) for shape, tag, words in chosen])
    pitch = draft.rng.normal(size=(items, 3)) + np.outer(2 * draft.label - 1, [0, shift, 0])
    columns = {"utterance": owner, "position": position, "speaker": draft.speaker[owner].astype(str)}
    table = pa.table(columns | {"word": spoken.ravel(), "f0_rel_st": pitch.ravel(), "tree": trees[owner]})
    bits = _shift_bits(shift)
    return Case(table, "f0_rel_st", {"Y;P|N": bits, "Y;P|T": bits}, pitch[:, 1], draft.label, "syntax")


CASES: dict[str, Callable[[int, int], Case]] = {
    "direct cue": direct,
    "cue that text explains": explained,
    "exclusive-or": exclusive_or,
    "pause that is mostly 0": rare_pause,
    "attribute of 40 speakers": speaker_attribute,
    "label by position": position_only,
    "label by word": word_identity,
}
