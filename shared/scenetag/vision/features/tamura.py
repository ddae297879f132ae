"""Coarseness, contrast and directionality (Tamura, Mori and Yamawaki 1978), for each block of a picture.

Per-pixel values are found on the whole picture, so a small block's windows reach into its neighbours.
"""

import cv2
import numpy as np

from scenetag.vision.segmentation.quadtree import block_areas, block_sums

_SCALES = 4  # windows of 2 to 16 pixels
_DIRECTIONS = 16
_LEAST_GRADIENT = 12  # Tamura's threshold


def coarseness(grey: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The mean size, in pixels, of the window at which the two sides of a pixel differ most."""
    height, width = grey.shape
    strongest = np.zeros(grey.shape, np.uint8)
    best_size = np.zeros(grey.shape, np.uint8)
    for size in (2**scale for scale in range(1, _SCALES + 1)):
        half = size // 2
        means = cv2.blur(cv2.copyMakeBorder(grey, half, half, half, half, cv2.BORDER_REFLECT), (size, size))
        rows, columns = slice(half, half + height), slice(half, half + width)
        difference = np.maximum(
            cv2.absdiff(means[rows, size:], means[rows, :width]),
            cv2.absdiff(means[size:, columns], means[:height, columns]),
        )
        best_size = np.maximum(best_size, (difference >= strongest) * np.uint8(size))  # ties go to the larger
        strongest = np.maximum(strongest, difference)
    return block_sums(best_size, blocks) / block_areas(blocks)


def contrast(grey: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The standard deviation over the fourth root of the kurtosis. `owners` maps pixels to blocks."""
    counts = np.bincount((owners * 256 + grey).ravel(), minlength=(owners.max() + 1) * 256).reshape(-1, 256)
    area, *sums = (counts @ np.arange(256.0)[:, None] ** np.arange(5)).T
    mean, square, cube, fourth = sums / area
    variance = np.maximum(square - mean**2, 0)
    fourth_moment = fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4
    return variance / np.maximum(fourth_moment, 1e-3) ** 0.25


def directionality(grey: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """How closely gradients gather around their commonest direction: 1 for stripes, near 0 for none."""
    prewitt, flat = np.array([-1, 0, 1], np.float32), np.ones(3, np.float32)
    across = cv2.sepFilter2D(grey, cv2.CV_32F, prewitt, flat)
    down = cv2.sepFilter2D(grey, cv2.CV_32F, flat, prewitt)
    direction = (cv2.phase(across, down) * (_DIRECTIONS / np.pi) + 0.5).astype(np.int32) & (_DIRECTIONS - 1)
    strong = np.abs(across) + np.abs(down) >= 2 * _LEAST_GRADIENT
    cells = (owners * _DIRECTIONS + direction).ravel()
    counts = np.bincount(cells, strong.ravel(), (owners.max() + 1) * _DIRECTIONS).reshape(-1, _DIRECTIONS)
    half = _DIRECTIONS // 2
    from_peak = (np.arange(_DIRECTIONS) - counts.argmax(axis=1)[:, None] + half) % _DIRECTIONS - half
    total = counts.sum(axis=1)
    spread = (counts * from_peak**2).sum(axis=1) / np.maximum(total, 1)
    spread_of_no_direction = np.mean((np.arange(_DIRECTIONS) - half) ** 2)
    return np.maximum(1 - spread / spread_of_no_direction, 0) * (total > 0)
