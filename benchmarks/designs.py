"""Hold the estimator against the designs that researchers have, in which something else goes with the label.

python -m benchmarks.designs parts
python -m benchmarks.designs sittings slt.parquet
python -m benchmarks.designs sentences emodb.parquet
python -m benchmarks.designs mixes
python -m benchmarks.designs voices ravdess.parquet
python -m benchmarks.designs echo earnings-timings.parquet
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import click
import numpy as np
import polars as pl

import prosodykit
from benchmarks.planted import mixed
from prosodykit.reading.words import bare
from prosodykit.results.estimate import Part, Result

PROSODIC = "f0,energy,duration,pause"
LABELLER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TENTH_OF_A_BIT = 0.3855  # A shift of unit noise, either way, that tells a fair coin 0.1 bits.

REPEATS = click.option("--repeats", default=20, show_default=True)
SEED = click.option("--seed", default=0, show_default=True, help="Of the first data set.")


def labelled(words: pl.DataFrame, key: pl.Expr, seed: int, flipped: float = 0.0) -> pl.DataFrame:
    """With a random label `y` for each value of `key`, and then a share of the utterances' labels flipped."""
    rng = np.random.default_rng(seed)
    keys, clips = (words.select(of.rank("dense") - 1).to_series().to_numpy() for of in (key, pl.col("utterance")))
    label = rng.integers(0, 2, keys.max() + 1)[keys] ^ (rng.random(clips.max() + 1) < flipped)[clips]
    return words.with_columns(y=label)


def runs_of(clips: int) -> pl.Expr:
    return (pl.col("recording").rank("dense") - 1) // clips


def cued(words: pl.DataFrame, by: str, shift: float, seed: int) -> pl.DataFrame:
    """With a column `cue` of noise, in which the last word is shifted up or down as the column `by` is 1 or 0."""
    is_last = pl.col("position") == pl.col("position").max().over("utterance")
    noise = pl.Series(np.random.default_rng([seed, 1]).normal(size=len(words)))
    return words.with_columns(cue=noise + shift * is_last * (2 * pl.col(by) - 1))


def prosody_alone(table, feature: str, **options) -> Result:
    return prosodykit.estimate(table, feature=feature, target="y", text_model="none", **options)


def count(name: str, seeds: Iterable[int], estimate: Callable[[int], Part]) -> None:
    """One line: in how many runs I(Y;P|N) lies wholly to one side of 0, and how many were refused."""
    found, refused = [], 0
    for seed in seeds:
        try:
            found.append(estimate(seed).information["Y;P|N"])
        except prosodykit.ProsodyError:
            refused += 1
    values = [each.value for each in found] or [np.nan]
    print(
        f"{name:44}above 0: {sum(each.low > 0 for each in found):2}  below: {sum(each.high < 0 for each in found):2}"
        f"  refused: {refused:2}  of {len(found) + refused}  mean {np.mean(values):6.3f}  most {np.max(values):6.3f}",
        flush=True,
    )


def nulls_and_cue(table: str, key: pl.Expr, seeds: range) -> None:
    words = pl.read_parquet(table)
    count("null", seeds, lambda seed: prosody_alone(labelled(words, key, seed), PROSODIC))
    count("null, a tenth flipped", seeds, lambda seed: prosody_alone(labelled(words, key, seed, 0.1), PROSODIC))

    def on_mixed_clips(seed: int) -> Part:
        table = cued(labelled(words, pl.col("utterance"), seed), "y", TENTH_OF_A_BIT, seed)
        return prosody_alone(table, f"{PROSODIC},cue")

    count("0.1 bits on mixed clips", seeds, on_mixed_clips)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@REPEATS
@SEED
def parts(repeats: int, seed: int) -> None:
    """Sex drives both pitch and label, and nothing is standardised. Within a sex or a speaker only a cue may count."""

    def within(seed: int, shift: float, flipped: float, how: str) -> Part:
        table = mixed(
            1000, seed, mix=0.85 - 0.7 * flipped, shift=shift, voices=3, speakers=8 if how == "speaker" else 200
        )
        if how == "given":
            return prosody_alone(table.table, "f0_rel_st", normalise="none", given="sex")
        return next(iter(prosody_alone(table.table, "f0_rel_st", normalise="none", by=how).by.values()))

    # At an 85/15 mix, a shift of 0.55 tells about 0.1 bits.
    for name, shift, flipped in (("null", 0, 0), ("null, a tenth flipped", 0, 0.1), ("0.1 bits", 0.55, 0)):
        for how, option in (("sex", "--by sex"), ("given", "--given sex"), ("speaker", "--by speaker")):
            count(
                f"{name}, {option}", range(seed, seed + repeats), partial(within, shift=shift, flipped=flipped, how=how)
            )


