"""The whole extraction: find the recordings, turn chunks of them into parts, then finish the parts as one table."""

import gc
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from prosodykit import features, table
from prosodykit.corpus.finding.discovery import Corpus, find_recordings
from prosodykit.corpus.finding.inputs import list_inputs
from prosodykit.corpus.formats.decoding import NOT_UNICODE, decoding
from prosodykit.corpus.formats.tables.audio_tables import Store, is_table, store_in, table_sheet
from prosodykit.corpus.problems import Problem, counted, listed, some, spelling_hint
from prosodykit.errors import ProsodyError, import_extra
from prosodykit.extraction.options import DEFAULT_FEATURE_TIERS, Plan, Settings
from prosodykit.extraction.recording.alignment import NOT_ENGLISH
from prosodykit.extraction.run.first_pass import Job
from prosodykit.extraction.run.journal import Journal, open_journal
from prosodykit.extraction.run.processes import RARE_COLLECTIONS
from prosodykit.extraction.run.resuming import resume, run_key
from prosodykit.extraction.run.workers import run_chunks
from prosodykit.extraction.summary import Summary
from prosodykit.extraction.write.destinations import check_format, check_not_inputs, claim_folders, unpacking_folder
from prosodykit.extraction.write.second_pass import Parts
from prosodykit.extraction.write.tables import problems_path, write_output
from prosodykit.extraction.write.textgrids import write_feature_grids
from prosodykit.files import check_writable, make_folder, remove_drafts
from prosodykit.progress import SILENT, Progress

_Path = str | os.PathLike[str]
_REFERENCE_MODULES = {"praat": "parselmouth", "world": "pyworld"}


class ExtractionWarning(UserWarning):
    """A recording was skipped, or some input was not used."""


@dataclass(frozen=True, slots=True)
class _Given:
    """The inputs as `extract` takes them. They may be large, so they are no part of the settings that workers get."""

    corpus: Any
    sample_rate: float | None = None
    label_frame: Any = None


def extract(
    corpus: Any,
    out: _Path | None = None,
    *,
    sample_rate: float | None = None,
    labels: Any = None,
    speaker: str | None = None,
    pitch: str = "native",
    tier: str | int | Sequence[str | int] = (),
    label_tier: str | Sequence[str] = (),
    channel: int | Mapping[str, int] | None = None,
    align_model: str | None = None,
    transcribe: str | None = None,
    save_textgrids: _Path | None = None,
    feature_textgrids: _Path | None = None,
    feature_tier: str | Sequence[str] = (),
    frames: _Path | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    strict: bool = False,
    progress: Progress = SILENT,
) -> pa.Table:
    """The word table of `corpus`. The options are those of `prosodykit extract`.

    `corpus` is a folder, a file or a list of them; `(samples, rate)`, or arrays with `sample_rate`; or a Hugging Face
    `Dataset` or a data frame with a column of audio. Audio that has no file has a null `audio_path`.
    `labels` is a file or a data frame.

    With `out` the table is also written there, and a call that was cut off resumes when it is made again.
    Each kind of problem raises one `ExtractionWarning`. If no recording can be used, it raises `ProsodyError`.
    """
    in_file = isinstance(labels, str | os.PathLike)
    given = _Given(corpus, sample_rate, None if in_file else labels)
    settings = Settings(
        labels=_path(labels) if in_file else None,
        speaker=speaker,
        pitch=pitch,
        tiers=_names(tier),
        label_tiers=_names(label_tier),
        channels={} if channel is None else {**channel} if isinstance(channel, Mapping) else {None: channel},  # type: ignore[dict-item]
        align_model=align_model,
        transcribe=transcribe,
        save_textgrids=_path(save_textgrids),
        feature_textgrids=_path(feature_textgrids),
        feature_tiers=_names(feature_tier),
        frames=_path(frames),
        encoding=encoding,
    )
    plan = Plan(jobs, scheduler, strict)
    with _extraction(given, _path(out), settings, plan, progress) as (parts, summary):
        schema = parts.schema(settings.recorded())
        words = pa.Table.from_batches(parts.batches(schema), schema)
    for kind, problems in summary.by_kind().items():
        # Every skipped recording is named, since nothing in the table shows that it is missing.
        shown = problems if problems[0].skipped else problems[:3]
        more = [f"... and {len(problems) - len(shown):,} more."] if len(shown) < len(problems) else []
        lines = [f"{kind} ({len(problems):,}):", *(problem.message for problem in shown), *more]
        warnings.warn("\n".join(lines), ExtractionWarning, stacklevel=2)
    # No one expects a path for a bare array.
    if summary.unpacked and (is_table(corpus) or isinstance(corpus, str | os.PathLike)):
        warnings.warn(summary.unpacked_note, ExtractionWarning, stacklevel=2)
    return words


