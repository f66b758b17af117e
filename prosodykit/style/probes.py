"""Classifiers, each tuned on development data and then refitted on all of a fold's training data."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.learners.logistic import fit_along_path, log_prior
from prosodykit.results.style import BEST
from prosodykit.style.metrics import top_hits

LINEAR = "linear"
# Kernel machines take time in the square of their training set, so they get a sample of this size.
SVM_UTTERANCES = 10_000

# Each family's one setting, from the most cautious value on. `_classifier` shows what it sets.
_SETTINGS: dict[str, tuple[float, ...]] = {
    LINEAR: (50, 10, 2, 1 / 2, 1 / 8, 1 / 32, 1 / 128),
    "svm": (0.5, 4),
    "neighbours": (100, 30, 10),
    "forest": (10, 2),
    "boosting": (8, 30),
    "mlp": (3, 10, 30),
}
FAMILIES = tuple(_SETTINGS)
# A smaller development set than this is joined by a second.
_DEV_ITEMS = 200
_BOOSTED_COLUMNS = 48
_TIE_BREAK = 1e-9
# A tree has a fixed cost, which on a small corpus outweighs all the other probes together.
_TREES = 50


class ProbeOutcome(NamedTuple):
    """One entry a test item, but for `probes`, which has one a fold. `losses` are in nats, and mean something only
    for the floor and the linear probe."""

    truth: np.ndarray
    guesses: np.ndarray
    hits: np.ndarray
    losses: np.ndarray
    probes: np.ndarray


def joined(folds: Sequence[ProbeOutcome]) -> ProbeOutcome:
    return ProbeOutcome(*map(np.concatenate, zip(*folds, strict=True)))


def _outcome(scores: np.ndarray, truth: np.ndarray, top: int, family: str) -> ProbeOutcome:
    losses = -scores[np.arange(len(truth)), truth]
    return ProbeOutcome(truth, scores.argmax(1), top_hits(scores, truth, top), losses, np.array([family]))


def floor_outcome(labels: np.ndarray, count: int, fold: Fold, top: int) -> ProbeOutcome:
    """Naming the classes that are largest in training, whatever the item."""
    prior = log_prior(labels[fold.train], count)
    return _outcome(np.tile(prior, (len(fold.test), 1)), labels[fold.test], top, "floor")


def probe_outcomes(
    families: Sequence[str], features: Any, labels: np.ndarray, count: int, fold: Fold, *, top: int, seed: int
) -> dict[str, ProbeOutcome]:
    """Each family's outcome; and with several, under `BEST`, that of the one that development data prefers."""
    features, outcomes, merits = _scaled(features, fold.train), {}, {}
    for family in families:
        scores, merits[family] = _probe(family, features, labels, count, fold, top, seed)
        outcomes[family] = _outcome(scores, labels[fold.test], top, family)
    if len(families) > 1:
        outcomes[BEST] = outcomes[max(families, key=lambda family: merits[family])]
    return outcomes


def headline_probe(families: Sequence[str]) -> str:
    return BEST if len(families) > 1 else LINEAR


