"""Logistic regression, in which every class counts alike however many examples it has."""

import numpy as np

from scenetag.vision.classifiers.scaling import Weights
from scenetag.vision.classifiers.svm import linear_weights


def fit_logistic(rows: np.ndarray, classes: np.ndarray, cost: float) -> Weights:
    """Weights for `svm.linear_scores`. A class alone always scores 0."""
    from sklearn.linear_model import LogisticRegression

    if not classes.any():
        return {"slopes": np.zeros((rows.shape[1], 1), np.float32), "bias": np.zeros(1, np.float32)}
    mean = rows.mean(axis=0)  # centred rows converge in far fewer steps
    regression = LogisticRegression(alpha=1 / cost, class_weight="balanced", max_iter=1000)
    fitted = regression.fit(rows - mean, classes)
    return linear_weights(fitted.coef_, fitted.intercept_ - fitted.coef_ @ mean)
