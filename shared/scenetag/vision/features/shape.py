"""The shape of a segment (Gupta et al. 2007, section 4)."""

import cv2
import numpy as np


def shape_features(inside: np.ndarray) -> np.ndarray:
    """Eccentricity, compactness and Euler number of a (height, width) bool map that is not empty.

    Eccentricity is the longest chord over the extent across it. Compactness is perimeter squared over area.
    The Euler number is pieces less holes.
    """
    contours, hierarchy = cv2.findContours(inside.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = int((hierarchy[0, :, 3] >= 0).sum())
    perimeter = sum(cv2.arcLength(contour, closed=True) for contour in contours)
    hull = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2).astype(np.float32)
    return np.array([_eccentricity(hull), perimeter**2 / inside.sum(), len(contours) - 2 * holes], np.float32)


def _eccentricity(hull: np.ndarray) -> float:
    chords = (hull[:, None] - hull[None]).reshape(-1, 2)
    x, y = chords[np.einsum("ij,ij->i", chords, chords).argmax()]
    length = np.hypot(x, y)
    across = np.ptp(hull @ [-y, x]) / max(length, 1)
    return float((length + 1) / (across + 1))  # a pixel is one wide
