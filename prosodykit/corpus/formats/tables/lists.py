"""Files with a line for each recording: lists of transcripts and speakers, and `trees.tsv`."""

import re
from itertools import zip_longest

from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.labels import is_prose
from prosodykit.corpus.limits import MAX_CELLS, check_table_size
from prosodykit.errors import ProsodyError

_FESTVOX = re.compile(r'\(\s*(\S+)\s+"(.*)"\s*\)')
_HEADER_KEYS = frozenset({"id", "file", "filename", "file_name", "path", "audio", "audio_file", "wav", "utterance"})


def read_pairs(path: str) -> list[tuple[str, str]]:
    """Lines of a name and its value, such as its transcript."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    pairs = [match.groups() if (match := _FESTVOX.fullmatch(line)) else line.split(maxsplit=1) for line in lines]
    return [(pair[0], pair[1].replace('\\"', '"')) for pair in pairs if len(pair) == 2]


def read_speaker_list(path: str) -> list[tuple[str, str]]:
    """Kaldi's `utt2spk` or `spk2utt`. Where the speakers are not known, they give each utterance its own name."""
    pairs = read_pairs(path)
    if path.lower().endswith("spk2utt"):
        pairs = [(utterance, speaker) for speaker, own in pairs for utterance in own.split()]
    return [] if all(utterance == speaker for utterance, speaker in pairs) else pairs


def read_ljspeech_metadata(path: str) -> tuple[list[tuple[str, str]], list[str]] | None:
    """Pairs from `id|text|normalised text` lines, whose quotes are part of the text, and the columns that are not text.

    None for a table with a header.
    """
    rows = [line.split("|") for line in read_text(path).splitlines() if line.strip("| \t")]
    piped = [list(map(_unquoted, row)) if row[0].startswith('"') else row for row in rows if len(row) > 1]
    if len(piped) * 2 <= len(rows) or piped[0][0].strip().lower() in _HEADER_KEYS:
        return None
    check_table_size(path, len(piped), max(map(len, piped)), max(MAX_CELLS, sum(map(len, piped))))
    keys, *columns = ([cell.strip() for cell in column] for column in zip_longest(*piped, fillvalue=""))
    # Some lists put a speaker or a style beside the text. Text has spaces or marks, or at least varies the most.
    scores = [sum(map(is_prose, column)) for column in columns]
    if not any(scores):
        scores = [len(set(column) - {""}) for column in columns]
    least = max(scores) / 2
    texts = [column for column, score in zip(columns, scores, strict=True) if score >= least]
    unused = [
        f"column {number}, with '{next(filter(None, column))}'"
        for number, (column, score) in enumerate(zip(columns, scores, strict=True), 2)
        if any(column) and score < least
    ]
    # The normalised text comes last, and spells numbers out as they were read.
    return [(key, next(filter(None, cells), "")) for key, *cells in zip(keys, *texts[::-1], strict=True)], unused


def read_tree_list(path: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Pairs of an utterance and its bracketed tree, and the lines below the header that hold neither."""
    pairs: list[tuple[str, str]] = []
    unread: list[str] = []
    key_column, in_body = 0, False
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(line)
        tree = next((cell for cell in cells if cell.startswith("(")), None)
        others = [cell for cell in cells if cell is not tree]
        if tree and len(others) > key_column:
            pairs.append((others[key_column], tree))
            in_body = True
        elif in_body and any(cells):
            unread.append(f"line {number}")
        elif "tree" in (names := [cell.lower() for cell in cells]):
            names.remove("tree")
            key_column, in_body = names.index("utterance") if "utterance" in names else 0, True
    if not pairs:
        raise ProsodyError(f"{path} holds no trees. Each line needs an utterance's name, a tab and a bracketed tree.")
    return pairs, unread


def _cells(line: str) -> list[str]:
    """Trees hold commas and quotes, and are mostly written with no escaping, so only a tab surely parts cells."""
    cells = line.split("\t") if "\t" in line else re.split("[;,|]", line, maxsplit=1)
    return [_unquoted(cell.strip()) for cell in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == '"' == cell[-1] else cell
