"""Which items belong together: the groups that folds keep apart, repeated scripts, and a corpus's own split."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import DEV, FOLDS, SCRIPTED_WORDS, TEST, TRAIN
from prosodykit.reading.labels import Labels
from prosodykit.reading.normalisation import SPEAKERS_OWN
from prosodykit.reading.words import Words, crossed, dense, number, sentences, speaker_codes

# Levels of `agreement`.
LEANS_ON_GROUP, BELONGS_TO_GROUP = 0.2, 0.5

STRETCH = "stretch of speech"

_ROLE_PREFIXES = {"train": TRAIN, "dev": DEV, "val": DEV, "test": TEST}
_STRETCHES = 50


@dataclass(frozen=True)
class Grouping:
    """`codes` has one entry an utterance. `reason` says why these groups, where they are not the first choice."""

    column: str
    codes: np.ndarray
    reason: str = ""


def choose_groups(words: Words, column: str | None) -> Grouping:
    """`column`, or else the first that has enough groups: speakers, recordings, stretches of consecutive speech."""
    if column is not None:
        codes, names = number(words.first(column))
        if len(names) < 3:
            raise ProsodyError(
                f"'{column}' has {len(names)} distinct values, and training, development and test need a group "
                "each. Give --group another column, or leave it out."
            )
        return Grouping(column, codes)
    speakers, recordings = speaker_codes(words), number(words.first("recording"))[0]
    count = len(np.unique(speakers))
    if count >= FOLDS:
        return Grouping("speaker", speakers)
    reason = f"too few speakers to keep apart, so the result holds for {'these voices' if count > 1 else 'this voice'}"
    if len(np.unique(recordings)) >= FOLDS:
        return Grouping("recording", recordings, reason)
    in_time = np.lexsort((words.spans_s()[0], recordings))
    return Grouping(STRETCH, np.argsort(in_time) * _STRETCHES // len(words), reason)


def agreement(labels: np.ndarray, groups: np.ndarray) -> float:
    """How far a label belongs to its group: 0 if two items of a group agree only by chance, 1 if they always do."""
    groups, cells = dense(groups), crossed(groups, labels)
    others, alike = np.bincount(groups)[groups] - 1, np.bincount(cells)[cells] - 1
    chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    if not others.any() or chance == 1:
        return 0.0
    return float((np.mean(alike[others > 0] / others[others > 0]) - chance) / (1 - chance))


def speakers_for_label(words: Words, labels: Labels, target: str, grouping: Grouping, standardised: bool) -> Grouping:
    """The default `grouping`, widened or refused where knowing the speaker or the recording would give the label.

    `standardised` says that voices are taken out of the features, which they are unless speakers own the label.
    """
    codes = {"speaker": speaker_codes(words), "recording": number(words.first("recording"))[0] + 1}
    ties = {name: agreement(labels.classes, codes[name][labels.utterances]) for name in codes}
    if grouping.column != "speaker":
        if target != "speaker" and ties["speaker"] > (1 - SPEAKERS_OWN if standardised else BELONGS_TO_GROUP):
            raise ProsodyError(
                f"'{target}' hardly varies within a speaker, and with fewer than {FOLDS} speakers it cannot be told "
                "from the speaker's identity. Add speakers, or give --group utterance to measure that identity."
            )
        return grouping
    speakers, recordings = codes["speaker"], codes["recording"] + codes["speaker"].max() + 1
    links = sparse.coo_array((np.ones(len(words)), (speakers, recordings)), shape=(recordings.max() + 1,) * 2)
    joined = csgraph.connected_components(links, directed=False)[1][speakers]
    if ties["recording"] < LEANS_ON_GROUP or len(np.unique(joined)) == len(np.unique(speakers)):
        return grouping
    reason = "the label goes with the recording, which several speakers share"
    if len(np.unique(joined)) >= FOLDS:
        return Grouping("set of speakers who share recordings", joined, reason)
    return Grouping("recording", recordings, reason) if ties["recording"] > ties["speaker"] else grouping


def script_codes(words: Words, shortest: int = SCRIPTED_WORDS) -> np.ndarray:
    """For each utterance, a number for its text if that has `shortest` words or more and occurs again; else -1."""
    # Letters alone, since one aligner writes "it's" where another writes "it 's".
    texts = ["".join(filter(str.isalnum, "".join(s))) if len(s) >= shortest else "" for s in sentences(words)]
    repeated = sorted(text for text, count in Counter(texts).items() if text and count > 1)
    codes = {text: code for code, text in enumerate(repeated)}
    return np.array([codes.get(text, -1) for text in texts])


def split_roles(words: Words, column: str) -> np.ndarray:
    """TRAIN, DEV or TEST for each utterance, from the usual spellings in `column`."""
    codes, names = number(words.first(column))
    spelled = [str(name).strip().lower() for name in names]
    # Some corpora call their test set "eval", and others their development set.
    prefixes = _ROLE_PREFIXES | {"eval": DEV if any(name.startswith("test") for name in spelled) else TEST}
    roles = [next((role for prefix, role in prefixes.items() if name.startswith(prefix)), None) for name in spelled]
    if None in roles:
        raise ProsodyError(
            f"The split column '{column}' holds '{names[roles.index(None)]}'. Its values must be train, dev or test; "
            "to keep other groups apart, use --group."
        )
    if not {TRAIN, TEST} <= set(roles):
        raise ProsodyError(f"The split column '{column}' needs both train and test items, but holds only {names}.")
    return np.array(roles)[codes]
