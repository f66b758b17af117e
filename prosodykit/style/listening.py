"""The utterances nearest each cluster's centre, as sound files to listen to."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from prosodykit.errors import ProsodyError
from prosodykit.files import atomic, check_writable, make_folder
from prosodykit.reading.clips import OVERHANG_S
from prosodykit.reading.words import TableSource, number
from prosodykit.results.style import StyleResult

_MARGIN_S = 0.1
_NAME_LETTERS = 40


def check_listenable(table: Path, folder: Path) -> None:
    """Fail now, before any long work, if the examples could not be saved at the end."""
    _check_unused(folder)
    paths = number(TableSource.open(table).read(["audio_path"]).first("audio_path"))[1]
    if not any(Path(path).is_file() for path in paths):
        raise ProsodyError(f"{table} has no audio to listen to. If the corpus has moved, extract it again.")
    make_folder(folder)
    check_writable(folder / "cluster.wav")


def _check_unused(folder: Path) -> None:
    """Clusters are numbered afresh in each run, so an earlier run's files would pass for this one's."""
    if folder.exists() and (not folder.is_dir() or any(folder.rglob("cluster-*.wav"))):
        raise ProsodyError(f"{folder} is in use, as a file or for earlier examples. Name another folder.")


def save_examples(result: StyleResult, folder: str | Path) -> list[Path]:
    """Write `SPEAKER/SPEECH/cluster-NN-RANK-UTTERANCE.wav` into `folder`, and return the paths."""
    import soundfile

    from prosodykit.corpus.audio import read_audio

    _check_unused(Path(folder))
    speakers = _folder_names(partition.speaker for partition in result.partitions)
    spaces = _folder_names(partition.speech for partition in result.partitions)
    paths, cut_short = [], 0
    for partition in result.partitions:
        home = Path(folder, speakers[partition.speaker], spaces[partition.speech])
        for cluster in partition.clusters:
            for rank, example in enumerate(cluster.nearest):
                if not example.audio_path:
                    continue
                start_s, end_s = max(example.start_s - _MARGIN_S, 0.0), example.end_s + _MARGIN_S
                samples, rate = read_audio(example.audio_path, channel=example.channel, start_s=start_s, end_s=end_s)
                if start_s + len(samples) / rate < example.end_s - OVERHANG_S:
                    cut_short += 1
                    continue
                make_folder(home)
                paths.append(home / f"cluster-{cluster.number:02}-{rank}-{_plain(example.utterance)}.wav")
                with atomic(paths[-1]) as draft:
                    soundfile.write(draft, samples.clip(-1, 1), rate, format="WAV")
    if cut_short:
        warnings.warn(f"Left out {cut_short:,} examples whose audio file ends before they do.", stacklevel=2)
    if not paths:
        raise ProsodyError("There is nothing to listen to: the result has no clusters of utterances with audio.")
    return paths


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[-_NAME_LETTERS:]


def _folder_names(names: Iterable[str]) -> dict[str, str]:
    """Numbered if two would otherwise meet, on a file system that ignores case too."""
    plain = {name: _plain(name) for name in names}
    if len({name.casefold() for name in plain.values()}) == len(plain):
        return plain
    return {name: f"{number}-{text}" for number, (name, text) in enumerate(plain.items(), 1)}
