"""What each part of the default learner for labels earns: the same estimates with that part taken out.

python -m benchmarks.ablations planted
python -m benchmarks.ablations nulls
python -m benchmarks.ablations real TABLE --target Y
"""

import time
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import patch

import click
import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import prosodykit
from benchmarks.planted import CASES, direct, mixed, speaker_attribute
from prosodykit.estimation.learners import blend, blend_stages, blend_weights, linear, logistic, stepwise


def _no_stepwise(*arguments):
    return {name: each for name, each in blend_stages.members(*arguments).items() if each.model is not linear.stepwise}


def _one_stage(*arguments):
    """A network is judged on fewer items than the rest, so it stays apart."""
    families = [family for stage in blend_stages.route(*arguments) for family in stage]
    networks = [family for family in families if family.channels.startswith("network")]
    return [[family for family in families if family not in networks], networks]


def _by_scikit_learn(columns, classes, count, penalty, start=None):
    prior, weights = logistic.log_prior(classes, count), np.zeros((count, columns.shape[1] + 1), np.float32)
    if columns.shape[1]:
        # For two classes it fits one vector, where we fit two that mirror each other.
        model = LogisticRegression(C=(2 if count == 2 else 1) / penalty, tol=1e-3, max_iter=80, warm_start=True)
        if start is not None and len(np.unique(classes)) == count:
            weights[:, : start.weights.shape[1] - 1], weights[:, -1] = (
                start.weights[:, :-1],
                start.weights[:, -1] + prior,
            )
            earlier = np.diff(weights, axis=0) if count == 2 else weights
            model.coef_, model.intercept_ = earlier[:, :-1], earlier[:, -1]
        fitted = np.column_stack([model.fit(columns, classes).coef_, model.intercept_])
        weights[model.classes_] = np.vstack([-fitted, fitted]) / 2 if len(fitted) == 1 else fitted
        weights[model.classes_, -1] -= prior[model.classes_]
    return logistic.Logistic(prior.astype(np.float32), weights)


@contextmanager
def _other_solver():
    with (
        patch.object(logistic, "fit_logistic", _by_scikit_learn),
        patch.object(stepwise, "fit_logistic", _by_scikit_learn),
    ):
        yield


VARIANTS = {
    "as it is": nullcontext,
    "no stepwise": partial(patch.object, blend, "members", _no_stepwise),
    "no staging": partial(patch.object, blend, "route", _one_stage),
    "no trust rule": partial(patch.object, blend_weights, "_trust", lambda *_: 1.0),
    "scikit-learn": _other_solver,
}


def _with_a_telling_word(make, items, seed):
    """The first word agrees with the label 17 times in 20. Prosody has no cue."""
    table, rng = pl.DataFrame(make(items, seed).table), np.random.default_rng(seed)
    said = np.where((table["y"] == "yes").to_numpy() ^ (rng.random(len(table)) < 0.15), "always", "never")
    return table.with_columns(word=pl.when(position=0).then(pl.Series(said)).otherwise("word"))


NULLS = {
    "like voices": partial(direct, shift=0.0),
    "voices go with the label": partial(mixed, mix=0.9, shift=0.0, voices=3.0, speakers=4),
    "a speaker's own label": speaker_attribute,
}


def compare(name, table, keys, **options):
    """One line for each quantity, and one of CPU seconds."""
    results, seconds = [], []
    for variant in VARIANTS.values():
        started = time.process_time()
        with variant():
            results.append(prosodykit.estimate(table, **options))
        seconds.append(time.process_time() - started)
    for key, truth in keys.items():
        values = "".join(f"{result.information[key].value:15.3f}" for result in results)
        print(f"{name:26}{f'I({key})':10}{'' if truth is None else f'{truth:.3f}':>7}{values}")
    print(f"{'':26}{'CPU s':17}" + "".join(f"{each:15.1f}" for each in seconds), flush=True)


@click.group(help=__doc__)
def main():
    prosodykit.estimate(direct(200, 0).table, feature="f0_rel_st", target="y", text_model="none")  # Loads the modules.
    print(f"{'':36}{'truth':>7}" + "".join(f"{name:>15}" for name in VARIANTS))


@main.command()
@click.option("--items", default=1500, show_default=True)
@click.option("--seed", default=0, show_default=True)
def planted(items, seed):
    """The validity suite's cases."""
    for name, make in CASES.items():
        case = make(items, seed)
        compare(name, case.table, case.truth, feature=case.feature, target="y", text_model="scratch")


@main.command()
@click.option("--items", default=600, show_default=True)
@click.option("--repeats", default=8, show_default=True)
def nulls(items, repeats):
    """The text tells much and prosody nothing: the root mean square of I(Y;P|T), whose truth is 0."""
    for name, make in NULLS.items():
        tables, cells = [_with_a_telling_word(make, items, seed) for seed in range(repeats)], ""
        estimate = partial(prosodykit.estimate, feature="f0_rel_st", target="y", text_model="scratch")
        for variant in VARIANTS.values():
            with variant():
                cells += f"{np.sqrt(np.mean([estimate(t).information['Y;P|T'].value ** 2 for t in tables])):15.4f}"
        print(f"{name:36}{0:7.3f}{cells}", flush=True)


@main.command()
@click.argument("table")
@click.option("--target", required=True)
@click.option("--feature", default="pause,duration,f0,energy", show_default=True)
def real(table, **options):
    """A label of a real corpus, where more is better."""
    compare(options["target"], table, dict.fromkeys(["Y;P|N", "Y;T", "Y;P|T"]), text_model="scratch", **options)


if __name__ == "__main__":
    main()
