"""Where a run writes. Before the work starts, no output may be set to replace an input or another output."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from itertools import chain
from pathlib import Path

from prosodykit.corpus.finding.earlier_outputs import EXPORT_MARK, is_output
from prosodykit.corpus.finding.inputs import Inputs
from prosodykit.corpus.finding.scan import split_name
from prosodykit.corpus.output_files import file_for
from prosodykit.corpus.recording import Recording
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.extraction.options import ExtractOptions
from prosodykit.extraction.write.frames import frames_path
from prosodykit.extraction.write.tables import delimiter_of
from prosodykit.files import check_writable, hidden_beside, make_folder, unwritable

_OTHER_FORMATS = (".arrow", ".bz2", ".feather", ".gz", ".rda", ".rdata", ".rds", ".xz", ".zip", ".zst")


def check_format(out: Path) -> None:
    """Refuse a table whose name promises another format."""
    is_other = split_name(out.name)[1] not in ("", ".parquet") or out.suffix.lower() in _OTHER_FORMATS
    if is_other and not delimiter_of(out):
        raise UsageError(
            f"The table cannot be written as {out.suffix}. End its name in .parquet, .csv, .tsv or .csv.gz."
        )


def check_not_inputs(inputs: Inputs, options: ExtractOptions, recordings: list[Recording]) -> None:
    """Refuse a table that would replace an input, and a link in a folder of outputs that leads to one."""
    outputs = [options.out_file] if options.out_file else []
    for folder, suffix in ((options.frames_folder, ".parquet"), (options.feature_folder, ".TextGrid")):
        if folder and (folder / EXPORT_MARK).exists():
            paths = [folder / EXPORT_MARK, *(file_for(folder, one.name, suffix) for one in recordings)]
            inside = _real(folder)
            outputs += [path for path in paths if not _real(path).is_relative_to(inside)]
    # By identity, since a file system may ignore case, and a link has another name.
    written: dict[object, Path] = {identity: path for path in outputs if (identity := _identity(path))}
    read: list[str | Path] = [*inputs.chosen, *([options.labels_file] if options.labels_file else [])]
    # An earlier run's table may lie in the corpus.
    if foreign := {identity for identity, path in written.items() if not is_output(str(path))}:
        others = chain((file.path for file in inputs.files), *(one.files() for one in recordings))
        read += [path for path in others if _identity(path) in foreign]
    for path in filter(None, map(written.get, map(_identity, read if written else ()))):
        raise ProsodyError(f"{path} is one of the inputs, and would be overwritten. Give the output another name.")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """None for a file that is missing or empty."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return (status.st_dev, status.st_ino) if status.st_size else None
    return None


def claim_folders(inputs: Inputs, options: ExtractOptions, recordings: list[Recording]) -> None:
    """Make the folders for frames and features, and mark them so that no run takes what they hold for a corpus."""
    if options.frames_folder and not any(recording.audio for recording in recordings):
        raise ProsodyError("The corpus has no audio, so it has no frames. Add the audio, or leave --frames out.")
    if out := options.out_file:
        _check_apart(_real(out.parent) / out.name, options, recordings)
    # An outer folder comes first, while it is still empty.
    for folder in sorted(filter(None, (options.feature_folder, options.frames_folder)), key=_real):
        if inputs.files and _real(inputs.root).is_relative_to(_real(folder)):
            raise ProsodyError(f"{folder} holds the corpus, which could be overwritten. Name a new or empty folder.")
        make_folder(folder)
        mark = folder / EXPORT_MARK
        check_writable(mark)
        if not mark.exists():
            if any(not path.name.startswith(".") for path in folder.iterdir()):
                raise ProsodyError(f"{folder} already holds other files. Name a new or empty folder.")
            mark.touch()


def unpacking_folder(out: Path | None, cleaning: ExitStack) -> Callable[[], Path]:
    """A private folder for audio that came inside a table. It is made when first asked for, and `cleaning` deletes it.

    Beside `out`, a cluster's workers can reach it, and the next run deletes what a killed one left.
    """
    beside = hidden_beside(out, "audio") if out else None
    if beside:
        shutil.rmtree(beside, ignore_errors=True)

    @cache
    def folder() -> Path:
        try:
            if beside:
                beside.mkdir(0o700)
            path = beside or Path(tempfile.mkdtemp(prefix="prosodykit-"))
        except OSError as error:
            raise unwritable(beside or Path(tempfile.gettempdir()), error) from error
        cleaning.callback(shutil.rmtree, path, ignore_errors=True)
        return path

    return folder


def _real(path: Path) -> Path:
    # Path.resolve raises an error on a loop of links.
    return Path(os.path.realpath(path))


def _check_apart(out: Path, options: ExtractOptions, recordings: list[Recording]) -> None:
    if any(_real(folder).is_relative_to(out) for folder in options.folders()):
        raise UsageError(f"{out} is named both as the table and as a folder. Give the table another name.")
    if options.frames_folder and out.is_relative_to(frames := _real(options.frames_folder)):
        for recording in recordings:
            if str(frames_path(frames, recording)).lower() == str(out).lower():
                raise UsageError(f"{out} is where the frames of {recording.path} go. Give the table another name.")
