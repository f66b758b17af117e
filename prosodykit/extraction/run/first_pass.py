"""The first pass. A chunk of recordings becomes one part of the table, whatever happens to any other chunk."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from prosodykit import features
from prosodykit.corpus.formats.decoding import decoding
from prosodykit.corpus.labels import value_kinds
from prosodykit.corpus.problems import Problem
from prosodykit.corpus.recording import Labels, Recording
from prosodykit.corpus.text.sentences import Utterance
from prosodykit.errors import ProsodyError
from prosodykit.extraction import arrays
from prosodykit.extraction.levels import word as syllables
from prosodykit.extraction.options import Settings
from prosodykit.extraction.recording.alignment import RunError
from prosodykit.extraction.recording.channels import option_name
from prosodykit.extraction.recording.rows import Rows, Voice, measure_rows, read_rows
from prosodykit.extraction.recording.utterance_names import name_rows
from prosodykit.extraction.run.chunks import fingerprint
from prosodykit.extraction.summary import Summary

# Keeps a label's name apart from the table's own columns until the second pass.
LABEL_MARK = ":"
# The length of each row's recording. It is no column of the table.
AUDIO_S = "audio_s"
# Nanoseconds: enough to hide the error of subtracting floats, and too few to move a time.
_DECIMALS = 9
POOLED_WIDTH = max(columns.stop for columns in features.POOLED.values())


@dataclass(frozen=True, slots=True)
class Job:
    """What all chunks share. Speakers' labels lie under case-folded names. `key` stands for it all in fingerprints."""

    settings: Settings
    speaker_labels: Mapping[str, Labels]
    one_recording: bool
    key: str


@dataclass(frozen=True, slots=True)
class Source:
    """The chunk that a part came from: `count` recordings, from the one named `first`."""

    first: str
    count: int
    fingerprint: str


@dataclass(slots=True)
class Part:
    """Rows whose labels are still text, and whose acoustic values (`pooled`) are not yet relative to the speaker."""

    source: Source
    summary: Summary
    batch: pa.RecordBatch | None = None
    pooled: np.ndarray | None = None
    label_kinds: dict[str, set[str]] = field(default_factory=dict)
    languages: syllables.Languages = field(default_factory=Counter)


def extract_chunk(job: Job, recordings: list[Recording]) -> Part:
    with decoding(job.settings.encoding) as doubts:
        part = _extract(job, recordings)
    part.summary.problems += doubts
    return part


def _extract(job: Job, recordings: list[Recording]) -> Part:
    # Taken first, so that a file that changes while it is read is read again.
    source = Source(recordings[0].name, len(recordings), fingerprint(job.key, recordings))
    everything = done = [Rows(recording) for recording in recordings]
    # A step runs over the whole chunk before the next begins. The kernels would else evict its code from the CPU.
    for step in (
        partial(read_rows, settings=job.settings),
        partial(measure_rows, settings=job.settings),
        partial(name_rows, one_recording=job.one_recording),
    ):
        done = [rows for rows in done if _survives(step, rows)]
    try:
        return _part(source, everything, done, job)
    except Exception:
        # The columns are built for the whole chunk at once, so each recording is tried alone to find the one at fault.
        done = [rows for rows in done if _survives(lambda one: _part(source, [], [one], job), rows)]
        return _part(source, everything, done, job)


def _part(source: Source, everything: list[Rows], done: list[Rows], job: Job) -> Part:
    part = Part(source, Summary(problems=[problem for rows in everything for problem in _problems(rows)]))
    if done:
        _fill(part, done, job)
    return part


def _problems(rows: Rows) -> list[Problem]:
    """The user does not know the file that their audio was unpacked to."""
    recording = rows.recording
    if not (recording.unpacked and recording.audio):
        return rows.problems
    return [replace(one, message=one.message.replace(recording.audio, recording.path)) for one in rows.problems]


def _survives(step: Callable[[Rows], object], rows: Rows) -> bool:
    """Run a step. A recording that fails in it costs only itself."""
    recording = rows.recording
    try:
        step(rows)
        return True
    except RunError:
        raise
    except ProsodyError as error:
        named = any(path in str(error) for path in (recording.path, *recording.files()))
        message = str(error) if named else f"{recording.path}: {error}"
    except MemoryError:
        message = f"{recording.path} ran out of memory. Use fewer --jobs, or cut the recording into shorter ones."
    except Exception as error:
        message = f"{recording.path} could not be processed ({error!r}). If its files are sound, report this as a bug."
    rows.problems = [Problem("skipped", message, skipped=True)]
    return False


