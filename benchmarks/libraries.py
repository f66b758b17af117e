"""Our own code beside the libraries that could replace it, in CPU time.

python -m benchmarks.libraries wav
python -m benchmarks.libraries matching CORPUS    # needs rapidfuzz, and a corpus of timed words
python -m benchmarks.libraries sentences          # needs sentence-transformers
"""

import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import click
import numpy as np
import soundfile

import prosodykit
from prosodykit.corpus import audio
from prosodykit.corpus.text import matching
from prosodykit.corpus.text.transcripts import punctuate, transcript_words

_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# Each prints the seconds that it took once torch and transformers were loaded, and saves its vectors.
_EMBEDDING = """
import sys, time, numpy, torch
from transformers import AutoModel, AutoTokenizer, PreTrainedModel
texts = [f"sentence {{n}} is about {{'very ' * (n % 20)}}little" for n in range(500)]
start = time.process_time()
{load}
loaded = time.process_time()
numpy.save(sys.argv[2], {embed})
print(f"import {{loaded - start:.2f}} s, load and embed {{time.process_time() - loaded:.2f}} s")
"""
_EMBEDDERS = {
    "ours": {
        "load": "from prosodykit.encoders.frozen.sentences import sentence_vectors",
        "embed": "sentence_vectors(texts, sys.argv[1])",
    },
    "sentence-transformers": {
        "load": "from sentence_transformers import SentenceTransformer",
        "embed": "SentenceTransformer(sys.argv[1]).encode(texts, normalize_embeddings=True)",
    },
}


def _best_s(work: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=5)) / number


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def wav() -> None:
    """Reading a 16-bit WAV file at 16 kHz: by ourselves, through libsndfile with our checks, and by soundfile alone."""
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (1, 3, 60):
            path = Path(folder, "a.wav")
            soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 16_000 * seconds), 16_000)
            ours_s = _best_s(partial(audio.read_audio, path), 100)
            with mock.patch.object(audio, "plain_wav", lambda _: None):
                checked_s = _best_s(partial(audio.read_audio, path), 100)
            bare_s = _best_s(partial(soundfile.read, path, dtype="float32"), 100)
            print(f"{seconds} s: {ours_s * 1e6:.0f}, {checked_s * 1e6:.0f} and {bare_s * 1e6:.0f} µs")


def _edited(words: list[str], rng: random.Random) -> list[str]:
    """A tenth of the words are dropped, doubled or replaced."""
    changes = (rng.choices([[word], [], [word, word], [rng.choice(words)]], [27, 1, 1, 1])[0] for word in words)
    return [word for change in changes for word in change]


@main.command("matching")
@click.argument("corpus")
def match(corpus: str) -> None:
    """Matching a transcript to aligned words: the time for long ones, and how often short ones get other rows."""
    from rapidfuzz.distance import LCSseq

    def shared(first: list[str], second: list[str], *_: int) -> list[tuple[int, int, int]]:
        return [(one.a, one.b, one.size) for one in LCSseq.editops(first, second).as_matching_blocks()[:-1]]

    def rows(spoken: list[str], written: list[str]) -> object:
        merged = punctuate(transcript_words(" ".join(spoken)), ", ".join(written))
        return merged and [(word.text, word.punctuation, word.flags) for word in merged]

    rng, theirs = random.Random(0), mock.patch.object(matching, "_shared", shared)
    words = [word.lower() for word in prosodykit.extract(corpus)["word"].to_pylist() if word and word.isalpha()]
    for size in (1000, 10_000, 100_000):
        work = partial(matching.edits, words[:size], _edited(words[:size], rng))
        ours_s = _best_s(work, 1)
        with theirs:
            print(f"{len(words[:size]):,} words: ours {ours_s * 1e3:.1f} ms, RapidFuzz {_best_s(work, 1) * 1e3:.1f} ms")
    pairs = [(own := words[at : at + 30], _edited(own, rng)) for at in range(0, min(len(words), 30_000), 30)]
    ours = [rows(*pair) for pair in pairs]
    with theirs:
        others = sum(rows(*pair) != own for pair, own in zip(pairs, ours, strict=True))
    print(f"Other rows from RapidFuzz: {others} of {len(pairs):,} transcripts of 30 words")


@main.command()
def sentences() -> None:
    """Embedding 500 sentences in a fresh process, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        for name, code in _EMBEDDERS.items():
            command = [sys.executable, "-c", _EMBEDDING.format(**code), _SENTENCE_MODEL, f"{folder}/{name}.npy"]
            print(name, subprocess.check_output(command, env=os.environ | {"PROSODYKIT_CACHE": folder}, text=True))
        ours, theirs = (np.load(f"{folder}/{name}.npy").astype(float) for name in _EMBEDDERS)
    print(f"Least cosine between the two: {(ours * theirs).sum(1).min():.4f}")


if __name__ == "__main__":
    main()
