"""The formats that hold one recording's words. Each gives timed words, timed phrases or untimed text."""

from collections.abc import Sequence

from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.formats.conllu import read_conllu
from prosodykit.corpus.formats.elan import read_elan
from prosodykit.corpus.formats.labs import TIMIT_RATE, read_lab, read_wrd
from prosodykit.corpus.formats.mfa import mfa_tiers
from prosodykit.corpus.formats.text import parse_json, read_text
from prosodykit.corpus.formats.textgrid import read_textgrid
from prosodykit.corpus.formats.whisper import whisper_tracks
from prosodykit.corpus.tiers import holds_no_words, word_tracks
from prosodykit.corpus.tracks import Track

EITHER_SUFFIXES = (".json", ".normalized.txt", ".lab", ".txt", ".original.txt")
ALIGNMENT_SUFFIXES = (".textgrid", ".eaf", ".wrd", ".conllu")
SUFFIXES = (*ALIGNMENT_SUFFIXES, *EITHER_SUFFIXES)


def read_source(
    path: str, suffix: str, audio: str | None = None, tiers: Sequence[str] = (), label_tiers: Sequence[str] = ()
) -> list[Track] | str | None:
    """The file's timed words, or its transcript, or None if it holds neither."""
    if suffix == ".textgrid":
        skip = None if tiers or label_tiers else holds_no_words
        return word_tracks(path, read_textgrid(path, skip=skip), tiers, label_tiers)
    if suffix == ".eaf":
        found, participants = read_elan(path, audio)
        return word_tracks(path, found, tiers, label_tiers, participants)
    if suffix == ".conllu":
        return read_conllu(path)
    if suffix == ".json":
        document = parse_json(read_text(path), path)
        grid = mfa_tiers(document, path)
        return whisper_tracks(document, path) if grid is None else word_tracks(path, grid, tiers, label_tiers)
    if suffix != ".wrd":
        return read_lab(path)
    if audio is None:
        return read_lab(path, TIMIT_RATE)
    with open_audio(audio) as opened:
        return read_wrd(path, opened.sample_rate, opened.duration_s)
