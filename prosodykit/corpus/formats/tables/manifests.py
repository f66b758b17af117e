"""Manifests, which name audio files and say what is spoken in them: Kaldi's data folder, NeMo's and lhotse's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import isnan, nan
from pathlib import Path
from typing import Any

from prosodykit.corpus.formats.decoding import read_head
from prosodykit.corpus.formats.tables.lists import read_pairs, read_speaker_list
from prosodykit.corpus.formats.tables.sheets import cell_text, json_records
from prosodykit.corpus.limits import MAX_TIME_S
from prosodykit.corpus.recording import Labels
from prosodykit.errors import ProsodyError

# A command is never run. If it only decodes one file, that file is read in its place. Any other may change the times.
_OPTION = (
    r"-[cdsp]*|--(?:decode|stdout|silent)|-[tf] (?:wav|rif|sph|flac|mp3)|-(?:[rbc]|a[rbc]) \d+k?"
    r"|-(?:e|v|acodec|loglevel) \w[\w-]*|-i"
)
_DECODER = re.compile(
    rf"(?:\S*/)?(?P<program>cat|flac|sph2pipe|sox|ffmpeg)(?: (?:{_OPTION}))* "
    rf"""(?P<file>"[^"]+"|'[^']+'|[^\s|;&-][^\s|;&]*\.\w+)(?: (?:{_OPTION}))*"""
)
KALDI_FILES = ("wav.scp", "segments", "text", "utt2spk", "spk2utt")
# Times in manifests are rounded.
_SLACK_S = 0.02
_HEAD_BYTES = 1 << 14
_OF_WORDS = re.compile(rb'"word"\s*:\s*"|"(words|segments|chunks)"\s*:\s*\[\s*\{')


@dataclass(frozen=True, slots=True)
class Entry:
    """What a manifest says of an audio file, or of a stretch of it if there is a start. An open end is NaN."""

    # A path as the manifest spells it, or just the recording's id.
    audio: str
    # Its text, speaker and labels, under the manifest's own names.
    cells: Labels = field(default_factory=dict)
    start_s: float = nan
    end_s: float = nan
    channel: int | None = None
    # The names by which other files may know the recording and the stretch.
    recording_id: str | None = None
    utterance: str | None = None
    words: tuple[tuple[str, float, float], ...] = ()
    # Why `audio` is no file to read.
    obstacle: str | None = None
    # Where audio that came inside a table was written. `audio` is then its name.
    unpacked: str | None = None


def _from_command(command: str, recording_id: str) -> Entry:
    command = " ".join(command.split())
    if len(command) > 2000 or not (match := _DECODER.fullmatch(command)):
        return Entry(recording_id, recording_id=recording_id, obstacle="is made by a command, which is never run")
    side = re.search(r" -c ([12]) ", command) if match["program"] == "sph2pipe" else None
    return Entry(match["file"].strip("\"'"), channel=int(side[1]) - 1 if side else None, recording_id=recording_id)


def read_kaldi(path: str) -> Iterator[Entry]:
    """The `KALDI_FILES` in the folder that holds `path`."""
    files = {name: Path(path).with_name(name) for name in KALDI_FILES}
    audio, segments, texts, speakers, by_speaker = (
        dict((read_speaker_list if "spk" in name else read_pairs)(str(file))) if file.exists() else {}
        for name, file in files.items()
    )
    speakers = speakers or by_speaker
    sources = {
        name: _from_command(value[:-1], name) if value.endswith("|") else Entry(value, recording_id=name)
        for name, value in audio.items()
    }
    yield from sources.values()
    for name in segments or texts | speakers:
        cells: Labels = {"text": texts.get(name), "speaker": speakers.get(name)}
        if not segments:
            yield replace(sources.get(name) or Entry(name), cells=cells)
            continue
        try:
            recording, start, end, *side = segments[name].split()
            start_s, end_s = float(start), float(end)
            source = sources.get(recording) or Entry(recording)
            channel = int(side[0]) if side else source.channel
            if not (start_s >= 0 and (end_s > start_s or end_s == -1)) or len(side) > 1 or (channel or 0) < 0:
                raise ValueError
        except ValueError:
            raise ProsodyError(
                f"{files['segments']}: '{name} {segments[name][:80]}' is not a segment. "
                "Write: utterance recording start end, with the times in seconds."
            ) from None
        end_s = nan if end_s == -1 else end_s
        yield replace(source, cells=cells, start_s=start_s, end_s=end_s, channel=channel, utterance=name)
    if segments:
        obstacle = f"has no line in {files['segments']}"
        yield from (Entry(name, obstacle=obstacle) for name in texts if name not in segments)


def is_nemo(path: str) -> bool:
    return _has_keys(path, "audio_filepath", "audio_filename duration")


def is_lhotse(path: str) -> bool:
    layouts = "id recording_id start duration", "id sources sampling_rate", "id start duration supervisions"
    return _has_keys(path, *layouts)


def _has_keys(path: str, *layouts: str) -> bool:
    """Whether the JSON starts with all the keys of one of the `layouts`, and is not a file of timed words."""
    head = read_head(path, _HEAD_BYTES).replace(b"\0", b"")
    fits = any(all(f'"{key}"'.encode() in head for key in layout.split()) for layout in layouts)
    return fits and not _OF_WORDS.search(head)