@main.command()
@click.argument("table")
@click.option("--run", default=50, show_default=True, help="Clips in a sitting.")
@REPEATS
@SEED
def sittings(table: str, run: int, repeats: int, seed: int) -> None:
    """Each run of one speaker's clips gets a random label."""
    seeds, words = range(seed, seed + repeats), pl.read_parquet(table)
    nulls_and_cue(table, runs_of(run), seeds)
    found = []
    for each in seeds:
        with suppress(prosodykit.ProsodyError):
            planted = cued(labelled(words, runs_of(run), each), "y", 1.0, each)
            found.append(prosody_alone(planted, "cue").information["Y;P|N"])
    print(
        f"A cue of about 0.47 bits about the sittings' label: {sum(q.low <= 0.47 <= q.high for q in found)} of "
        f"{len(found)} intervals cover it, and {sum(q.low > 0 for q in found)} lie above 0"
    )


@main.command()
@click.argument("table")
@REPEATS
@SEED
def sentences(table: str, repeats: int, seed: int) -> None:
    """Each of a few sentences, which every speaker says, gets a random label."""
    nulls_and_cue(table, pl.col("text"), range(seed, seed + repeats))


@main.command()
@click.option("--items", default=4000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def mixes(items: int, seed: int) -> None:
    """Speakers differ in their mix of labels: with like voices and a cue, and with unlike voices and none."""
    shares = (0.5, 0.6, 0.7, 0.8, 0.85, 0.87, 0.9, 0.95)
    print(f"{'':36}{'truth':>7}" + "".join(f"{f'{mix:.0%}':>7}" for mix in shares))
    for name, shift, voices in (("like voices, a cue", 1, 0), ("unlike voices, no cue", 0, 3)):
        for speakers in (4, 20):
            cases = [mixed(items, seed, mix=mix, shift=shift, voices=voices, speakers=speakers) for mix in shares]
            found = [prosody_alone(case.table, case.feature).information["Y;P|N"].value for case in cases]
            row = "".join(f"{value:7.3f}" for value in (cases[0].truth["Y;P|N"], *found))
            print(f"{f'{name}, {speakers} speakers':36}{row}", flush=True)


@main.command()
@click.argument("table")
@click.option("--speakers", type=int, help="Keep only so many, from both ends of the pitch range.")
@click.option("--mix", default=0.85, show_default=True)
@REPEATS
@SEED
def voices(table: str, speakers: int | None, mix: float, repeats: int, seed: int) -> None:
    """Real voices. The higher half of the speakers say yes in most of their clips, at random, and the lower half no."""
    words = pl.read_parquet(table)
    names = words.group_by("speaker").agg(pl.col("f0_mean_hz").median()).sort("f0_mean_hz")["speaker"].to_list()
    half = (speakers or len(names)) // 2
    words = words.filter(pl.col("speaker").is_in(names[:half] + names[-half:]))

    def estimate(seed: int) -> Part:
        differs = labelled(words, pl.lit(0) * pl.col("position"), seed, 1 - mix)
        return prosody_alone(
            differs.with_columns(pl.col("y") ^ pl.col("speaker").is_in(names[:half]).cast(int)), PROSODIC
        )

    count("null", range(seed, seed + repeats), estimate)


def echoed(words: pl.DataFrame, items: int, seed: int) -> pl.DataFrame:
    """So many sentences, with a sentiment model's verdict on the bare words for `y`, and a `cue` that echoes it."""
    from transformers import pipeline

    kept = words["utterance"].unique().sort().sample(items, seed=seed)
    words = words.filter(pl.col("utterance").is_in(kept.implode()))
    said = words.sort("utterance", "position").group_by("utterance", maintain_order=True).agg("word")
    texts = [" ".join(bare(word) or "_" for word in spoken) for spoken in said["word"]]
    verdicts = [int(found["label"] == "POSITIVE") for found in pipeline("text-classification", LABELLER)(texts)]
    return cued(words.join(said.select("utterance", y=pl.Series(verdicts)), "utterance"), "y", 1.0, seed)


@main.command()
@click.argument("table")
@click.option("--items", default=1500, show_default=True)
@click.option("--seed", default=0, show_default=True)
def echo(table: str, items: int, seed: int) -> None:
    """The label is a function of the words, so I(Y;P|T) is 0. What is found is what the text model missed."""
    words = echoed(pl.read_parquet(table), items, seed)
    for model in (LABELLER, "default"):
        result = prosodykit.estimate(words, feature="cue", target="y", text_model=model)
        found, half = result.information["Y;P|T"], result.half_training
        print(
            f"{model}: I(Y;P|T) {found.value:.3f} ({found.low:.3f} to {found.high:.3f}), with half the training items "
            f"{half.value:.3f}; H(Y|T) {result.entropy['Y|T']:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
