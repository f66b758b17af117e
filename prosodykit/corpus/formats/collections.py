"""The formats in which one file covers many recordings. Each gives timed words, or a manifest's entries."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from prosodykit.corpus.formats.tables.audio_tables import Store, is_audio_shard, read_shard
from prosodykit.corpus.formats.tables.manifests import Entry, read_kaldi, read_lhotse, read_nemo
from prosodykit.corpus.formats.tables.timed_words import holds_timed_words, read_timed_words
from prosodykit.corpus.formats.timed.conllu import covers_many, read_treebank
from prosodykit.corpus.formats.timed.ctm import read_ctm
from prosodykit.corpus.token_tracks import Track

# The tracks of each recording, under the name that the file gives it.
Timed = dict[str, list[Track]]

_JSON = r".*\.(json|jsonl|ndjson)(\.gz)?"
_HEAD_BYTES = 1 << 14
_OF_WORDS = re.compile(rb'"word"\s*:\s*"|"(words|segments|chunks)"\s*:\s*\[\s*\{')


@dataclass(frozen=True, slots=True)
class Collection:
    """`name` matches the file's name in lower case, and then `holds` looks inside it."""

    name: str
    read: Callable[[str, Store], Timed | Iterable[Entry]]
    holds: Callable[[str], bool] = lambda _: True


def _has_keys(*layouts: str) -> Callable[[str], bool]:
    """A test for JSON that starts with all the keys of one of the `layouts`, and is not a file of timed words."""

    def holds(path: str) -> bool:
        try:
            with gzip.open(path) if path.lower().endswith(".gz") else Path(path).open("rb") as file:
                head = file.read(_HEAD_BYTES).replace(b"\0", b"")
        except (OSError, EOFError, zlib.error):
            return False
        fits = any(all(f'"{key}"'.encode() in head for key in layout.split()) for layout in layouts)
        return fits and not _OF_WORDS.search(head)

    return holds


TIMED_WORDS = Collection(
    r".*\.(csv|tsv|xlsx?|ods|jsonl|ndjson|parquet)", lambda path, _: read_timed_words(path), holds_timed_words
)
# The first that fits a file reads it.
COLLECTIONS = (
    Collection(r"wav\.scp|segments", lambda path, _: read_kaldi(path)),
    Collection(r".*\.ctm", lambda path, _: read_ctm(path)),
    Collection(r".*\.conllu", lambda path, _: read_treebank(path), covers_many),
    Collection(r".*\.parquet", read_shard, is_audio_shard),
    Collection(_JSON, lambda path, _: read_nemo(path), _has_keys("audio_filepath", "audio_filename duration")),
    Collection(
        _JSON,
        lambda path, _: read_lhotse(path),
        _has_keys("id recording_id start duration", "id sources sampling_rate", "id start duration supervisions"),
    ),
    TIMED_WORDS,
)


def find_collection(path: str, name: str) -> Collection | None:
    """The format of the file at `path`, if it covers many recordings. `name` is its name, or just its suffix."""
    for collection in _named(name):
        if collection.holds(path):
            return collection
    return None


@lru_cache(maxsize=64)
def _named(name: str) -> list[Collection]:
    return [one for one in COLLECTIONS if re.fullmatch(one.name, name.lower())]
