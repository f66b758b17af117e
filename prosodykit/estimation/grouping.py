"""Which items belong together: the groups that folds keep apart, repeated scripts, and a corpus's own split."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.folds import DEV, FOLDS, SCRIPTED_WORDS, TEST, TRAIN
from prosodykit.estimation.text import sentences
from prosodykit.estimation.words import Words, number

_ROLE_PREFIXES = {"train": TRAIN, "dev": DEV, "val": DEV, "test": TEST, "eval": TEST}
_STRETCHES = 50


@dataclass(frozen=True)
class Grouping:
    """`codes` has one entry an utterance. `reason` says why these groups, where they are not the first choice."""

    column: str
    codes: np.ndarray
    reason: str = ""


def speaker_codes(words: Words) -> np.ndarray:
    """One an utterance. An unknown speaker counts as one person for each recording."""
    speakers, names = number(words.first("speaker"))
    return np.where(speakers >= 0, speakers, len(names) + 1 + number(words.first("recording"))[0])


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
    reason = "too few speakers to keep apart, so the result holds for " + (
        "these voices" if count > 1 else "this voice"
    )
    if len(np.unique(recordings)) >= FOLDS:
        return Grouping("recording", recordings, reason)
    in_time = np.lexsort((words.spans_s()[0], recordings))
    return Grouping("stretch of speech", np.argsort(in_time) * _STRETCHES // len(words), reason)


def is_constant_within(labels: np.ndarray, groups: np.ndarray, share: float = 1.0) -> bool:
    """Whether this `share` of the items is in groups that have one label each."""
    groups = np.unique(groups, return_inverse=True)[1]
    some_label = np.empty(groups.max() + 1, dtype=labels.dtype)
    some_label[groups] = labels
    mixed = np.bincount(groups, labels != some_label[groups]) > 0
    return bool(np.mean(~mixed[groups]) >= share)


def script_codes(words: Words) -> np.ndarray:
    """For each utterance, a number for its text if that is long and occurs again; else -1."""
    # Letters alone, since one aligner writes "it's" where another writes "it 's".
    texts = ["".join(filter(str.isalnum, "".join(s))) if len(s) >= SCRIPTED_WORDS else "" for s in sentences(words)]
    repeated = sorted(text for text, count in Counter(texts).items() if text and count > 1)
    codes = {text: code for code, text in enumerate(repeated)}
    return np.array([codes.get(text, -1) for text in texts])


def split_roles(words: Words, column: str) -> np.ndarray:
    """TRAIN, DEV or TEST for each utterance, from the usual spellings in `column`."""
    codes, names = number(words.first(column))
    roles = [
        next((role for prefix, role in _ROLE_PREFIXES.items() if str(name).strip().lower().startswith(prefix)), None)
        for name in names
    ]
    if None in roles:
        raise ProsodyError(
            f"The split column '{column}' holds '{names[roles.index(None)]}'. Its values must be train, dev or test; "
            "to keep other groups apart, use --group."
        )
    if not {TRAIN, TEST} <= set(roles):
        raise ProsodyError(f"The split column '{column}' needs both train and test items, but holds only {names}.")
    return np.array(roles)[codes]
