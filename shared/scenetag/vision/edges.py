"""Canny's edge detector (1986), with thresholds as the papers give them."""

import cv2
import numpy as np

_FINE = 16  # the gradient is handed to OpenCV in whole numbers, so it is scaled up first
_FAINTEST_PEAK = 8.0 * _FINE  # a Sobel response of 8 is a slope of one grey level a pixel


def canny(grey: np.ndarray, sigma: float = 1.0, low: float = 0.15, high: float = 0.35) -> np.ndarray:
    """A (height, width) bool map of the edges in a uint8 picture.

    As in MATLAB, which the papers used, `low` and `high` are shares of the picture's strongest gradient.
    Unlike MATLAB, rounding noise in a flat picture does not count as a strongest gradient.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
    across = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=_FINE)
    down = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=_FINE)
    peak = max(float(cv2.magnitude(across, down).max()), _FAINTEST_PEAK / high)
    edges = cv2.Canny(
        across.astype(np.int16), down.astype(np.int16), low * peak, high * peak, L2gradient=True
    )
    return edges > 0
