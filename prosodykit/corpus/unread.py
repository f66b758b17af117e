"""Naming the files whose formats are not read."""

import re

from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.scan import File, fold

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
    "XML": "xml tei anvil xra",
    "subtitles": "ass ssa sbv sub ttml dfxp lrc",
    "a document": "doc docx odt rtf pdf",
    "YAML": "yaml yml",
    "Arrow": "arrow feather",
    "an archive": "zip tar tgz gz bz2 xz 7z rar",
    "audio": "raw pcm shn wv1 wv2 dss ds2 ra spx",
    "JSON in an unknown layout": "json",
}
_BY_ENDING = {ending: name for name, endings in _FORMATS.items() for ending in endings.split()}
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
    """Such `files` matter only if some recording has no words, or if there is no recording."""
    wordless = {
        fold(one.name.rpartition("/")[2]) for one in recordings if not (one.sources or one.tracks or _has_text(one))
    }
    if recordings and not wordless:
        return []
    items = []
    for file in files:
        ending = _ending(file)
        beside = not file.suffix and "." in file.stem and fold(file.stem.rpartition(".")[0]) in wordless
        if PAPERWORK.match(file.stem):
            continue
        if ending in _BY_ENDING:
            items.append(f"{file.path} ({_BY_ENDING[ending]})")
        elif not recordings or (beside and not _NO_WORDS.fullmatch(ending)):
            items.append(file.path)
    remedy = "To use their words, convert them to TextGrids or plain transcripts. Unpack any archive."
    return listed("unused file", items, "Files in a format that is not read", remedy, most=10)


def _has_text(recording: Recording) -> bool:
    return bool(recording.text or recording.labels.get(None, {}).get("text"))
