"""Whether what opens a transcript was said. "Mary:" and "Listen:" look alike, so the recording has to tell."""

from collections.abc import Callable
from functools import partial

from prosodykit.corpus import align
from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.text.words import track_words
from prosodykit.corpus.token_tracks import Item, Track
from prosodykit.corpus.trees import letters

# Given the doubtful text and the line after it. None if there is no telling.
IsSaid = Callable[[str, Item], bool | None]

_RATE = 16_000
# Before the line's own start, which may be rough, and in all.
_LEAD_S, _HEARD_S = 0.3, 20.0
_COMPARED_LETTERS = 8


def said_in(audio: str | None, tracks: list[Track] | None = None) -> IsSaid | None:
    """The test for a recording: by its timed words if it has any, and otherwise by its sound."""
    return partial(_is_written, tracks) if tracks else partial(_is_heard, audio) if audio else None


def _is_written(tracks: list[Track], opening: str, line: Item) -> bool | None:
    starts = ["".join(letters(word.text or "") for word in track_words(track)[:20]) for track in tracks]
    rest = letters(line.text)[:_COMPARED_LETTERS]
    for said, text in ((True, letters(opening) + rest), (False, rest)):
        if rest and any(start.startswith(text) for start in starts):
            return said
    return None


def _is_heard(audio: str, opening: str, line: Item) -> bool | None:
    if not align.is_english(line.text):
        return None
    start_s = line.start_s - _LEAD_S if line.start_s > _LEAD_S else 0.0
    with open_audio(audio) as opened:
        if start_s >= opened.duration_s:
            return None
        end_s = start_s + _HEARD_S if start_s + _HEARD_S < opened.duration_s else None
        samples = opened.read(None, _RATE, start_s, end_s)
    return align.opens_with(samples, opening.split(), line.text.split())
