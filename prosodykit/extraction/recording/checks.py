"""Signs that an alignment does not mean what it seems to, or does not belong to its audio."""

from math import isnan

import numpy as np

from prosodykit.corpus.audio import Audio
from prosodykit.corpus.problems import Problem
from prosodykit.corpus.text.words import Word
from prosodykit.errors import ProsodyError
from prosodykit.features.pooling import OVERHANG_S

# A held vowel can last this long, but seldom a whole number of seconds.
_LONG_WORD_S = 15.0
_LONGEST_WORD_S = 60.0


def check_units(path: str, words: list[Word]) -> None:
    """Refuse times in milliseconds, frames or samples that are given as seconds."""
    middle = words[len(words) // 2]
    if 0 < middle.end_s - middle.start_s < _LONG_WORD_S:
        return
    timed = [word for word in words if word.end_s > word.start_s]
    usual_s = np.median([word.end_s - word.start_s for word in timed] or [0.0])
    if usual_s > (_LONG_WORD_S if all(word.end_s.is_integer() for word in timed) else _LONGEST_WORD_S):
        raise ProsodyError(
            f"{path}: its words would last about {usual_s:,.0f} s each, so its times are not seconds. "
            "Convert them or, in a table of milliseconds, name the columns start_ms and end_ms."
        )


def check_overlaps(path: str, recording: str, words: list[Word], problems: list[Problem]) -> None:
    """One speaker does not talk over themselves, so a table where they do has lost a column."""
    count = sum("overlap" in word.flags for word in words)
    if count > max(3, len(words) / 2):
        message = (
            f"{path}: in '{recording}', {count:,} of a speaker's {len(words):,} words overlap their neighbours, so "
            "their order and pauses are doubtful. If rows are not repeated, they come from several clips or speakers: "
            "tell those apart in columns named recording and speaker."
        )
        problems.append(Problem("overlapping words", message))


def check_against_audio(path: str, words: list[Word], f0_hz: np.ndarray, audio: Audio, problems: list[Problem]) -> None:
    """Flag the words that lie outside the audio, and report words that lie on silence."""
    duration_s = audio.duration_s
    late = [
        index for index, word in enumerate(words) if word.end_s > duration_s + OVERHANG_S or word.start_s < -OVERHANG_S
    ]
    for index in late:
        words[index].flag("outside_audio")
    if late:
        word = words[late[0]]
        message = (
            f'{path}: word {late[0] + 1} ("{word.text}") runs from {word.start_s:.2f} to {word.end_s:.2f} s, '
            f"but {audio.path} lasts {duration_s:.2f} s. Words outside it ({len(late)}) have null acoustics. "
            "Check that the two belong together."
        )
        problems.append(Problem("alignment outlasts audio", message))
        return
    # For a clip's few words, a list is quicker than NumPy.
    voiced = len(words) - sum(map(isnan, f0_hz.tolist()))
    if 4 * voiced < len(words) and words[0].text is not None:
        timed = sum(word.end_s > word.start_s for word in words)
        if 4 * voiced < timed:
            message = (
                f"{path}: only {voiced:,} of its {timed:,} words have any voicing in {audio.path}. "
                "Unless they were whispered, check that the two belong together, and check the channel."
            )
            problems.append(Problem("words on silence", message))
