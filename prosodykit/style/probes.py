"""Classifiers, each tuned on development data and then refitted on all of a fold's training data."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.learners.logistic import fit_along_path, log_prior
from prosodykit.style.metrics import top_hits

LINEAR = "linear"
# Kernel machines take time in the square of their training set, so they get a sample of this size.
SVM_UTTERANCES = 10_000

# A smaller development set than this is joined by a second.
_DEV_ITEMS = 200
_PENALTIES = (50, 10, 2, 1 / 2, 1 / 8, 1 / 32, 1 / 128)
_BOOSTED_COLUMNS = 48
_TIE_BREAK = 1e-9
# A tree has a fixed cost, which on a small corpus outweighs all the other probes together.
_TREES = 50


def _svm(setting: float, features: Any, seed: int) -> Any:
    from sklearn.svm import SVC

    return SVC(C=setting, gamma=1.0)


def _neighbours(setting: int, features: Any, seed: int) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(min(setting, features.shape[0]), metric="cosine")


def _forest(setting: int, features: Any, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    # Each leaf holds a share for every class, so their number is bounded to bound the memory.
    return RandomForestClassifier(_TREES, min_samples_leaf=setting, max_leaf_nodes=2000, random_state=seed)


def _boosting(setting: int, features: Any, seed: int) -> Any:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    trees = HistGradientBoostingClassifier(
        max_iter=setting, max_depth=3, max_bins=32, l2_regularization=1.0, early_stopping=False, random_state=seed
    )
    if min(features.shape) > _BOOSTED_COLUMNS:
        return make_pipeline(TruncatedSVD(_BOOSTED_COLUMNS, random_state=seed), trees)
    return make_pipeline(FunctionTransformer(lambda x: x.toarray() if sparse.issparse(x) else x), trees)


def _mlp(setting: int, features: Any, seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    # A small set needs small batches, to take enough steps in so few passes.
    batch = int(np.clip(features.shape[0] // 100, 16, 512))
    return MLPClassifier((64,), max_iter=setting, batch_size=batch, learning_rate_init=3e-3, random_state=seed)


# Each of scikit-learn's families: its maker, and its one setting's values from the most cautious on.
_MAKERS: dict[str, tuple[Callable[..., Any], tuple[float, ...]]] = {
    "svm": (_svm, (0.5, 4)),
    "neighbours": (_neighbours, (100, 30, 10)),
    "forest": (_forest, (10, 2)),
    "boosting": (_boosting, (8, 30)),
    "mlp": (_mlp, (3, 10, 30)),
}
FAMILIES = (LINEAR, *_MAKERS)


@dataclass(frozen=True)
class Guess:
    """`scores` is [test items, classes], higher for likelier; the linear probe's are log probabilities.
    `merit` is the share of development items whose class was among the likeliest."""

    scores: np.ndarray
    merit: float


def probe(family: str, features: Any, labels: np.ndarray, count: int, fold: Fold, *, top: int, seed: int) -> Guess:
    """Predict the fold's test items, whose `labels` are never read. `top` is how many guesses `merit` allows."""
    features = _scaled(features, fold.train)
    enough = 1 if len(fold.inner[0][1]) >= _DEV_ITEMS else 2
    splits = [(_capped(family, fit, seed), dev) for fit, dev in fold.inner[:enough]]
    truth = np.concatenate([labels[dev] for _, dev in splits])
    if family == LINEAR:
        model, on_dev = fit_along_path(features, labels, count, _PENALTIES, splits, fold.train)
        scores = _smoothed(special.softmax(model.logits(features[fold.test]).T, axis=1), labels[fold.train])
        return Guess(scores, float(top_hits(on_dev.T + model.prior, truth, top).mean()))
    make, settings = _MAKERS[family]

    def run(setting: float, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        rows = features[train]
        return _fit_and_score(make(setting, rows, seed), rows, labels[train], features[test], count)

    merits = [top_hits(np.vstack([run(each, *split) for split in splits]), truth, top).mean() for each in settings]
    return Guess(run(settings[np.argmax(merits)], _capped(family, fold.train, seed), fold.test), float(max(merits)))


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
    prior, seen = log_prior(labels, count), np.unique(labels)
    if len(seen) < 2 or not (rows.max() > rows.min()):
        return np.tile(prior, (tested.shape[0], 1))
    with warnings.catch_warnings():
        # Stopping early is part of the penalty, and development data judges the outcome.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(rows, labels)
    if not hasattr(model, "predict_proba"):
        margins = model.decision_function(tested)
        scores = np.full((tested.shape[0], count), -float(count))
        scores[:, seen] = margins if len(seen) > 2 else np.column_stack([-margins, margins])
        return scores + _TIE_BREAK * prior
    shares = np.zeros((tested.shape[0], count))
    shares[:, seen] = model.predict_proba(tested)
    return _smoothed(shares, labels)


def _smoothed(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Log probabilities with half an item for each class, as the prior of the training `labels` has."""
    count = shares.shape[1]
    return np.log((shares * len(labels) + 0.5) / (len(labels) + count / 2)) + _TIE_BREAK * log_prior(labels, count)
