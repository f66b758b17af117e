"""The whole extraction: find the recordings, turn chunks of them into parts, then finish the parts as one table."""

import gc
import io
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from prosodykit import features, table
from prosodykit.corpus.discovery import Corpus, find_recordings, list_files
from prosodykit.corpus.problems import counted, listed
from prosodykit.errors import ProsodyError, UsageError, import_extra
from prosodykit.extraction.finishing import Parts
from prosodykit.extraction.output import check_not_input, write_problems, write_table
from prosodykit.extraction.parts import Job
from prosodykit.extraction.settings import Settings
from prosodykit.extraction.summary import Summary
from prosodykit.extraction.timing import NOT_ENGLISH
from prosodykit.extraction.workers import run_chunks
from prosodykit.files import check_writable
from prosodykit.progress import SILENT, Progress

_Path = str | os.PathLike[str]
_REFERENCE_MODULES = {"praat": "parselmouth", "world": "pyworld"}


class ExtractionWarning(UserWarning):
    """A recording was skipped, or some input was not used."""


def extract(
    corpus: _Path,
    *,
    labels: _Path | None = None,
    speaker: str | None = None,
    pitch: str = "native",
    tier: str | int | Sequence[str | int] = (),
    label_tier: str | Sequence[str] = (),
    channel: int | Mapping[str, int] | None = None,
    align_model: str | None = None,
    transcribe: str | None = None,
    save_textgrids: _Path | None = None,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> pa.Table:
    """The word table of `corpus`, a folder or one file. The options are those of `prosodykit extract`.

    Each kind of problem raises one `ExtractionWarning`. If no recording can be used, it raises `ProsodyError`.
    """
    if not isinstance(labels, str | os.PathLike | None):
        raise UsageError(f"labels is a {type(labels).__name__}. Save it as CSV or Parquet, and give that file's path.")
    settings = Settings(
        labels=None if labels is None else Path(labels).expanduser(),
        speaker=speaker,
        pitch=pitch,
        tiers=(str(tier),) if isinstance(tier, str | int) else tuple(map(str, tier)),
        label_tiers=(label_tier,) if isinstance(label_tier, str) else tuple(label_tier),
        channels={} if channel is None else {**channel} if isinstance(channel, Mapping) else {None: channel},  # type: ignore[dict-item]
        align_model=align_model,
        transcribe=transcribe,
        save_textgrids=None if save_textgrids is None else Path(save_textgrids).expanduser(),
    )
    parts = Parts(io.BytesIO())
    summary = _first_pass(Path(corpus).expanduser(), None, settings, parts, jobs, progress)
    for kind, problems in summary.by_kind().items():
        # Every skipped recording is named, since nothing in the table shows that it is missing.
        shown = problems if problems[0].skipped else problems[:3]
        more = [f"... and {len(problems) - len(shown):,} more."] if len(shown) < len(problems) else []
        lines = [f"{kind} ({len(problems):,}):", *(problem.message for problem in shown), *more]
        warnings.warn("\n".join(lines), ExtractionWarning, stacklevel=2)
    schema = parts.schema(settings.recorded())
    return pa.Table.from_batches(parts.batches(schema), schema)


def extract_to_file(
    corpus: Path, out: Path, settings: Settings, *, jobs: int | None = None, progress: Progress = SILENT
) -> Summary:
    """Write the word table to `out`, a part at a time, and any problems to `NAME.problems.txt` beside it."""
    check_writable(out)
    try:
        # The file has no name, so it goes away even if the process is killed.
        with tempfile.TemporaryFile(dir=out.parent, prefix=".") as store:
            parts = Parts(store)
            summary = _first_pass(corpus, out, settings, parts, jobs, progress)
            progress.start("Writing the table")
            schema = parts.schema(settings.recorded())
            write_table(out, schema, parts.batches(schema))
    except OSError as error:
        raise ProsodyError(f"{out} cannot be written: {error.strerror}. Check the folder's free space.") from error
    summary.labels = schema.names[len(table.SCHEMA) :]
    summary.problems_file = write_problems(out, summary)
    return summary


def _first_pass(
    corpus: Path, out: Path | None, settings: Settings, parts: Parts, jobs: int | None, progress: Progress
) -> Summary:
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    with _rare_collections():
        progress.start("Finding recordings")
        found = _find(Path(os.path.normpath(corpus.absolute())), out, settings)
        _prepare(found, settings, progress)
        summary = Summary(problems=found.problems)
        progress.start("Extracting", len(found.recordings))
        job = Job(settings, found.speaker_labels, len(found.recordings) == 1)
        with closing(run_chunks(job, found.recordings, jobs)) as results:
            for count, part in results:
                parts.add(part)
                summary.add(part.summary)
                progress.advance(count)
    if not summary.recordings:
        messages = [problem.message for problem in summary.skipped]
        if len(messages) > 1:
            messages = [f"None of the {counted(len(found.recordings), 'recording')} could be used.", *messages[:5]]
        raise ProsodyError("\n".join(messages))
    _merge_not_english(summary)
    _check_names(summary, found, settings, parts)
    return summary


def _find(corpus: Path, out: Path | None, settings: Settings) -> Corpus:
    if settings.labels and not settings.labels.is_file():
        raise ProsodyError(f"{settings.labels} is not a file. Give --labels a CSV, TSV, xlsx, JSON or Parquet file.")
    files, problems = list_files(corpus)
    if out:
        check_not_input(out, files, settings.labels)
    found = find_recordings(corpus, files, labels=settings.labels, speaker=settings.speaker)
    found.problems += problems
    return found


def _prepare(found: Corpus, settings: Settings, progress: Progress) -> None:
    """Do once, before any worker starts, what would otherwise be repeated or fail for every recording."""
    if not any(recording.audio for recording in found.recordings):
        return
    if settings.save_textgrids:
        try:
            settings.save_textgrids.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ProsodyError(
                f"{settings.save_textgrids} cannot be made: {error.strerror}. Name another folder."
            ) from error
        check_writable(settings.save_textgrids / "any.TextGrid")
    if settings.pitch in _REFERENCE_MODULES:
        with warnings.catch_warnings(action="ignore"):
            import_extra(_REFERENCE_MODULES[settings.pitch], "reference")
    if not features.is_compiled():
        progress.say("Compiling the audio kernels for this machine. Only the first run waits for this.")
        progress.start("Compiling")
    features.prepare()


def _merge_not_english(summary: Summary) -> None:
    paths = [problem.message for problem in summary.problems if problem.kind == NOT_ENGLISH]
    summary.problems = [problem for problem in summary.problems if problem.kind != NOT_ENGLISH] + listed(
        NOT_ENGLISH,
        paths,
        "Recordings whose transcript is not English",
        "They were cut into syllable-like segments, not aligned, and their text is kept. "
        "To get words, name a wav2vec2 CTC model for the language with --align-model.",
    )


def _check_names(summary: Summary, found: Corpus, settings: Settings, parts: Parts) -> None:
    """Report the speakers and tiers that an option or a table of labels names, and the corpus lacks."""
    for names, what in (
        (
            [name for name in found.speaker_labels if name not in summary.speakers],
            "Labelled speakers that no recording has",
        ),
        (
            sorted(summary.speakers.difference(found.speaker_labels)) if found.speaker_labels else [],
            "Speakers with no labels",
        ),
        (
            [name for name in settings.channels if name and name not in summary.channel_speakers],
            "Speakers in --channel that no recording has",
        ),
        ([name for name in settings.tiers if name not in summary.tiers], "Tiers in --tier that gave no words"),
        (
            [name for name in settings.label_tiers if name not in parts.label_names],
            "Tiers in --label-tier that no file has",
        ),
    ):
        summary.problems += listed("unmatched names", names, what, "Check their spelling.")


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Words are many small objects with no cycles, and searching them for garbage is a large share of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