def _records(path: str, layout: str, read: Callable[[dict[str, Any]], Iterator[Entry]]) -> Iterator[Entry]:
    for number, record in enumerate(json_records(path), 1):
        try:
            yield from read(record)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ProsodyError(
                f"{path}, record {number}, is not in {layout}'s layout ({cause}). Mend it, or write the manifest again."
            ) from error


def _cells(record: dict[str, Any], *left_out: str) -> Labels:
    return {
        name: cell_text(value)
        for name, value in record.items()
        if name not in left_out and not name.endswith("filepath") and not isinstance(value, list | dict)
    }


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise TypeError(f"{str(value)[:80]!r} is not a name")
    return value


def _seconds(value: Any) -> float:
    if not abs(time_s := float(value)) < MAX_TIME_S:
        raise ValueError(f"{value} is no time")
    return time_s


def read_nemo(path: str) -> list[Entry]:
    """A record with no `offset` is about its whole file, or its start if other records are about the rest."""

    def read(record: dict[str, Any]) -> Iterator[Entry]:
        audio = _text(record.get("audio_filename") or record["audio_filepath"])
        cells = _cells(record, "audio_filename", "offset", "duration")
        # Manifests for diarisation have this in place of a transcript.
        if cells.get("text") == "-":
            cells["text"] = None
        start_s = nan if record.get("offset") is None else _seconds(record["offset"])
        # A duration of 0 means the rest of the file.
        length_s = _seconds(record.get("duration") or 0) or nan
        yield Entry(audio, cells, start_s, length_s if isnan(start_s) else start_s + length_s)

    entries = list(_records(path, "NeMo", read))
    cut = {entry.audio for entry in entries if not isnan(entry.start_s)}
    return [replace(one, start_s=0.0) if one.audio in cut and isnan(one.start_s) else one for one in entries]


def read_lhotse(path: str) -> Iterator[Entry]:
    """Recordings, supervisions or cuts. Supervisions find their audio in the like-named manifest of recordings."""
    beside = Path(path).with_name(Path(path).name.replace("supervisions", "recordings"))
    known = json_records(str(beside)) if beside != Path(path) and beside.exists() else []
    recordings = {str(record.get("id")): record for record in known}

    def read(record: dict[str, Any]) -> Iterator[Entry]:
        if "sources" in record:
            yield from (_lhotse_source(record, source["channels"]) for source in record["sources"])
        elif "recording_id" in record:
            yield _supervision(record, recordings.get(record["recording_id"]), 0.0)
        elif record["type"] in ("MonoCut", "MultiCut", "Cut"):
            for supervision in record["supervisions"]:
                yield _supervision(supervision, record.get("recording"), _seconds(record["start"]))
        else:
            yield Entry(_text(record["id"]), obstacle="is a mix or padding that only lhotse can make")

    return _records(path, "lhotse", read)


def _lhotse_source(recording: dict[str, Any], channels: list[int]) -> Entry:
    """The file that holds the first of these channels of a recording."""
    name = _text(recording["id"])
    source = {channel: one for one in recording["sources"] for channel in one["channels"]}[channels[0]]
    if any(step["name"] != "Resample" for step in recording.get("transforms") or ()):
        return Entry(name, obstacle="is changed by lhotse as it loads, in its speed or sound")
    if source["type"] == "command":
        return _from_command(source["source"], name)
    if source["type"] != "file":
        return Entry(name, recording_id=name, obstacle=f"is of the type '{source['type']}', and only files are read")
    own = source["channels"].index(channels[0]) if len(channels) == 1 < len(source["channels"]) else None
    return Entry(_text(source["source"]), channel=own, recording_id=name)


def _supervision(record: dict[str, Any], recording: dict[str, Any] | None, origin_s: float) -> Entry:
    """Inside a cut, the start counts from the cut's, which is `origin_s`."""
    channels = record.get("channel", 0)
    channels = list(map(int, channels if isinstance(channels, list) else [channels]))
    source = _lhotse_source(recording, channels) if recording else Entry(_text(record["recording_id"]))
    start_s = origin_s + _seconds(record["start"])
    end_s = start_s + _seconds(record["duration"])
    cells = _cells((record.get("custom") or {}) | record, "id", "recording_id", "start", "duration", "channel")
    items = (record.get("alignment") or {}).get("word") or ()
    rows = (list(item.values()) if isinstance(item, dict) else item for item in items)
    words = tuple((str(row[0]), float(row[1]), float(row[1]) + float(row[2])) for row in rows)
    # Some versions count these from the recording's start, and some from the cut's.
    if not all(start_s - _SLACK_S <= first_s <= last_s <= end_s + _SLACK_S for _, first_s, last_s in words):
        words = tuple((word, origin_s + first_s, origin_s + last_s) for word, first_s, last_s in words)
    if recording and not words and start_s < _SLACK_S and end_s > float(recording["duration"]) - _SLACK_S:
        start_s = end_s = nan
    return replace(source, cells=cells, start_s=start_s, end_s=end_s, utterance=_text(record["id"]), words=words)
