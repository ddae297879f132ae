"""From a classifier's scores to probabilities, by temperature scaling (Guo et al. 2017)."""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def fit_sharpness(scores: np.ndarray, classes: np.ndarray) -> float:
    """The factor that makes the softmax of held-out (rows, classes) scores best explain the true classes."""
    from scipy.optimize import minimize_scalar

    if not np.ptp(scores, axis=1).any():
        return 1.0
    best = minimize_scalar(lambda power: -log_likelihood(scores * 10**power, classes), bounds=(-2, 3))
    return round(10**best.x, 3)


def log_likelihood(scores: np.ndarray, classes: np.ndarray) -> float:
    """One more mistake than was seen is assumed, so that a few easy photos do not breed certainty."""
    from scipy.special import log_softmax

    rows, count = scores.shape
    doubt = 1 / (rows + 2)
    targets = np.where(np.eye(count, dtype=bool)[classes], 1 - doubt, doubt / (count - 1))
    return float((targets * log_softmax(scores, axis=1)).sum())
