import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from scenetag.vision.classifiers.calibration import fit_sharpness, softmax
from scenetag.vision.classifiers.familiarity import familiarity, fit_familiarity
from scenetag.vision.classifiers.gaussian import fit_gaussians, gaussian_scores
from scenetag.vision.classifiers.logistic import fit_logistic
from scenetag.vision.classifiers.neighbours import nearest, votes
from scenetag.vision.classifiers.pnn import pnn_scores
from scenetag.vision.classifiers.svm import fit_linear_svm, fit_rbf_svm, linear_scores, rbf_kernel


def clouds(count, spread=0.5, each=30, dimensions=3, seed=0):
    classes = np.repeat(np.arange(count), each)
    return np.random.default_rng(seed).normal(4 * np.eye(dimensions)[classes], spread), classes


def test_each_pattern_unit_is_excited_by_its_nearest_segment():
    patterns, segments = np.array([[0.0], [1.0], [3.0]]), np.array([[0.5], [5.0]])
    scores = pnn_scores(segments, patterns, np.array([0, 0, 1]), 2, sigma=2)
    assert np.exp(scores) == pytest.approx([2 * np.exp(-0.25 / 4), np.exp(-4 / 4)])


def test_the_network_still_decides_when_every_unit_underflows():
    scores = pnn_scores(np.array([[90.0]]), np.array([[0.0], [1.0]]), np.array([0, 1]), 2, sigma=0.07)
    assert np.isfinite(scores).all()
    assert scores.argmax() == 1


def test_the_posterior_is_that_of_scipys_gaussians():
    rows, classes = clouds(3, spread=2)
    fitted = [multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True)) for own in np.split(rows, 3)]
    expected = softmax(np.stack([gaussian.logpdf(rows) for gaussian in fitted], axis=1))
    assert softmax(gaussian_scores(fit_gaussians(rows, classes, 0), rows)) == pytest.approx(expected)


def test_a_class_that_never_varies_can_be_fitted():
    rows, classes = clouds(2, spread=0)
    assert (gaussian_scores(fit_gaussians(rows, classes, 1e-3), rows).argmax(axis=1) == classes).all()


def test_the_majority_of_neighbours_wins_and_the_nearest_breaks_a_tie():
    assert nearest(np.array([[2.1]]), np.arange(5.0)[:, None], 3).tolist() == [[2, 3, 1]]
    assert votes(np.array([[0, 1, 1], [2, 1, 0]]), 3).argmax(axis=1).tolist() == [1, 2]


@pytest.mark.parametrize("fit", [fit_linear_svm, fit_logistic])
@pytest.mark.parametrize("count", [2, 3])
def test_linear_weights_separate_new_points(fit, count):
    new_rows, classes = clouds(count, seed=1)
    assert (linear_scores(fit(*clouds(count), 1), new_rows).argmax(axis=1) == classes).all()


def test_plain_arrays_give_the_decision_values_of_scikit_learn():
    (rows, classes), (new_rows, _) = clouds(3, spread=2), clouds(3, spread=2, seed=1)
    expected = OneVsRestClassifier(SVC(gamma=0.2)).fit(rows, classes).decision_function(new_rows)
    ours = linear_scores(fit_rbf_svm(rows, classes, 1, 0.2), rbf_kernel(new_rows, rows, 0.2))
    assert ours == pytest.approx(expected, abs=1e-4)


def test_calibration_recovers_the_scale_of_true_log_odds():
    generator = np.random.default_rng(0)
    log_odds = generator.normal(0, 2, (4000, 3))
    classes = (log_odds + generator.gumbel(size=log_odds.shape)).argmax(axis=1)
    assert fit_sharpness(log_odds / 5, classes) == pytest.approx(5, rel=0.1)


def test_a_few_easy_examples_do_not_breed_certainty():
    scores = np.eye(2)[[0, 0, 1, 1]]
    assert softmax(scores * fit_sharpness(scores, np.array([0, 0, 1, 1]))).max() == pytest.approx(5 / 6, 0.01)


def test_new_points_of_a_class_are_familiar_and_those_of_another_are_not():
    weights = fit_familiarity(*clouds(1, each=5, dimensions=64), np.zeros(64), strictness=0)
    rows, classes = clouds(2, dimensions=64, seed=1)
    familiar = familiarity(weights, rows, np.zeros(len(rows), int)) > 0.5
    assert (familiar == (classes == 0)).mean() > 0.95
