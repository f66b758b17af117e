"""Hold the estimator against data whose information is known.

python -m benchmarks.validity accuracy
python -m benchmarks.validity coverage [--trees]
python -m benchmarks.validity bare-words TABLE
python -m benchmarks.validity noise TABLE
python -m benchmarks.validity published FILE
"""

from functools import partial

import click
import numpy as np
import polars as pl
import pyarrow.parquet as pq
from sklearn.feature_selection import mutual_info_classif

import prosodykit
from benchmarks.planted import CASES, bracketed, direct
from prosodykit.estimation import from_losses
from prosodykit.report.estimate.sections import print_estimate

SETTINGS = {
    "no cue": partial(direct, shift=0.0),
    "a cue": partial(direct, shift=0.8),
    "a cue, ten unlike speakers": partial(direct, shift=0.8, speakers=10, spread=0.4),
    "a cue of 0.1 bits": partial(direct, shift=0.3855),
}
TREE_SETTINGS = {"no cue": partial(bracketed, shift=0.0), "a cue": partial(bracketed, shift=0.8)}


def is_close(value: float, truth: float) -> bool:
    return abs(value - truth) <= max(0.03, 0.1 * truth)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--items", default=4000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--text-model", default="scratch", show_default=True)
def accuracy(items: int, seed: int, text_model: str) -> None:
    """Each estimate beside its truth, and beside scikit-learn's I(Y;P) from the one number that holds the cue."""
    print(f"{'case':26}{'':10}{'truth':>7}{'ours':>8}{'95% interval':>18}{'close':>7}{'scikit-learn':>14}")
    for name, make in CASES.items():
        case = make(items, seed)
        result = prosodykit.estimate(case.table, feature=case.feature, target="y", text_model=text_model)
        peer = mutual_info_classif(case.cue[:, None], case.label, random_state=0)[0] / np.log(2)
        for row, (key, truth) in enumerate(case.truth.items()):
            found = result.information[key]
            print(
                f"{'' if row else name:26}{f'I({key})':10}{truth:7.3f}{found.value:8.3f}"
                f"{f'{found.low:.3f} to {found.high:.3f}':>18}{'yes' if is_close(found.value, truth) else 'NO':>7}"
                + ("" if row else f"{peer:14.3f}"),
                flush=True,
            )


@main.command()
@click.option("--items", default=1000, show_default=True)
@click.option("--repeats", default=100, show_default=True)
@click.option("--seed", default=0, show_default=True, help="Of the first data set.")
@click.option("--text-model", default="scratch", show_default=True, help="With none, only I(Y;P|N) is counted.")
@click.option("--trees", is_flag=True, help="Of a tree, in place of a label.")
def coverage(items: int, repeats: int, seed: int, text_model: str, trees: bool) -> None:
    """Over many data sets: how many 95% intervals cover the truth, and how many lie wholly to one side of 0."""
    print(f"{'setting':28}{'':10}{'truth':>7}{'mean':>8}{'cover':>7}{'above 0':>9}{'below 0':>9}   of {repeats}")
    for name, make in (TREE_SETTINGS if trees else SETTINGS).items():
        cases = [make(items, seed + repeat) for repeat in range(repeats)]
        results = [
            prosodykit.estimate(c.table, feature=c.feature, target=c.target, text_model=text_model) for c in cases
        ]
        for key in filter(results[0].information.__contains__, ("Y;P|N", "Y;P|T")):
            truth, found = cases[0].truth[key], [result.information[key] for result in results]
            print(
                f"{name:28}{f'I({key})':10}{truth:7.3f}{np.mean([q.value for q in found]):8.3f}"
                f"{sum(q.low <= truth <= q.high for q in found):7}{sum(q.low > 0 for q in found):9}"
                f"{sum(q.high < 0 for q in found):9}",
                flush=True,
            )


@main.command("bare-words")
@click.argument("table")
@click.option("--feature", default="duration", show_default=True)
@click.option("--group")
@click.option("--split")
@click.option("--seed", default=0, show_default=True)
def bare_words(table: str, **options) -> None:
    """Parse a word table's lower-case words, with no punctuation. The tree is then a function of T: I(S;P|T) is 0."""
    words = pl.read_parquet(table).drop("text", "punctuation", "tree", "tree_source")
    words = words.with_columns(pl.col("word").str.to_lowercase().str.replace_all(r"[^\w'-]", ""))
    print_estimate(prosodykit.estimate(words, target="syntax", unit="nats", **options))


@main.command()
@click.argument("table")
@click.option("--text-model", default="scratch", show_default=True)
@click.option("--seed", default=0, show_default=True, help="Of the first run.")
@click.option("--repeats", default=4, show_default=True)
def noise(table: str, text_model: str, seed: int, repeats: int) -> None:
    """Estimate syntax from a column of random numbers. About 1 in 20 intervals should miss 0."""
    words = pq.read_table(table)
    for run in range(seed, seed + repeats):
        noisy = words.append_column("noise", [np.random.default_rng(run).normal(size=len(words))])
        result = prosodykit.estimate(noisy, feature="noise", target="syntax", text_model=text_model, seed=run)
        for key in filter(result.information.__contains__, ("Y;P|N", "Y;P|T")):
            found = result.information[key]
            verdict = "covers 0" if found.low <= 0 <= found.high else "MISSES 0"
            print(f"seed {run} I({key}) {found.value:7.4f} ({found.low:.4f} to {found.high:.4f}) {verdict}", flush=True)


@main.command()
@click.argument("file")
def published(file: str) -> None:
    """Our statistics on the per-sentence surprisals that Min et al. released."""
    losses = pl.read_parquet(file)
    for feature in ("pause", "duration"):
        arms = {"Y": "none", "Y|P": feature, "Y|T": "text", "Y|P,T": f"text_{feature}"}
        result = from_losses({arm: losses[column] for arm, column in arms.items()}, unit="nats", losses_unit="nats")
        for key in ("Y;P", "Y;P|T"):
            found = result.information[key]
            print(f"{feature:10}{f'I({key})':10}{found.value:7.3f} nats ({found.low:.3f} to {found.high:.3f})")


if __name__ == "__main__":
    main()
