"""Support vector machines. Classes are numbered from 0, and none is empty."""

import warnings
from typing import Any

import numpy as np

from scenetag.vision.classifiers.neighbours import squared_distances
from scenetag.vision.classifiers.scaling import Weights


def fit_linear_svm(
    rows: Any, classes: np.ndarray, cost: float, importance: np.ndarray | None = None
) -> Weights:
    """All classes at once (Crammer and Singer 2001). `rows` may be sparse; `importance` weighs each."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a near optimum will do
        svm = LinearSVC(C=cost, multi_class="crammer_singer", tol=0.1, random_state=0).fit(
            rows, classes, importance
        )
    return linear_weights(svm.coef_, svm.intercept_)


def linear_weights(slopes: np.ndarray, bias: np.ndarray) -> Weights:
    """A column for each class, from scikit-learn's rows, of which two classes share one."""
    if len(bias) == 1:
        slopes, bias = np.concatenate([-slopes, slopes]) / 2, np.concatenate([-bias, bias]) / 2
    return {"slopes": slopes.T.astype(np.float32), "bias": bias.astype(np.float32)}


def linear_scores(weights: Weights, rows: np.ndarray) -> np.ndarray:
    return rows @ weights["slopes"] + weights["bias"]


def fit_rbf_svm(rows: np.ndarray, classes: np.ndarray, cost: float, gamma: float) -> Weights:
    """Each class against the rest; a class alone scores 0. The weights apply to `rbf_kernel`'s values."""
    from sklearn.svm import SVC

    count = classes.max() + 1
    slopes, bias = np.zeros((len(rows), count), np.float32), np.zeros(count, np.float32)
    for number in range(count if count > 1 else 0):
        svm = SVC(C=cost, gamma=gamma).fit(rows, classes == number)
        slopes[svm.support_, number], bias[number] = svm.dual_coef_[0], svm.intercept_[0]
    return {"slopes": slopes, "bias": bias}


def rbf_kernel(rows: np.ndarray, others: np.ndarray, gamma: float) -> np.ndarray:
    return np.exp(-gamma * squared_distances(rows, others))
