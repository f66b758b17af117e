"""Files with a line for each recording: lists of transcripts, and `trees.tsv`."""

import re

from prosodykit.corpus.formats.text import read_text
from prosodykit.errors import ProsodyError

_FESTVOX = re.compile(r'\(\s*(\S+)\s+"(.*)"\s*\)')
_TREE_LINE = re.compile(r'\s*"?(.*?)"?\s*[\t;,]\s*("?)(\(.*\))"?[\s;,]*')
_HEADER_KEYS = frozenset({"id", "file", "filename", "file_name", "path", "audio", "audio_file", "wav", "utterance"})


def is_transcript_list(name: str) -> bool:
    """By the lower-case file name: Kaldi's, Festvox's and LibriSpeech's lists."""
    return name in ("text", "txt.done.data") or name.endswith(".trans.txt")


def read_transcript_list(path: str) -> list[tuple[str, str]]:
    lines = [line.strip() for line in read_text(path).splitlines()]
    pairs = [match.groups() if (match := _FESTVOX.fullmatch(line)) else line.split(maxsplit=1) for line in lines]
    return [(pair[0], pair[1].replace('\\"', '"')) for pair in pairs if len(pair) == 2]


def read_ljspeech_metadata(path: str) -> list[tuple[str, str]] | None:
    """Pairs from `id|text|normalised text` lines, which are never quoted. None for a table with a header."""
    rows = [line.split("|") for line in read_text(path).splitlines() if line.strip("| \t")]
    piped = [row for row in rows if len(row) > 1]
    if len(piped) * 2 <= len(rows) or piped[0][0].strip().lower() in _HEADER_KEYS:
        return None
    # The normalised text spells numbers out, as they were read. Some lists put a speaker's name beside the text.
    return [(row[0].strip(), _spoken(row[1:]).strip()) for row in piped]


def _spoken(cells: list[str]) -> str:
    longest = max(cells, key=len)
    return cells[-1] if len(cells[-1]) * 2 > len(longest) else longest


def read_tree_list(path: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Pairs of an utterance and its bracketed tree, and the lines below the header that hold neither."""
    pairs: list[tuple[str, str]] = []
    unread: list[str] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        key, tab, tree = line.partition("\t")
        if tab and tree.startswith("(") and "\t" not in tree:
            pairs.append((key.strip(), tree.strip()))
        elif len(line) < 100_000 and (match := _TREE_LINE.fullmatch(line)):
            pairs.append((match[1].partition("\t")[0], match[3].replace('""', '"') if match[2] else match[3]))
        elif pairs and line.strip(' \t;,"'):
            unread.append(f"line {number}")
    if not pairs:
        raise ProsodyError(f"{path} holds no trees. Each line needs an utterance's name, a tab and a bracketed tree.")
    return pairs, unread
