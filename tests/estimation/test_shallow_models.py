import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from prosodykit.estimation.learners.logistic import fit_logistic
from prosodykit.estimation.learners.stepwise import design_matrix, fit_stepwise
from prosodykit.reading.functionals import functionals


def test_logistic_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(500, 8)).astype(np.float32)
    classes = (columns[:, :3] * 2 + rng.gumbel(size=(500, 3))).argmax(1)
    ours = special.softmax(fit_logistic(columns, classes, 3, 4.0).logits(columns), axis=0).T
    np.testing.assert_allclose(
        ours, LogisticRegression(C=1 / 4).fit(columns, classes).predict_proba(columns), atol=0.01
    )


def test_stepwise_finds_a_line_and_a_product_among_noise():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4000, 30)).astype(np.float32)
    truth = columns[:, 3] + 1.5 * columns[:, 7] * columns[:, 20]
    terms, model = fit_stepwise(columns, (rng.random(4000) < special.expit(truth)).astype(int), 2)
    assert np.abs(np.diff(model.evidence(design_matrix(terms, columns)), axis=0)[0] - truth).mean() < 0.15


def test_functionals_skip_unknown_values_and_stay_inside_their_utterance():
    values = np.array([[np.nan], [1], [3], [np.nan], [9], [np.nan]], dtype=np.float32)
    nan = np.nan
    expected = [
        # mean, sd, change, trend, known, min, max, first, last two
        [2, 1, 2, 0.125, 0.5, 1, 3, 1, 1, 3],
        [9, 0, nan, 0, 1, 9, 9, 9, nan, 9],
        [nan, nan, nan, nan, 0, nan, nan, nan, nan, nan],
    ]
    np.testing.assert_allclose(functionals(values, np.array([0, 4, 5, 6])), expected)
