"""Nearest neighbours."""

import numpy as np


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each row to each of `others`: (rows, others)."""
    norms = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.maximum(norms - 2 * rows @ others.T, 0)


def nearest(rows: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """The numbers of the `count` nearest of `others` to each row, nearest first."""
    return np.stack(
        [np.argsort(squared_distances(row[None], others)[0], kind="stable")[:count].copy() for row in rows]
    )


def votes(neighbours: np.ndarray, classes: int) -> np.ndarray:
    """Count (rows, k) neighbours' classes, nearest first, into (rows, classes). The nearest breaks a tie."""
    weights = 1 + 0.5 ** np.arange(2, neighbours.shape[1] + 2)  # the extras never add up to a vote
    return np.einsum("ijk,j->ik", np.eye(classes)[neighbours], weights)
