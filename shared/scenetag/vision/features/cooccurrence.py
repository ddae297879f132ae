"""Properties of grey-level co-occurrence matrices (Haralick et al. 1973), as MATLAB defines them."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np


def cooccurrence_properties(band: np.ndarray, offsets: Sequence[tuple[int, int]], levels: int) -> np.ndarray:
    """Contrast, correlation, energy and homogeneity of a uint8 band: (offsets, 4).

    An offset is pixels (down, across), not negative. A flat band has a correlation of 1.
    """
    matrices = np.stack([cooccurrence(band, down, across, levels).ravel() for down, across in offsets])
    contrast, homogeneity, first, second, first_square, second_square = (matrices @ _cell_weights(levels)).T
    variances = first_square - first**2, second_square - second**2
    covariance = (first_square + second_square - contrast) / 2 - first * second
    spreads = np.sqrt(np.abs(variances[0] * variances[1]))
    correlation = np.divide(
        covariance, spreads, out=np.ones_like(spreads), where=np.minimum(*variances) > 1e-6
    )
    return np.stack([contrast, correlation, np.einsum("ij,ij->i", matrices, matrices), homogeneity], axis=1)


def cooccurrence(band: np.ndarray, down: int, across: int, levels: int) -> np.ndarray:
    """The (levels, levels) shares of each pair of levels at this offset."""
    height, width = band.shape
    pair = [band[: height - down, : width - across], band[down:, across:]]
    counts = cv2.calcHist(pair, [0, 1], None, [levels, levels], [0, 256, 0, 256])
    return counts.astype(np.float64) / pair[0].size


@cache
def _cell_weights(levels: int) -> np.ndarray:
    i, j = np.divmod(np.arange(levels**2), levels)
    return np.stack([(i - j) ** 2, 1 / (1 + abs(i - j)), i, j, i**2, j**2], axis=1)
