"""CoNLL-U, with times in milliseconds as `AlignBegin` and `AlignEnd` in the MISC column."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from math import nan
from pathlib import PurePosixPath
from urllib.parse import unquote

from prosodykit.corpus.audio import AUDIO_SUFFIXES
from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.labels import one_spelling
from prosodykit.corpus.recording import Labels
from prosodykit.corpus.token_tracks import Sentence, Track, grouped, spoken_order
from prosodykit.corpus.trees import letters
from prosodykit.errors import ProsodyError

_ID, _FORM, _UPOS, _XPOS, _HEAD, _RELATION, _MISC = 0, 1, 3, 4, 6, 7, 9
_BEGIN, _END = (re.compile(rf"(?:^|\|)Align{edge}=(\d+(?:\.\d+)?)(?:\||$)") for edge in ("Begin", "End"))
# A pattern that opens with plain characters is found several times as fast as one that opens with `^`.
_SENTENCE_ID = re.compile(r"\n#[ \t]*+sent_id[ \t]*+=[ \t]*+([^\r\n]*\S)")
_SOUND = re.compile(r"#[ \t]*+sound_url[ \t]*+=[ \t]*+([^\r\n]*\S)")
_NOT_LABELS = re.compile(r"sent_id|text(_.*)?|speaker(_id)?|sound_url|global\..*|new(doc|par).*")
# Spoken treebanks write a pause as this token. The times already tell it, and it is not punctuation.
_PAUSE = "#"

_Row = list[str]
# A sentence's last line, comments and rows.
_Block = tuple[int, dict[str, str], list[_Row]]


def sentence_ids(path: str) -> list[str]:
    return _SENTENCE_ID.findall("\n" + read_text(path))


def sound_paths(path: str) -> list[str]:
    """The audio that a file of one recording names, without its host."""
    return [_sound_path(match[1])] if (match := _SOUND.search(read_text(path))) else []


def _sound_path(url: str) -> str:
    # A fragment gives a stretch of the file, and a query may be all that names it.
    path, _, query = unquote(re.sub(r"^\w+://[^/]*|#.*", "", url)).partition("?")
    return path if not query or PurePosixPath(path).suffix.lower() in AUDIO_SUFFIXES else f"{path}/{query}"


def covers_many(path: str) -> bool:
    with suppress(ProsodyError):
        return _recording_key(read_text(path)) is not None
    return False


def _recording_key(text: str) -> str | None:
    """The comment that tells the file's recordings apart, if it has several."""
    if urls := set(_SOUND.findall(text)):
        return "sound_url" if len(set(map(_sound_path, urls))) > 1 else None
    documents = re.split("newdoc[ _]id", text)[1:]
    clocks = [times for one in documents if (times := list(map(float, re.findall(r"AlignBegin=(\d+)", one))))]
    return "newdoc id" if any(later[0] < earlier[-1] for earlier, later in pairwise(clocks)) else None


def read_treebank(path: str) -> dict[str, list[Track]]:
    """The tracks of each recording. A sentence that names none goes on with the one before it."""
    text = read_text(path)
    key = _recording_key(text) or ""
    groups: dict[str, list[_Block]] = {}
    name = ""
    for block in _blocks(text, path):
        comments = block[1]
        if key in comments or "newdoc id" in comments:
            name = _sound_path(comments.get(key) or comments.get("newdoc id", ""))
        groups.setdefault(name, []).append(block)
    # Folders stay in a name only where they tell namesakes apart.
    stems = Counter(PurePosixPath(name).stem for name in groups)
    return {
        _bare(name.strip("/") if stems[PurePosixPath(name).stem] > 1 else PurePosixPath(name).name): _tracks(own, path)
        for name, own in groups.items()
    }


def joined_splits(tracks: list[Track]) -> list[Track] | None:
    """A track for each speaker, from several files' shares of one recording. None if a sentence repeats."""
    names = [name for track in tracks for name in track.sentences]
    if len(set(names)) < len(names) or any(track.tokens and not track.sentences for track in tracks):
        return None
    by_speaker = grouped((track.speaker, track) for track in tracks if track.tokens)
    return list(map(_in_spoken_order, by_speaker.values()))


def _in_spoken_order(tracks: list[Track]) -> Track:
    columns = ((one.sentence_ids or (), one.tokens, one.starts_s, one.ends_s, one.punctuation or ()) for one in tracks)
    sentences = grouped((row[0], row) for own in columns for row in zip(*own, strict=True))
    ordered = spoken_order(list(sentences.values()), lambda rows: rows[0][2])
    ids, tokens, starts_s, ends_s, marks = map(list, zip(*(row for rows in ordered for row in rows), strict=True))
    known = {name: sentence for one in tracks for name, sentence in one.sentences.items()}
    speaker = tracks[0].speaker
    return Track(tokens, starts_s, ends_s, speaker, sentence_ids=ids, punctuation=marks, sentences=known, literal=True)