def _probe(
    family: str, features: Any, labels: np.ndarray, count: int, fold: Fold, top: int, seed: int
) -> tuple[np.ndarray, float]:
    """Scores for the fold's test items, whose `labels` are never read, and the family's merit: the share of development
    items whose class was among the `top` likeliest. The linear probe's scores are log probabilities."""
    enough = 1 if len(fold.inner[0][1]) >= _DEV_ITEMS else 2
    splits = [(_capped(family, fit, seed), dev) for fit, dev in fold.inner[:enough]]
    truth, settings = np.concatenate([labels[dev] for _, dev in splits]), _SETTINGS[family]

    def can_learn(train: np.ndarray) -> bool:
        """Where nothing can be learned, a solver's rounding would break the floor's ties, and pass for a lift."""
        rows = features[train]
        return np.ptp(labels[train]) > 0 and rows.max() > rows.min()

    def run(setting: float, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        if not can_learn(train):
            return np.tile(log_prior(labels[train], count), (len(test), 1))
        rows = features[train]
        return _fit_and_score(_classifier(family, setting, rows, seed), rows, labels[train], features[test], count)

    if family == LINEAR and can_learn(fold.train):
        model, on_dev = fit_along_path(features, labels, count, settings, splits, fold.train)
        scores = _smoothed(special.softmax(model.logits(features[fold.test]).T, axis=1), labels[fold.train])
        return scores, float(top_hits(on_dev.T + model.prior, truth, top).mean())
    merits = [top_hits(np.vstack([run(each, *split) for split in splits]), truth, top).mean() for each in settings]
    return run(settings[np.argmax(merits)], _capped(family, fold.train, seed), fold.test), float(max(merits))


def _classifier(family: str, setting: float, rows: Any, seed: int) -> Any:
    from sklearn import decomposition, ensemble, neighbors, neural_network, pipeline, preprocessing, svm

    if family == "svm":
        return svm.SVC(C=setting, gamma=1.0)
    if family == "neighbours":
        return neighbors.KNeighborsClassifier(min(setting, rows.shape[0]), metric="cosine")
    if family == "forest":
        # Each leaf holds a share for every class, so their number is bounded to bound the memory.
        return ensemble.RandomForestClassifier(_TREES, min_samples_leaf=setting, max_leaf_nodes=2000, random_state=seed)
    if family == "mlp":
        # A small set needs small batches, to take enough steps in so few passes.
        steps = {"max_iter": setting, "batch_size": int(np.clip(rows.shape[0] // 100, 16, 512))}
        return neural_network.MLPClassifier((64,), learning_rate_init=3e-3, random_state=seed, **steps)
    trees = ensemble.HistGradientBoostingClassifier(
        max_iter=setting, max_depth=3, max_bins=32, l2_regularization=1.0, early_stopping=False, random_state=seed
    )
    if min(rows.shape) > _BOOSTED_COLUMNS:
        return pipeline.make_pipeline(decomposition.TruncatedSVD(_BOOSTED_COLUMNS, random_state=seed), trees)
    dense = preprocessing.FunctionTransformer(lambda x: x.toarray() if sparse.issparse(x) else x)
    return pipeline.make_pipeline(dense, trees)


def _capped(family: str, items: np.ndarray, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(items)[:SVM_UTTERANCES]) if family == "svm" else items


def _scaled(features: Any, training: np.ndarray) -> Any:
    """Dense rows are centred and given TF-IDF's unit length on average, so that one set of penalties suits all."""
    if sparse.issparse(features):
        return features
    centred = features - features[training].mean(0, dtype=np.float64).astype(np.float32)
    centred /= max(np.sqrt(np.einsum("ij,ij->i", centred, centred)[training].mean()), 1e-3)
    return centred


def _fit_and_score(model: Any, rows: Any, labels: np.ndarray, tested: Any, count: int) -> np.ndarray:
    """Scores for all `count` classes, those that training lacks too. Of two equal classes the larger comes first."""
    seen = np.unique(labels)
    with warnings.catch_warnings():
        # Stopping early is part of the penalty, and development data judges the outcome.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(rows, labels)
    if not hasattr(model, "predict_proba"):
        margins = model.decision_function(tested)
        scores = np.full((tested.shape[0], count), -float(count))
        scores[:, seen] = margins if len(seen) > 2 else np.column_stack([-margins, margins])
        return scores + _TIE_BREAK * log_prior(labels, count)
    shares = np.zeros((tested.shape[0], count))
    shares[:, seen] = model.predict_proba(tested)
    return _smoothed(shares, labels)


def _smoothed(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Log probabilities with half an item for each class, as the prior of the training `labels` has."""
    count = shares.shape[1]
    return np.log((shares * len(labels) + 0.5) / (len(labels) + count / 2)) + _TIE_BREAK * log_prior(labels, count)
