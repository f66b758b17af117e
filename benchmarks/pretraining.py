"""What a pretrained prosody space carries: emotion, which it should, and the sentence, which it should not.

python -m benchmarks.pretraining train MODEL TABLE...
python -m benchmarks.pretraining emotion MODEL TABLE...
python -m benchmarks.pretraining sentence MODEL TABLE

Every space goes through one probe. Columns are centred within each speaker and scaled, and ridge logistic regression
is tested on five folds of speakers, with its penalty chosen on the training speakers. Intervals cluster by speaker.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import polars as pl
import torch
from scipy.fft import dct
from scipy.special import log_softmax
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

import prosodykit
from prosodykit.encoders import ProsodyEncoder, ProsodyEncoderConfig
from prosodykit.encoders.frozen.audio import DEFAULT_AUDIO_MODEL, audio_states
from prosodykit.encoders.space import ProsodySpace
from prosodykit.estimation.learners.logistic import fit_logistic, log_prior
from prosodykit.features import POOLED, analyse, pool_words
from prosodykit.pretraining import SIZES
from prosodykit.reading.clips import CLIP_COLUMNS, SAMPLE_RATE, Clip, clips_of
from prosodykit.reading.functionals import functionals
from prosodykit.reading.words import TableSource, Words, number
from prosodykit.report.pretraining import describe_pretraining
from prosodykit.report.progress import terminal_progress
from prosodykit.results.statistics import Losses

FOLDS = 5
PENALTIES = (10_000, 3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1)
RANDOM_SEEDS = (0, 1, 2)
# Slower value codes make an untrained encoder's mean state a smoother function of its input, and a stronger rival.
SLOW_CODES = {"value_size": 6, "value_top_frequency": 0.08, "value_base": 17.0}
MFCCS = 13


def gains(vectors: np.ndarray, words: Words, target: str) -> np.ndarray:
    """For each utterance, how many nats the probe saves over the training prior."""
    speakers, classes = number(words.first("speaker"))[0], number(words.first(target))[0]
    columns = np.ma.masked_invalid(vectors.astype(np.float64))
    for speaker in np.unique(speakers):
        columns[speakers == speaker] -= columns[speakers == speaker].mean(0)
    # A rotation leaves ridge regression as it is, and makes a wide space quick to fit.
    rotated, spreads, _ = np.linalg.svd((columns / columns.std(0)).filled(0).clip(-5, 5), full_matrices=False)
    columns, folds, count = (rotated * spreads).astype(np.float32), speakers % FOLDS, classes.max() + 1

    def losses(fitted: np.ndarray, tested: np.ndarray) -> np.ndarray:
        model, found = None, []
        for penalty in PENALTIES:
            model = fit_logistic(columns[fitted], classes[fitted], count, penalty, model)
            found.append(-log_softmax(model.logits(columns[tested]), 0)[classes[tested], np.arange(tested.sum())])
        return np.array(found)

    saved = np.zeros(len(classes))
    for fold in range(FOLDS):
        test = folds == fold
        inner = sum(losses(~test & (folds != dev), folds == dev).sum(1) for dev in range(FOLDS) if dev != fold)
        saved[test] = -log_prior(classes[~test], count)[classes[test]] - losses(~test, test)[np.argmin(inner)]
    return saved


def shown(nats: np.ndarray, words: Words) -> str:
    found = Losses({}, number(words.first("speaker"))[0], np.full(len(nats), -1)).mean(nats, [], "bits")
    return f"{found.value:6.2f} ({found.low:5.2f} to {found.high:5.2f})"


def each(measure: Callable[[Clip], np.ndarray], clips: list[Clip]) -> np.ndarray:
    return np.vstack([measure(clip) for clip in clips])


def timbre(clip: Clip) -> np.ndarray:
    samples, start_s = clip.read()
    return pool_words(analyse(samples, SAMPLE_RATE), *(clip.spans_s - start_s).T)[:, POOLED["timbre"]]


def mfcc(clip: Clip) -> np.ndarray:
    """Means, then standard deviations, as in `timbre`: 25 ms frames every 10 ms, 26 mel bands."""
    samples, start_s = clip.read()
    bands = mel_filter_bank(257, 26, 20, SAMPLE_RATE / 2, SAMPLE_RATE)
    levels = spectrogram(samples, window_function(400), 400, 160, 512, power=2, mel_filters=bands, log_mel="log")
    frames = dct(levels.T, norm="ortho")[:, :MFCCS]
    parts = [
        frames[first : max(stop, first + 1)] for first, stop in np.rint((clip.spans_s - start_s) * 100).astype(int)
    ]
    return np.array([np.r_[part.mean(0), part.std(0)] for part in parts])


def untrained(space: ProsodySpace, seed: int, **changes: float) -> ProsodySpace:
    """The same architecture, bins and smoothing, with random weights."""
    torch.manual_seed(seed)
    return replace(space, encoder=ProsodyEncoder(ProsodyEncoderConfig(**space.encoder.config.to_dict() | changes)))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("model")
@click.argument("tables", nargs=-1, required=True)
@click.option("--steps", type=int)
@click.option("--seed", default=0)
@click.option("--masked-only", is_flag=True, help="Leave out the summary loss.")
def train(model: str, tables: tuple[str, ...], steps: int | None, seed: int, masked_only: bool) -> None:
    """Pretrain the default size on the tables together."""
    size = replace(SIZES["small"], summary_weight=0.0) if masked_only else "small"
    table = pl.concat(map(pl.read_parquet, tables), how="diagonal_relaxed")
    started_s, started_cpu_s = time.monotonic(), time.process_time()
    with terminal_progress() as progress:
        result = prosodykit.pretrain(table, model, size=size, steps=steps, seed=seed, progress=progress)
    print(describe_pretraining(result))
    print(f"{(time.monotonic() - started_s) / 60:.1f} minutes, {(time.process_time() - started_cpu_s) / 60:.1f} of CPU")


@main.command()
@click.argument("model")
@click.argument("tables", nargs=-1, required=True)
def emotion(model: str, tables: tuple[str, ...]) -> None:
    """Bits about the `emotion` column. Give tables whose speakers the model has never heard."""
    space = ProsodySpace.load(model)
    for table in tables:
        words = TableSource.open(table).read([*CLIP_COLUMNS, "emotion"])
        clips = clips_of(words, per_word=False)
        rivals = {
            "pretrained": [space.span_states],
            "random weights": [untrained(space, seed).span_states for seed in RANDOM_SEEDS],
            "random, slow codes": [untrained(space, seed, **SLOW_CODES).span_states for seed in RANDOM_SEEDS],
            "timbre": [timbre],
        }
        print(f"\n{Path(table).stem:22}{'I(emotion; space)':>24}{'pretrained less this':>26}  each seed")
        found = {}
        for name, measures in rivals.items():
            seeds = np.array([gains(each(measure, clips), words, "emotion") for measure in measures])
            found[name] = seeds.mean(0)
            lead = "" if name == "pretrained" else shown(found["pretrained"] - found[name], words)
            spread = " ".join(f"{bits:.2f}" for bits in seeds.mean(1) / np.log(2)) if len(seeds) > 1 else ""
            print(f"{name:22}{shown(found[name], words):>24}{lead:>26}  {spread}", flush=True)


@main.command()
@click.argument("model")
@click.argument("table")
@click.option("--audio-model", default=DEFAULT_AUDIO_MODEL, show_default=True)
def sentence(model: str, table: str, audio_model: str) -> None:
    """Bits about which `text` was said: from one vector an utterance, and from the statistics of one a row (level,
    spread, movement, edges), which is how `estimate` reads a feature."""
    words = TableSource.open(table).read(CLIP_COLUMNS)
    space = ProsodySpace.load(model)
    spaces: dict[str, Callable[[list[Clip]], np.ndarray]] = {
        "pretrained": lambda clips: each(space.span_states, clips),
        "timbre": lambda clips: each(timbre, clips),
        "MFCC": lambda clips: each(mfcc, clips),
        "MFCC, means alone": lambda clips: each(mfcc, clips)[:, :MFCCS],
        "Whisper, last layer": lambda clips: audio_states(clips, audio_model, [1.0])[:, 0],
        "duration alone": lambda clips: np.log(each(lambda clip: np.diff(clip.spans_s), clips)),
    }
    shares = np.bincount(number(words.first("text"))[0]) / len(words)
    print(f"H(sentence) = {-shares @ np.log2(shares):.2f} bits")
    found = {}
    for view, per_word in (("one vector", False), ("statistics of rows", True)):
        print(f"\n{view:22}{'I(sentence; space)':>24}{'less pretrained':>26}{'less timbre':>26}")
        for name, measure in spaces.items():
            vectors = np.asarray(measure(clips_of(words, per_word)), np.float32)
            found[name] = gains(functionals(vectors, words.offsets) if per_word else vectors, words, "text")
        for name, nats in found.items():
            leads = ("" if name == ours else shown(nats - found[ours], words) for ours in ("pretrained", "timbre"))
            print(f"{name:22}{shown(nats, words):>24}" + "".join(f"{lead:>26}" for lead in leads), flush=True)


if __name__ == "__main__":
    main()