def _fill(part: Part, done: list[Rows], job: Job) -> None:
    spoken = [(rows, voice, one) for rows in done for voice in rows.voices for one in voice.utterances]
    utterances = [utterance for _, _, utterance in spoken]
    words = [word for utterance in utterances for word in utterance.words]
    sizes = np.array([len(utterance.words) for utterance in utterances])
    starts_s, ends_s, before_s, after_s = np.array(
        [(word.start_s, word.end_s, word.pause_before_s, word.pause_after_s) for word in words]
    ).T
    channels = np.repeat(
        np.array([-1 if voice.channel is None else voice.channel for _, voice, _ in spoken], np.int32), sizes
    )
    texts = [word.text for word in words]
    columns = {
        "recording": arrays.repeated([rows.recording.name for rows, _, _ in spoken], sizes),
        "speaker": arrays.repeated([utterance.speaker for utterance in utterances], sizes),
        "utterance": arrays.repeated([utterance.name for utterance in utterances], sizes),
        "position": arrays.numbers(
            (np.arange(len(words)) - np.repeat(np.cumsum(sizes) - sizes, sizes)).astype(np.int32)
        ),
        "word": arrays.repeated(texts),
        "punctuation": arrays.repeated([word.text and word.punctuation for word in words]),
        "start_s": arrays.numbers(starts_s.round(_DECIMALS)),
        "end_s": arrays.numbers(ends_s.round(_DECIMALS)),
        "duration_s": arrays.numbers((ends_s - starts_s).round(_DECIMALS)),
        "syllables": syllables.count(done, part.languages),
        "pause_before_s": arrays.numbers(before_s.round(_DECIMALS)),
        "pause_after_s": arrays.numbers(after_s.round(_DECIMALS)),
        "flags": arrays.string_lists([word.flags for word in words]),
        "text": arrays.repeated(list(map(_text, utterances)), sizes),
        "tree": arrays.repeated([utterance.tree for utterance in utterances], sizes),
        "tree_source": arrays.repeated([utterance.tree_source for utterance in utterances], sizes),
        "audio_path": arrays.repeated([rows.recording.lasting_audio for rows, _, _ in spoken], sizes),
        "channel": arrays.numbers(channels, channels >= 0),
        AUDIO_S: arrays.numbers(np.repeat([rows.audio_s for rows, _, _ in spoken], sizes)),
    }
    for name, column in _labels(spoken, sizes, job).items():
        columns[LABEL_MARK + name] = column
        part.label_kinds[name] = value_kinds(column.dictionary.to_pylist())
    part.batch = pa.RecordBatch.from_arrays(list(columns.values()), names=list(columns))
    if any(rows.recording.audio for rows in done):
        part.pooled = np.concatenate([_pooled(voice) for rows in done for voice in rows.voices])

    summary = part.summary
    summary.recordings, summary.audio_s = len(done), sum(rows.audio_s for rows in done)
    summary.utterances, summary.trees = len(utterances), sum(utterance.tree is not None for utterance in utterances)
    summary.segments = texts.count(None)
    summary.words = len(words) - summary.segments
    summary.speakers.update(utterance.speaker for utterance in utterances)
    summary.timing.update(rows.how for rows in done)
    summary.flags.update(flag for word in words for flag in word.flags)
    for rows, voice, _ in spoken if job.settings.tiers or job.settings.channels else ():
        summary.tiers.add(voice.track.chosen_as)
        summary.channel_speakers.add(option_name(rows.recording, voice.track, job.settings))
    for rows in done:
        if rows.guessed:
            summary.guessed.setdefault(rows.recording.guessed_from, set()).add(rows.recording.guessed_speaker)


def _text(utterance: Utterance) -> str | None:
    return utterance.text or "".join([word.written for word in utterance.words]).strip() or None


def _pooled(voice: Voice) -> np.ndarray:
    if voice.pooled is not None:
        return voice.pooled
    return np.full((sum(len(utterance.words) for utterance in voice.utterances), POOLED_WIDTH), np.nan, np.float32)


def _labels(spoken: list[tuple[Rows, Voice, Utterance]], sizes: np.ndarray, job: Job) -> dict[str, pa.DictionaryArray]:
    """Labels of a word come from its track, and the others from its utterance or its speaker."""
    given = [job.speaker_labels.get(utterance.speaker.casefold(), {}) | utterance.labels for _, _, utterance in spoken]
    names = dict.fromkeys(
        name for (_, voice, _), own in zip(spoken, given, strict=True) for name in (*voice.track.columns, *own)
    )
    columns = {}
    for name in names:
        if all(name not in voice.track.columns for _, voice, _ in spoken):
            columns[name] = arrays.repeated([own.get(name) for own in given], sizes)
            continue
        values: list[str | None] = []
        for (_, voice, utterance), own in zip(spoken, given, strict=True):
            cells = voice.track.columns.get(name)
            if cells is None or own.get(name) is not None:
                values += [own.get(name)] * len(utterance.words)
            else:
                values += [None if "not_in_alignment" in word.flags else cells[word.token] for word in utterance.words]
        columns[name] = arrays.repeated(values)
    return columns
