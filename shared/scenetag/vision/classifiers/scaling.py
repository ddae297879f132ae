"""Putting features on one scale, by figures from the training set alone."""

import numpy as np

Weights = dict[str, np.ndarray]


def fit_z_scores(rows: np.ndarray) -> Weights:
    """Mean 0 and standard deviation 1."""
    return _scaling(rows.mean(axis=0), rows.std(axis=0))


def fit_shrunk_z_scores(rows: np.ndarray) -> Weights:
    """Z-scores for features of one unit, with each variance shrunk towards their mean by the weight of a row.

    In a few rows, some feature is nearly constant by chance, and would otherwise dominate every distance.
    """
    variances = rows.var(axis=0)
    shrunk_variances = (len(rows) * variances + variances.mean()) / (len(rows) + 1)
    return _scaling(rows.mean(axis=0), np.sqrt(shrunk_variances))


def fit_unit_range(rows: np.ndarray) -> Weights:
    """Least 0 and greatest 1."""
    return _scaling(rows.min(axis=0), np.ptp(rows, axis=0))


def scaled(weights: Weights, rows: np.ndarray) -> np.ndarray:
    return (rows - weights["origin"]) / weights["unit"]


def _scaling(origin: np.ndarray, unit: np.ndarray) -> Weights:
    return {"origin": origin.astype(np.float32), "unit": np.where(unit > 1e-6, unit, 1).astype(np.float32)}
