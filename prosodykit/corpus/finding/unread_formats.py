"""Naming the files whose formats are not read."""

import re

from prosodykit.corpus.finding.scan import File, fold
from prosodykit.corpus.labels import TEXT
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording

_FORMATS = {
    "Transcriber": "trs trsx",
    "EXMARaLDA": "exb exs",
    "FOLKER": "flk fln",
    "FLEx": "flextext",
    "BAS Partitur": "par",
    "NIST STM": "stm",
    "NIST RTTM": "rttm",
    "HTK master label": "mlf",
    "Xwaves labels": "words wdseg",
    "subtitles": "ass ssa sbv sub ttml dfxp lrc",
    "audio": "raw pcm shn wv1 wv2 dss ds2 ra spx",
}
# These hold anything, and most often no speech.
_GENERAL_FORMATS = {
    "XML": "xml tei anvil xra",
    "a document": "doc docx odt rtf pdf",
    "YAML": "yaml yml",
    "Arrow": "arrow feather",
    "an archive": "zip tar tgz gz bz2 xz 7z rar",
    "JSON in an unknown layout": "json",
}
_BY_ENDING = {ending: name for name, endings in (_FORMATS | _GENERAL_FORMATS).items() for ending in endings.split()}
# What lies beside audio and holds no words.
_NO_WORDS = re.compile(r"f0\w*|pitch\w*|formant|phn|pk|sfk|asd|pfsx|np[yz]|pt|mat|png|jpe?g|md5|bak")
PAPERWORK = re.compile(
    r"read_?me|licen[cs]e|(copying|notice|change(s|log)|citation|speakers|chapters|books|.*\.problems)$", re.I
)


def _ending(file: File) -> str:
    return (file.stem + file.suffix).rpartition(".")[2].lower()


def format_of(file: File) -> str | None:
    return _BY_ENDING.get(_ending(file))


def unread_problems(files: list[File], recordings: list[Recording]) -> list[Problem]:
    """Name those of `files` that may be a recording of their own, or hold the words that a recording lacks."""
    if not files:
        return []
    bare = (one for one in recordings if not (one.sources or one.tracks or one.text))
    wordless = {fold(one.stem) for one in bare if not one.labels.get(None, {}).get(TEXT)}
    done = {fold(one.stem) for one in recordings} - wordless
    items = []
    for file in files:
        name, stem = format_of(file), fold(file.stem if file.suffix else file.stem.rpartition(".")[0])
        if PAPERWORK.match(file.stem):
            continue
        if name and (wordless or not recordings or (name in _FORMATS and stem not in done)):
            items.append(f"{file.path} ({name})")
        elif not recordings or (not file.suffix and stem in wordless and not _NO_WORDS.fullmatch(_ending(file))):
            items.append(file.path)
    remedy = "Convert words to TextGrids or plain transcripts, and sound to WAV. Unpack any archive."
    return listed("unused file", items, "Files in a format that is not read", remedy, most=10)
