"""Bayes's rule with one full-covariance Gaussian a class, and equal priors."""

import numpy as np

from scenetag.vision.classifiers.scaling import Weights


def fit_gaussians(rows: np.ndarray, classes: np.ndarray, ridge: float) -> Weights:
    """Maximum-likelihood estimates. `ridge` is added to each variance, since a class may not vary at all."""
    members = [rows[classes == number] for number in range(classes.max() + 1)]
    covariances = [np.cov(own, rowvar=False, bias=True) + ridge * np.eye(rows.shape[1]) for own in members]
    return {"means": np.stack([own.mean(axis=0) for own in members]), "covariances": np.stack(covariances)}


def gaussian_scores(weights: Weights, rows: np.ndarray) -> np.ndarray:
    """Log likelihoods, less a constant: (rows, classes). Their softmax is the posterior."""
    offsets = rows[:, None] - weights["means"]
    distances = np.einsum("rci,cij,rcj->rc", offsets, np.linalg.inv(weights["covariances"]), offsets)
    return -(distances + np.linalg.slogdet(weights["covariances"])[1]) / 2
