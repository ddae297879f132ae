"""Colour moments and histograms."""

import cv2
import numpy as np


def colour_moments(picture: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Mean, spread and skew of each band in each block: (blocks, 3, bands), for values scaled to 0..1.

    Spread and skew are the square and cube roots of the central moments, so all three have one unit.
    """
    bands = range(picture.shape[2])
    counts = np.array(
        [
            [histogram(picture[top:bottom, left:right], 256, band) for band in bands]
            for top, left, bottom, right in blocks.tolist()
        ],
        np.float64,
    )
    levels, pixel_counts = np.arange(256.0), counts.sum(axis=-1)
    mean = counts @ levels / pixel_counts
    # Centring in integer levels gives a uniform block a skew of exactly 0. With raw moments, the cube root
    # amplifies a CPU-dependent rounding error, which z-scores then scale to the size of a real feature.
    deviations = levels - mean[..., None]
    squares = counts * deviations * deviations
    spread = np.sqrt(squares.sum(axis=-1) / pixel_counts)
    skew = np.cbrt((squares * deviations).sum(axis=-1) / pixel_counts)
    return (np.stack([mean, spread, skew], axis=1) / 255).astype(np.float32)


def histogram(picture: np.ndarray, bins: int, band: int = 0, levels: int = 256) -> np.ndarray:
    """How many pixels of a uint8 band fall in each of `bins` equal parts of 0 to `levels`."""
    return cv2.calcHist([picture], [band], None, [bins], [0, levels]).ravel()


def shares(counts: np.ndarray) -> np.ndarray:
    """Counts scaled to sum to 1 along the last axis, unless there are none."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-12)


def block_histograms(
    rgb: np.ndarray, owners: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's RGB histogram of `bins` cubed cells, as the arrays of a compressed sparse row matrix.

    `owners` maps pixels to blocks. Returns pixel counts, their cells, and where each block's entries start.
    """
    red, green, blue = cv2.split(cv2.LUT(rgb, (np.arange(256) * bins // 256).astype(np.uint8)))
    cells = ((owners * bins + red) * bins + green) * bins + blue
    filled, counts = np.unique(cells, return_counts=True)
    blocks, cell = np.divmod(filled, bins**3)
    return counts, cell, np.searchsorted(blocks, np.arange(blocks[-1] + 2))
