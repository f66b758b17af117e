"""The same turns in each format that covers many recordings, and a sample of each to damage. The audio is `a.wav`."""

import gzip
import io
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from benchmarks.fuzz_samples import TEXT, WORDS, Sample, lines
from benchmarks.fuzz_writers import NAMES, Turns

Files = dict[str, str]


def _phrases(turns: Turns) -> list[tuple[str, str, float, float, str]]:
    """Each turn's id, speaker, start, end and text, with a little room at its edges."""
    return [
        (f"u{n}", NAMES[who], max(words[0][1] - 0.1, 0), words[-1][2] + 0.1, " ".join(word[0] for word in words))
        for n, (who, words) in enumerate(turns)
    ]


def json_lines(records: list[dict]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _kaldi(turns: Turns) -> Files:
    phrases = _phrases(turns)
    return {
        "segments": "".join(f"{name} talk {start_s:.2f} {end_s:.2f}\n" for name, _, start_s, end_s, _ in phrases),
        "wav.scp": "talk sox a.wav -r 16000 -t wav - |\n",
        "text": "".join(f"{name} {text}\n" for name, *_, text in phrases),
        "utt2spk": "".join(f"{name} {speaker}\n" for name, speaker, *_ in phrases),
    }


def _nemo(turns: Turns) -> Files:
    records = [
        {"audio_filepath": "a.wav", "offset": start_s, "duration": end_s - start_s, "text": text, "speaker": speaker}
        for _, speaker, start_s, end_s, text in _phrases(turns)
    ]
    return {"manifest.json": json_lines(records)}


_RECORDING = {
    "id": "talk",
    "sources": [{"type": "file", "channels": [0], "source": "a.wav"}],
    "sampling_rate": 16000,
    "duration": 600,
}


def _supervisions(turns: Turns, aligned: bool = False) -> list[dict]:
    return [
        {"id": name, "recording_id": "talk", "start": start_s, "duration": end_s - start_s, "channel": 0}
        | {"text": text, "speaker": speaker}
        | ({"alignment": {"word": [[w.strip(".,?"), a, b - a, None] for w, a, b in words]}} if aligned else {})
        for (name, speaker, start_s, end_s, text), (_, words) in zip(_phrases(turns), turns, strict=True)
    ]


def _lhotse(turns: Turns, aligned: bool = False) -> Files:
    supervisions = json_lines(_supervisions(turns, aligned))
    return {"supervisions.jsonl": supervisions, "recordings.jsonl": json_lines([_RECORDING])}


def _cuts(turns: Turns, aligned: bool = False) -> Files:
    cuts = [
        {"id": one["id"], "start": one["start"], "duration": one["duration"], "channel": 0}
        | {"supervisions": [one | {"start": 0}], "recording": _RECORDING, "type": "MonoCut"}
        for one in _supervisions(turns, aligned)
    ]
    return {"cuts.jsonl": json_lines(cuts)}


# Each gives its files by name. The first is the one that holds the times.
PHRASE_WRITERS: dict[str, Callable[[Turns], Files]] = {
    "kaldi": _kaldi,
    "nemo": _nemo,
    "lhotse-supervisions": _lhotse,
    "lhotse-cuts": _cuts,
}
WORD_WRITERS: dict[str, Callable[[Turns], Files]] = {
    "lhotse-aligned": lambda turns: _lhotse(turns, aligned=True),
    "lhotse-aligned-cuts": lambda turns: _cuts(turns, aligned=True),
}


def _buzz() -> bytes:
    times_s = np.arange(24_000) / 16_000
    samples = 0.1 * sum(np.sin(2 * np.pi * 160 * n * times_s) / n for n in range(1, 9)) * (times_s % 0.5 < 0.3)
    soundfile.write(file := io.BytesIO(), samples, 16_000, format="WAV")
    return file.getvalue()


def _with_audio(path: Path) -> None:
    (path.parent / "a.wav").write_bytes(_buzz())
    Sample(path.name, "").read(path)


def _sample(files: Files, name: str = "") -> Sample:
    name = name or next(iter(files))
    return Sample(name, files[name], {other: text for other, text in files.items() if other != name}, read=_with_audio)


def _shard() -> bytes:
    note = json.dumps({"info": {"features": {"mood": {"names": ["sad", "glad"], "_type": "ClassLabel"}}}})
    rows = pa.Table.from_pylist([{"audio": {"bytes": _buzz(), "path": "a.wav"}, "mood": 1}])
    pq.write_table(rows.replace_schema_metadata({"huggingface": note}), file := io.BytesIO(), compression="gzip")
    return file.getvalue()


_TURNS: Turns = [(0, WORDS[:3]), (1, WORDS[3:])]
_TREEBANK = "".join(
    f"# sent_id = {name}\n# sound_url = https://example.org/{name}.mp3\n# text = {TEXT}\n"
    + lines("{n}\t{word}\t_\tX\t_\t_\t{m}\tdep\t_\tAlignBegin={start}|AlignEnd={end}", 1000)
    + "\n"
    for name in "ab"
)
SAMPLES = {
    **{name: _sample(render(_TURNS)) for name, render in (PHRASE_WRITERS | WORD_WRITERS).items()},
    **{f"kaldi-{name}": _sample(_kaldi(_TURNS), name) for name in ("wav.scp", "text", "utt2spk")},
    "lhotse-recordings": _sample(_lhotse(_TURNS, aligned=True), "recordings.jsonl"),
    "lhotse-gzip": Sample(
        "cuts.jsonl.gz", gzip.compress(_cuts(_TURNS)["cuts.jsonl"].encode(), mtime=0), read=_with_audio
    ),
    "treebank": Sample("ud.conllu", _TREEBANK),
    "audio-shard": Sample("train.parquet", _shard()),
}
