"""JSON from speech recognisers, and from Gentle. Each layout is a description of where its fields lie.

Segments are where a recogniser's windows fell, not sentences, so they do not become utterances.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import isnan, nan
from typing import Any

from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.formats.decoding import parse_json, read_text
from prosodykit.corpus.formats.tiered.textgrid import mfa_tiers
from prosodykit.corpus.formats.timed.word_pieces import join_pieces, spaced_like
from prosodykit.corpus.text.turns import phrase_tracks
from prosodykit.corpus.text.words import are_phrases
from prosodykit.corpus.token_tracks import Item, Tier, Track, speaker_tracks
from prosodykit.errors import ProsodyError

# A word's own fields, then those of the objects that hold it.
_Fields = ChainMap[str, Any]

_SPEAKER = "speaker speaker_id speakerId speaker_label speakerLabel speaker_tag speakerTag"
_GOOGLE_TAGS = ("speakerTag", "speaker_tag")
# What a bare list is a list of, by a field of its elements.
_LISTS = {"words": "segments", "timestamp": "chunks", "result": "results"}
_CONTROL_TOKEN = re.compile(r"\[_\w+\]|<\|[^|]*\|>")
# No word lasts this many seconds.
_FEWEST_MS = 15
_MARKED = re.compile(r"[.,?!;:。，、？！](?:\W|$)|[。，、？！]")


@dataclass(frozen=True, slots=True)
class _Layout:
    """A path has dots between its keys, and `*` for each element of a list. Several are tried in turn."""

    words: str
    text: str = "punctuated_word word text"
    start: str = "start"
    end: str = "end"
    per_second: int = 1
    # The whole text, with the punctuation that the words may lack.
    transcript: str = "text transcript segments.*.text"
    channel: str = ""
    first_channel: int = 0
    # Words have this field in no other layout with the same paths.
    telltale: str = ""
    # Its speakers' names are made up for each recording.
    anonymous: bool = True
    recognised: bool = True
    prepare: Callable[[list[_Fields], Any], list[_Fields]] | None = None


def _with_unaligned(entries: list[_Fields], document: Any) -> list[_Fields]:
    """WhisperX leaves the words out of a segment that it cannot align."""
    return [
        ChainMap(word, segment)
        for segment in document["segments"]
        for word in segment.get("words") or [{"word": token} for token in segment.get("text", "").split()]
    ]


def _if_milliseconds(entries: list[_Fields], document: Any) -> list[_Fields]:
    """Others use AssemblyAI's names for times in seconds."""
    spans = [(_seconds(entry.maps[0].get("start")), _seconds(entry.maps[0].get("end"))) for entry in entries]
    whole = not any(time % 1 > 0 for span in spans for time in span)
    return entries if whole and any(end - start > _FEWEST_MS for start, end in spans) else []


def _if_tokens_spell_the_text(entries: list[_Fields], document: Any) -> list[_Fields]:
    """whisper.cpp cuts a character between two tokens if need be, and then only its segments can be read."""
    tokens = "".join(entry["text"] for entry in entries if not _CONTROL_TOKEN.fullmatch(entry["text"]))
    text = "".join(segment["text"] for segment in document["transcription"])
    return entries if tokens.isascii() or tokens.split() == text.split() else []


def _with_aws_speakers(entries: list[_Fields], document: Any) -> list[_Fields]:
    """Older results name the speakers in a list of their own, by each word's start."""
    turns = _find(document, "results.speaker_labels.segments.*.items.*")
    speakers = {turn.get("start_time"): {"speaker_label": turn.get("speaker_label")} for turn, _ in turns}
    return [ChainMap(*entry.maps, speakers.get(entry.get("start_time"), {})) for entry in entries]


def _with_deepgram_channels(entries: list[_Fields], document: Any) -> list[_Fields]:
    numbers = {id(channel): number for number, channel in enumerate(document["results"]["channels"])}
    return [ChainMap(entry.maps[0], {"channel": numbers[id(entry.maps[2])]}) for entry in entries]


def _as_google_means(entries: list[_Fields], document: Any) -> list[_Fields]:
    """With speakers, the last result lists all the words again. A zero is left out, or stands for no speaker."""
    for entry in entries:
        word = {key: value for key, value in entry.maps[0].items() if not (key in _GOOGLE_TAGS and value in (0, "0"))}
        entry.maps[0] = {"start": 0} | word if any(key.startswith("end") for key in word) else word
    return [entry for entry in entries if _speaker(entry)] or entries


