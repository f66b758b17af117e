"""A kind of target in one file: a count for each utterance, under a Poisson regression."""

import numpy as np
import pyarrow as pa
from scipy import stats
from sklearn.linear_model import PoissonRegressor

from prosodykit.estimation.design.folds import Design
from prosodykit.estimation.design.groups import choose_groups, script_codes
from prosodykit.estimation.evidence.arms import PAIRS, Scores
from prosodykit.estimation.learners.base import PairedLearner
from prosodykit.estimation.targets.base import Predictions, Target
from prosodykit.reading.learned import Learned


def means(prosody, offsets):
    return np.add.reduceat(prosody.values, offsets[:-1]) / np.diff(offsets)[:, None]


def rates(model, columns):
    return np.exp(columns @ model["slopes"] + model["intercept"])


class Poisson(PairedLearner):
    def models(self, model):
        return "a Poisson regression"

    def fit(self, context, fold, seed, tick):
        pair, scores = self.evidence.pair(context, self.evidence.rows_of(fold.train), seed), {}
        for arm, is_control in zip(PAIRS[context], (True, False), strict=True):
            columns = means(pair[is_control], self.evidence.offsets)
            fitted = PoissonRegressor(alpha=0).fit(columns[fold.train], self.answers[fold.train])
            model = Learned({"slopes": fitted.coef_, "intercept": np.array(fitted.intercept_)})
            scores[arm] = Scores(
                self.loss(rates(model, columns[fold.test]), self.answers[fold.test]).losses, model=model
            )
        return scores


class CountTarget(Target):
    kind = "count"

    @classmethod
    def takes(cls, name, schema):
        return name.endswith("_count")

    @classmethod
    def read(cls, words, channels, options, ledger):
        counts, grouping = words.first(options.target).to_numpy(), choose_groups(words, options.group)
        design = Design(grouping.codes, counts > np.median(counts), script_codes(words))
        return cls(options.target, words, counts, np.arange(len(words)), grouping, design)

    @classmethod
    def learner(cls, recipe):
        return Poisson

    @staticmethod
    def loss(rates, counts):
        return Scores(-stats.poisson.logpmf(counts, rates))

    def prior(self, fold, evidence, arms):
        return self.loss(self.answers[fold.train].mean(), self.answers[fold.test])

    @classmethod
    def predict(cls, saved, words, evidence, progress):
        return Predictions({"prediction": pa.array(rates(saved.learned, means(evidence.prosody, words.offsets)))})
