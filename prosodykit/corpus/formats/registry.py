"""The formats that hold one recording's words. Each gives timed words, timed phrases or untimed text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from prosodykit.corpus.formats.decoding import parse_json, read_text
from prosodykit.corpus.formats.tiered.elan import read_elan
from prosodykit.corpus.formats.tiered.mfa import mfa_tiers
from prosodykit.corpus.formats.tiered.textgrid import read_textgrid
from prosodykit.corpus.formats.tiered.word_tiers import holds_no_words, word_tracks
from prosodykit.corpus.formats.timed.chat import read_chat
from prosodykit.corpus.formats.timed.conllu import read_conllu
from prosodykit.corpus.formats.timed.labs import read_lab, read_wrd
from prosodykit.corpus.formats.timed.recognisers import recogniser_tracks
from prosodykit.corpus.formats.timed.subtitles import read_subtitles
from prosodykit.corpus.token_tracks import Tier, Track


class _Source(NamedTuple):
    path: str
    audio: str | None
    all_tiers: bool


class _Format(NamedTuple):
    read: Callable[[_Source], list[Track] | list[Tier] | str | None]
    # Every such file is an alignment, so one need not be read to know.
    always_timed: bool = False


def _json(source: _Source) -> list[Track] | list[Tier] | str | None:
    document = parse_json(read_text(source.path), source.path)
    tiers = mfa_tiers(document, source.path)
    return recogniser_tracks(document, source.path, source.audio) if tiers is None else tiers


_LAB = _Format(lambda source: read_lab(source.path, audio=source.audio))
_SUBTITLES = _Format(lambda source: read_subtitles(source.path, source.audio))
# In order of preference, where one recording has several.
_FORMATS = {
    ".textgrid": _Format(
        lambda source: read_textgrid(source.path, skip=None if source.all_tiers else holds_no_words), True
    ),
    ".eaf": _Format(lambda source: read_elan(source.path, source.audio), True),
    ".wrd": _Format(lambda source: read_wrd(source.path, source.audio), True),
    ".conllu": _Format(lambda source: read_conllu(source.path) or [Track([], [], [])], True),
    ".json": _Format(_json),
    ".cha": _Format(lambda source: read_chat(source.path)),
    ".normalized.txt": _LAB,
    ".lab": _LAB,
    ".txt": _LAB,
    ".original.txt": _LAB,
    ".vtt": _SUBTITLES,
    ".srt": _SUBTITLES,
}
SUFFIXES = tuple(_FORMATS)
ALIGNMENT_SUFFIXES = tuple(suffix for suffix, one in _FORMATS.items() if one.always_timed)
EITHER_SUFFIXES = tuple(suffix for suffix, one in _FORMATS.items() if not one.always_timed)


def read_source(
    path: str, suffix: str, audio: str | None = None, tiers: Sequence[str] = (), label_tiers: Sequence[str] = ()
) -> list[Track] | str | None:
    """The file's timed words or phrases, or its untimed text, or None if it holds none of them."""
    found = _FORMATS[suffix].read(_Source(path, audio, bool(tiers or label_tiers)))
    if isinstance(found, list) and not (found and isinstance(found[0], Track)):
        return word_tracks(path, cast("list[Tier]", found), tiers, label_tiers)
    return cast("list[Track] | str | None", found)