def _bare(name: str) -> str:
    stem, dot, ending = name.rpartition(".")
    return stem if dot + ending.lower() in AUDIO_SUFFIXES else name


def read_conllu(path: str) -> list[Track]:
    """A track for each speaker. A multiword token is one word, as it was spoken."""
    return _tracks(list(_blocks(read_text(path), path)), path) or [Track([], [], [])]


def _tracks(blocks: list[_Block], path: str) -> list[Track]:
    tracks: dict[str | None, Track] = {}
    names = [comments.get("speaker_id") or comments.get("speaker") for _, comments, _ in blocks]
    spelled = one_spelling(names)
    for count, (line, comments, rows) in enumerate(blocks, 1):
        speaker = spelled[names[count - 1]]
        if speaker not in tracks:
            tracks[speaker] = Track([], [], [], speaker, sentence_ids=[], punctuation=[], literal=True)
        track = tracks[speaker]
        name = comments.get("sent_id") or str(count)
        if name in track.sentences:
            name = f"{name}#{count}"
        try:
            _add_sentence(track, name, comments, rows)
        except ValueError as error:
            remedy = "" if isinstance(error, ProsodyError) else ". Check its ID and HEAD columns."
            raise ProsodyError(f"{path}, the sentence that ends at line {line}: {error}{remedy}") from error
    return list(tracks.values())


def _blocks(text: str, path: str) -> Iterator[_Block]:
    comments: dict[str, str] = {}
    rows: list[_Row] = []
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate([*lines, ""], 1):
        if line.startswith("#"):
            key, equals, value = line[1:].partition("=")
            if equals:
                comments[key.strip().replace("newdoc_id", "newdoc id")] = value.strip()
        elif line.strip():
            row = line.strip().split("\t")
            if len(row) != 10 and len(row := line.split()) != 10:
                raise ProsodyError(f"{path}, line {number} has {len(row)} columns. CoNLL-U has 10, parted by tabs.")
            if "." not in row[_ID]:  # an empty node was never spoken
                rows.append(row)
        elif rows:
            yield number - 1, comments, rows
            comments, rows = {}, []


def _add_sentence(track: Track, name: str, comments: dict[str, str], rows: list[_Row]) -> None:
    assert track.punctuation is not None
    nodes = [row for row in rows if "-" not in row[_ID]]
    if [int(row[_ID]) for row in nodes] != list(range(1, len(nodes) + 1)):
        raise ValueError("its words are not numbered 1, 2, 3")
    leaves = [row[_FORM] for row in nodes]
    first_word = len(track.tokens)
    covered = 0
    for row in rows:
        first, _, last = row[_ID].partition("-")
        if int(first) <= covered:
            continue
        parts = nodes[int(first) - 1 : int(last or first)]
        if not parts or int(first) < 1:
            raise ValueError(f"the token {row[_ID]} has no words")
        covered = int(last or first)
        if row[_FORM] == _PAUSE or all(part[_UPOS] == "PUNCT" for part in parts):
            if len(track.tokens) > first_word and row[_FORM] != _PAUSE:
                track.punctuation[-1] += row[_FORM]
            continue
        if last and letters(row[_FORM]) != letters("".join(part[_FORM] for part in parts)):
            # "du" is "de le" in the tree, and leaves must spell what was said.
            leaves[int(first) - 1 : int(first) - 1 + len(parts)] = [row[_FORM], *"_" * (len(parts) - 1)]
        track.append(row[_FORM], _seconds(_BEGIN, row, parts[0]), _seconds(_END, row, parts[-1]), name)
        track.punctuation.append("")
    if words := track.tokens[first_word:]:
        labels: Labels = {key: value for key, value in comments.items() if not _NOT_LABELS.fullmatch(key)}
        track.sentences[name] = Sentence(_text(comments, words), _tree(nodes, leaves), labels)


def _seconds(edge: re.Pattern[str], token: _Row, part: _Row) -> float:
    match = edge.search(token[_MISC]) or edge.search(part[_MISC])
    return float(match[1]) / 1000 if match else nan


def _text(comments: dict[str, str], words: list[str]) -> str | None:
    spelled = letters("".join(words))
    texts = (comments[key] for key in ("text_ortho", "text") if key in comments)
    text = next((text for text in texts if letters(text) == spelled), None)
    return text and " ".join(token for token in text.split() if token != _PAUSE)


def _tree(nodes: list[_Row], leaves: list[str]) -> str | None:
    from prosodykit.corpus.parsing.dependencies import phrase_structure

    if any(row[_HEAD] == "_" for row in nodes):
        return None
    tags = ["PUNCT" if row[_FORM] == _PAUSE else row[_XPOS] if row[_UPOS] == "_" else row[_UPOS] for row in nodes]
    return str(phrase_structure(leaves, tags, [int(row[_HEAD]) for row in nodes], [row[_RELATION] for row in nodes]))
