"""Features written back as TextGrid tiers, one file a recording."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from prosodykit.corpus.finding.earlier_outputs import EXPORT_MARK, written_digests
from prosodykit.corpus.formats.decoding import content_digest
from prosodykit.corpus.formats.tiered.textgrid import read_textgrid
from prosodykit.corpus.output_files import NOT_SAVED, file_for, textgrid_bytes, write_file
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.token_tracks import Tier, grouped
from prosodykit.errors import ProsodyError
from prosodykit.extraction.write.second_pass import TableParts
from prosodykit.files import unwritable

_DECIMALS = 3


def write_feature_grids(
    folder: Path, names: tuple[str, ...], recordings: list[Recording], parts: TableParts
) -> list[Problem]:
    """A TextGrid for each recording: its own TextGrid's tiers, then one for each of the columns `names`.

    A file that is not as a run left it stays.
    """
    mark = folder / EXPORT_MARK
    # The table spells out the bytes of a name that are not text.
    sources = {one.name.encode(errors="backslashreplace").decode(): one.sources for one in recordings}
    kept = []
    try:
        ours = written_digests(mark)
        with mark.open("ab", buffering=0) as ledger:
            for columns, audio_s in parts.recordings(("recording", "speaker", "start_s", "end_s", *names)):
                name = columns["recording"][0]
                content = textgrid_bytes([*_own_tiers(sources.get(name, ())), *_tiers(columns, names)], audio_s)
                path = file_for(folder, name, ".TextGrid")
                if path.exists() and content_digest(path.read_bytes()) not in ours:
                    kept.append(str(path))
                    continue
                if (digest := content_digest(content)) not in ours:
                    ledger.write(b"\n" + digest)
                with write_file(path) as file:
                    file.write(content)
    except OSError as error:
        raise unwritable(Path(error.filename or folder), error) from error
    what = "TextGrids that were edited or made by someone else, and were kept as they are"
    return listed(NOT_SAVED, kept, what, "Delete or move them to get new ones.")


def _own_tiers(sources: tuple[tuple[str, str], ...]) -> list[Tier]:
    for path, suffix in sources:
        if suffix == ".textgrid":
            with suppress(ProsodyError):  # the first pass has reported it
                return list(read_textgrid(path))
    return []


def _tiers(columns: dict[str, list], names: tuple[str, ...]) -> Iterator[Tier]:
    by_speaker = grouped((speaker, row) for row, speaker in enumerate(columns["speaker"]))
    for speaker, rows in by_speaker.items():
        starts_s, ends_s = (np.array([columns[edge][row] for row in rows], float) for edge in ("start_s", "end_s"))
        for name in names:
            labels = [_label(columns[name][row]) for row in rows]
            yield Tier(f"{speaker} - {name}" if len(by_speaker) > 1 else name, starts_s, ends_s, labels)


def _label(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(_label(one) or "--undefined--" for one in value)
    return "" if value is None else str(round(value, _DECIMALS) + 0.0 if isinstance(value, float) else value)