def _path(given: _Path | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _names(given: str | int | Sequence[str | int]) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


def extract_to_file(
    corpus: Path,
    out: Path,
    settings: Settings,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    strict: bool = False,
    progress: Progress = SILENT,
) -> Summary:
    """Write the word table to `out`, a part at a time, and any problems to `NAME.problems.txt` beside it."""
    with _extraction(_Given(corpus), out, settings, Plan(jobs, scheduler, strict), progress) as (_, summary):
        return summary


@contextmanager
def _extraction(
    given: _Given, out: Path | None, settings: Settings, plan: Plan, progress: Progress
) -> Iterator[tuple[Parts, Summary]]:
    """Extract, and write all that is asked for. The parts can be read until the block ends."""
    if out:
        check_writable(out)
    with open_journal(out, progress) as journal, decoding(settings.encoding) as doubts:
        if out and journal.interrupted:
            for path in (out, problems_path(out), *settings.folders()):
                remove_drafts(path)
        with _rare_collections(), unpacking_folder(out) as folder:
            progress.start("Finding recordings")
            found = _find(given, out, settings, store_in(folder))
            found.problems += doubts
            parts, summary = _first_pass(found, journal, settings, plan, progress)
        schema = parts.schema(settings.recorded())
        summary.labels = schema.names[len(table.SCHEMA) :]
        if settings.feature_textgrids:
            progress.start("Writing TextGrids")
            names = settings.feature_tiers or DEFAULT_FEATURE_TIERS
            summary.problems += write_feature_grids(settings.feature_textgrids, names, found.recordings, parts)
        # A large corpus's list of recordings makes room for the second pass.
        del found
        if out:
            progress.start("Writing the table")
            write_output(out, schema, parts.batches(schema), summary)
        yield parts, summary


def _find(given: _Given, out: Path | None, settings: Settings, store: Store) -> Corpus:
    if settings.labels and not os.path.isfile(settings.labels):  # noqa: PTH113
        raise ProsodyError(f"{settings.labels} is not a file. Give --labels a CSV, TSV, xlsx, JSON or Parquet file.")
    labels = settings.labels if given.label_frame is None else table_sheet(given.label_frame)
    inputs = list_inputs(given.corpus, given.sample_rate, store)
    if out:
        check_not_inputs(out, inputs, settings, [])
        check_format(out)
    found = find_recordings(inputs, store, labels=labels, speaker=settings.speaker, out=out)
    check_not_inputs(out, inputs, settings, found.recordings)
    claim_folders(inputs, out, settings, found.recordings)
    return found


def _first_pass(
    found: Corpus, journal: Journal, settings: Settings, plan: Plan, progress: Progress
) -> tuple[Parts, Summary]:
    recordings = found.recordings
    _stop_if_strict(plan, found.problems)
    _prepare(found, settings, plan, progress)
    labelled = {name.casefold(): labels for name, labels in found.speaker_labels.items()}
    job = Job(settings, labelled, len(recordings) == 1, run_key(settings, found))
    parts = Parts(journal)
    spans = resume(journal, job, recordings, parts, progress)
    progress.start("Extracting", sum(map(len, spans)))
    with closing(run_chunks(job, recordings, spans, plan, progress)) as results:
        for chunk, part in results:
            _stop_if_strict(plan, part.summary.problems)
            parts.add(chunk.start, journal.append(part), part)
            progress.advance(len(chunk))
    summary = parts.summary(found.problems)
    summary.unpacked = sum(recording.unpacked for recording in recordings)
    if not summary.recordings:
        messages = [problem.message for problem in summary.skipped]
        if len(messages) > 1:
            messages = [f"None of the {counted(len(recordings), 'recording')} could be used.", *messages[:5]]
        raise ProsodyError("\n".join(messages))
    _merge_repeats(summary, settings)
    _check_names(summary, found, settings, parts)
    return parts, summary


def _stop_if_strict(plan: Plan, problems: list[Problem]) -> None:
    if plan.strict and (lost := next((problem for problem in problems if problem.skipped), None)):
        raise ProsodyError(f"{lost.message}\nNo table was made. Without --strict, the rest would have been extracted.")


def _prepare(found: Corpus, settings: Settings, plan: Plan, progress: Progress) -> None:
    """Do once, before any worker starts, what would otherwise be repeated or fail for every recording."""
    if not any(recording.audio for recording in found.recordings):
        return
    if settings.save_textgrids:
        make_folder(settings.save_textgrids)
        check_writable(settings.save_textgrids / "any.TextGrid")
    if settings.pitch in _REFERENCE_MODULES:
        with warnings.catch_warnings(action="ignore"):
            import_extra(_REFERENCE_MODULES[settings.pitch], "reference")
    # A cluster's workers may have other processors, and compile for their own.
    if plan.scheduler is None:
        if not features.is_compiled():
            progress.say("Compiling the audio kernels for this machine. Only the first run waits for this.")
            progress.start("Compiling")
        features.prepare()


def _merge_repeats(summary: Summary, settings: Settings) -> None:
    """Make one problem of each kind whose problems only name a file."""

    def merge(kind: str, what: str, remedy: str, most: int = 3) -> None:
        paths = list(dict.fromkeys(problem.message for problem in summary.problems if problem.kind == kind))
        others = [problem for problem in summary.problems if problem.kind != kind]
        summary.problems = others + listed(kind, paths, what, remedy, most)

    merge(
        NOT_ENGLISH,
        "Recordings whose transcript is not English",
        "They were cut into syllable-like segments, not aligned, and their text is kept. "
        "To get words, name a wav2vec2 CTC model for the language with --align-model.",
    )
    merge(
        NOT_UNICODE,
        f"Files that do not seem to be {settings.encoding}, and were read as UTF-8 or lost letters to U+FFFD"
        if settings.encoding
        else "Files with bytes that are not Unicode, for which Windows-1252 was assumed",
        "If their letters look wrong, name the right one with --encoding (cp1251, gbk), or save them as UTF-8.",
        most=10,
    )


def _check_names(summary: Summary, found: Corpus, settings: Settings, parts: Parts) -> None:
    """Report the speakers and tiers that an option or a table of labels names, and the corpus lacks."""
    speakers, labelled = sorted(summary.speakers), {name.casefold() for name in found.speaker_labels}
    folded = {name.casefold() for name in speakers}
    absent = [name for name in found.speaker_labels if name.casefold() not in folded]
    unlabelled = [name for name in speakers if labelled and name.casefold() not in labelled]
    unheard = [name for name in settings.channels if name and name not in summary.channel_speakers]
    known = f"The corpus's speakers are {some(speakers)}. --speaker finds others in the files' names."
    as_typed = "Give each as the files name it."
    for names, what, remedy in (
        (absent, "Labelled speakers that no recording has", spelling_hint(absent, unlabelled, known)),
        (unlabelled, "Speakers with no labels", "Their labels are null."),
        (unheard, "Speakers in --channel that no recording has", spelling_hint(unheard, speakers, known)),
        (
            [name for name in settings.tiers if name not in summary.tiers],
            "Tiers in --tier that gave no words",
            as_typed,
        ),
        (
            [name for name in settings.label_tiers if name not in parts.label_names],
            "Tiers in --label-tier that no file has",
            as_typed,
        ),
    ):
        summary.problems += listed("unmatched names", names, what, remedy)


@contextmanager
def _rare_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*RARE_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