_WHISPER_CPP = _Layout("transcription.*", start="offsets.from", end="offsets.to", per_second=1000)
_LAYOUTS = {
    "Whisper": _Layout("segments.*.words.*", anonymous=False, prepare=_with_unaligned),
    "WhisperX": _Layout("word_segments.*", anonymous=False),
    "whisper.cpp, in full": replace(_WHISPER_CPP, words="transcription.*.tokens.*", prepare=_if_tokens_spell_the_text),
    "whisper.cpp": _WHISPER_CPP,
    "transformers": _Layout("speakers.* chunks.*", start="timestamp.0", end="timestamp.1"),
    "Gentle": _Layout("words.*", telltale="case alignedWord startOffset", recognised=False),
    "AssemblyAI": _Layout(
        "words.* utterances.*.words.*",
        per_second=1000,
        channel="channel",
        first_channel=1,
        telltale="confidence audio_duration audio_url",
        prepare=_if_milliseconds,
    ),
    "OpenAI": _Layout("words.*", telltale="text probability language", anonymous=False),
    "a plain list": _Layout("words.*", anonymous=False, recognised=False),
    "Vosk": _Layout("result.* results.*.result.*", transcript="text results.*.text"),
    "Amazon Transcribe": _Layout(
        "results.channel_labels.channels.*.items.* results.items.*",
        text="alternatives.0.content",
        start="start_time",
        end="end_time",
        transcript="results.transcripts.*.transcript",
        channel="channel_label",
        prepare=_with_aws_speakers,
    ),
    "Deepgram": _Layout(
        "results.channels.*.alternatives.0.words.*",
        transcript="results.channels.*.alternatives.0.transcript",
        channel="channel",
        prepare=_with_deepgram_channels,
    ),
    "Google": _Layout(
        "results.*.alternatives.0.words.*",
        start="startTime start_time startOffset start_offset start",
        end="endTime end_time endOffset end_offset",
        transcript="results.*.alternatives.0.transcript",
        channel="channelTag channel_tag",
        first_channel=1,
        prepare=_as_google_means,
    ),
    "segments with speakers": _Layout("segments.*", telltale=_SPEAKER, anonymous=False),
}


def read_json(path: str, audio: str | None = None) -> list[Tier] | list[Track] | str | None:
    """Timed words or phrases; or the text, if nothing was timed; or None for JSON that is about something else."""
    document = parse_json(read_text(path), path)
    if (tiers := mfa_tiers(document, path)) is not None:
        return tiers
    if isinstance(document, list):
        keys = {key for item in document if isinstance(item, dict) for key in item}
        document = {next((name for key, name in _LISTS.items() if key in keys), "words"): document}
    if not isinstance(document, dict):
        return None
    # Google wraps the result of a long recording.
    document = document["response"] if isinstance(document.get("response"), dict) else document
    for name, layout in _LAYOUTS.items():
        try:
            if entries := _entries(document, layout):
                return _tracks(entries, layout, _transcript(document, layout), audio)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise ProsodyError(
                f"{path}: it looks like JSON from {name}, but {error}. Each word needs its text, a start and an end."
            ) from error
    return next(filter(None, (_transcript(document, layout) for layout in _LAYOUTS.values())), None)


def _find(node: Any, path: str, holders: tuple[dict, ...] = ()) -> Iterator[tuple[Any, tuple[dict, ...]]]:
    """Each value at the path, with the objects that hold it, the nearest first."""
    key, _, rest = path.partition(".")
    if not key:
        yield node, holders
    elif isinstance(node, dict):
        if node.get(key) is not None:
            yield from _find(node[key], rest, (node, *holders))
    elif isinstance(node, list) and (key == "*" or key.isdecimal()):
        for item in node if key == "*" else node[int(key) : int(key) + 1]:
            yield from _find(item, rest, holders)


def _first(node: Mapping[str, Any], paths: str) -> Any:
    for path in paths.split():
        if (value := next(_find(node, path), (None,))[0] if "." in path else node.get(path)) is not None:
            return value
    return None


