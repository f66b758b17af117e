"""Writing the synthetic corpus: audio, TextGrids, transcripts, trees, labels and the truth."""

import json
import wave
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import textgrid

from prosodykit.errors import ProsodyError, UsageError
from prosodykit.example.folder import clear_folder, new_file
from prosodykit.example.synthesis import SAMPLE_RATE, synthesise
from prosodykit.example.truth import true_information
from prosodykit.example.utterances import FRAME_S, SyntheticUtterance, draw_utterance
from prosodykit.progress import SILENT, Progress

MAX_UTTERANCES = 100_000

_README = """# A synthetic corpus

`prosodykit example` made every file here. Nobody spoke these sentences: a small grammar wrote them, and a formant
synthesiser voiced them. Use them to try prosodykit and to check its estimates, never as evidence about speech.

truth.json holds the information that the generator planted, in bits.
"""


class ExampleCorpus(NamedTuple):
    """What `write_example` wrote. `truth` is the content of truth.json."""

    folder: Path
    utterances: int
    voices: int
    words: int
    duration_s: float
    truth: dict[str, Any]


def write_example(
    folder: str | PathLike[str], *, seed: int = 0, utterances: int = 1000, voices: int = 10, progress: Progress = SILENT
) -> ExampleCorpus:
    """Write the synthetic corpus into `folder`, which must be new, empty or an earlier example."""
    if seed < 0:
        raise UsageError(f"The seed is {seed}, and it cannot be negative.")
    if not 1 <= voices <= utterances <= MAX_UTTERANCES:
        raise UsageError(
            f"{utterances:,} utterances cannot be made with {voices:,} voices. "
            f"Ask for one voice or more, an utterance for each, and at most {MAX_UTTERANCES:,} utterances."
        )
    try:
        return _write(Path(folder), seed, utterances, voices, progress)
    except OSError as error:
        path = error.filename or folder
        raise ProsodyError(f"{path} cannot be written: {error.strerror}. Give another folder.") from error


def _write(folder: Path, seed: int, count: int, voice_count: int, progress: Progress) -> ExampleCorpus:
    voices = np.linspace(0, 1, voice_count)
    speakers = [f"synthetic{index % voice_count + 1:02}" for index in range(count)]
    stems = [f"{speaker}_{index // voice_count + 1:04}" for index, speaker in enumerate(speakers)]
    names = [f"{speaker}/{stem}" for speaker, stem in zip(speakers, stems, strict=True)]
    truth = true_information()
    rngs = np.random.default_rng(seed).spawn(count)
    drawn = [draw_utterance(rng) for rng in rngs]

    texts = {"README.md": _README, "truth.json": json.dumps(truth, indent=2) + "\n"}
    texts["labels.csv"] = "file,speaker,mood\n"
    for speaker, stem, name, utterance in zip(speakers, stems, names, drawn, strict=True):
        texts["labels.csv"] += f"{name}.wav,{speaker},{utterance.mood}\n"
        trees = f"{speaker}/trees.tsv"
        texts[trees] = texts.get(trees, "utterance\ttree\n") + f"{stem}\t{utterance.tree}\n"
        texts[f"{name}.lab"] = " ".join(utterance.written) + utterance.mark + "\n"
    clear_folder(folder, [*texts, *(name + suffix for name in names for suffix in (".wav", ".TextGrid"))])

    progress.start("Synthesising", count)
    for name, text in texts.items():
        with new_file(folder, name) as path:
            path.write_bytes(text.encode())
    for index, (name, utterance, rng) in enumerate(zip(names, drawn, rngs, strict=True)):
        samples = synthesise(utterance, voices[index % voice_count], rng)
        with new_file(folder, f"{name}.wav") as path, wave.open(str(path), "wb") as sound:
            sound.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
            sound.writeframes(samples.tobytes())
        with new_file(folder, f"{name}.TextGrid") as path:
            _write_textgrid(path, utterance)
        progress.advance()
    words, frames = sum(len(each.words) for each in drawn), sum(each.frames for each in drawn)
    return ExampleCorpus(folder, count, voice_count, words, frames * FRAME_S, truth)


def _write_textgrid(path: Path, utterance: SyntheticUtterance) -> None:
    grid = textgrid.TextGrid(maxTime=round(utterance.frames * FRAME_S, 2))
    tier = textgrid.IntervalTier("words", maxTime=grid.maxTime)
    for word, start, end in zip(utterance.words, utterance.starts.tolist(), utterance.ends.tolist(), strict=True):
        tier.add(round(start * FRAME_S, 2), round(end * FRAME_S, 2), word.lower())
    grid.append(tier)
    grid.write(str(path))