def _entries(document: dict[str, Any], layout: _Layout) -> list[_Fields]:
    for path in layout.words.split():
        entries = [ChainMap(word, *holders) for word, holders in _find(document, path) if isinstance(word, dict)]
        timed = any(_first(entry.maps[0], f"{layout.start} {layout.end}") is not None for entry in entries)
        if timed and any(_first(entry.maps[0], layout.text) is not None for entry in entries):
            # The text that tells a layout is the document's, not a word's own.
            told = {key for entry in entries for key in entry.maps[0]} - {"text"} | document.keys()
            if not layout.telltale or not told.isdisjoint(layout.telltale.split()):
                return layout.prepare(entries, document) if layout.prepare else entries
    return []


def _transcript(document: dict[str, Any], layout: _Layout) -> str:
    texts = (
        " ".join(text.strip() for text, _ in _find(document, path) if isinstance(text, str)).strip()
        for path in layout.transcript.split()
    )
    return next(filter(None, texts), "")


def _tracks(entries: list[_Fields], layout: _Layout, transcript: str, audio: str | None) -> list[Track]:
    if len({str(entry.get("recording")) for entry in entries}) > 1:
        raise ValueError("it covers several recordings, which needs a CSV, JSON Lines or Parquet table")
    items = [item for item in _items(entries, layout) if not _CONTROL_TOKEN.fullmatch(item.text)]
    if len({item.channel for item in items}) == 1:
        items = [item._replace(channel=None) for item in items]
    if layout.words == "segments.*" or are_phrases([item.text for item in items]):
        return phrase_tracks(items, anonymous=layout.anonymous)
    if layout is _LAYOUTS["transformers"]:
        items = _as_transformers_means(items, audio)
    # Only Whisper's tokens begin with a space.
    recognised = layout.recognised or any(item.text.startswith(" ") and item.text.strip() for item in items)
    items = join_pieces(spaced_like(transcript, items) if layout is _LAYOUTS["OpenAI"] else items)
    bare = 2 * sum(bool(_MARKED.search(item.text)) for item in items) <= len(_MARKED.findall(transcript)) > 0
    return speaker_tracks(items, anonymous=layout.anonymous, recognised=recognised, text=transcript if bare else None)


def _as_transformers_means(items: list[Item], audio: str | None) -> list[Item]:
    """Its last chunk may have no end. A CTC model can time each letter, and the spaces between words."""
    if audio and items and isnan(items[-1].end_s):
        with open_audio(audio) as opened:
            items[-1] = items[-1]._replace(end_s=opened.duration_s)
    if all(len(item.text) == 1 for item in items) and any(item.text == " " for item in items):
        pairs = pairwise([Item(" "), *items])
        return [item._replace(text=" " + item.text) if before.text == " " else item for before, item in pairs]
    return items


def _items(entries: list[_Fields], layout: _Layout) -> Iterator[Item]:
    speakers = [_speaker(entry) for entry in entries]
    # A diariser skips words that have no times. They stay with the speaker before them.
    speaker = next(filter(None, speakers), None)
    channel = None
    for entry, named in zip(entries, speakers, strict=True):
        word, speaker = entry.maps[0], named or speaker
        text, start, end = (_first(word, paths) for paths in (layout.text, layout.start, layout.end))
        if text is None:
            raise ValueError(f"the word at {start} has no text")
        given = next((entry[key] for key in layout.channel.split() if entry.get(key) is not None), None)
        if given is not None:
            channel = max(0, int(str(given).removeprefix("ch_")) - layout.first_channel)
        # Amazon masks a filtered word with stars.
        text = "[noise]" if word.get("type") == "audio_event" else "<unk>" if text == "***" else str(text)
        yield Item(text, _seconds(start) / layout.per_second, _seconds(end) / layout.per_second, speaker, channel)


def _speaker(entry: _Fields) -> str | None:
    names = (own[key] for own in entry.maps for key in _SPEAKER.split() if key in own)
    given = (name for name in names if isinstance(name, str | int | float) and name == name and name not in ("", "?"))
    return next((str(name).removesuffix(".0") for name in given), None)


def _seconds(time: Any) -> float:
    if isinstance(time, dict):
        return int(time.get("seconds", 0)) + int(time.get("nanos", 0)) / 1e9
    try:
        return nan if time is None else float(time.removesuffix("s") if isinstance(time, str) else time)
    except (TypeError, ValueError):
        raise ValueError(f"{str(time)[:40]!r} is not a time") from None
