"""Local wavelet energy, the texture of Gupta et al. 2007 (section 3.1)."""

import cv2
import numpy as np
import pywt


def wavelet_texture(rgb: np.ndarray, wavelets: tuple[str, ...], smoothing: float, window: int) -> np.ndarray:
    """Describe each pixel of a half-size picture: (9 per wavelet, height / 2, width / 2) float32.

    Each band is split into approximation, horizontal and vertical detail. Their magnitudes are smoothed
    with a Gaussian of `smoothing` pixels. The values are the approximation's mean and each detail's spread
    within `window` pixels. The spread is the root of the standard deviation: the paper's variance
    leaves all but the roughest pixels near 0.
    """
    maps = []
    for band in cv2.split(rgb.astype(np.float32) / 255):
        for wavelet in wavelets:
            approximation, *details = (
                cv2.GaussianBlur(np.abs(response), (0, 0), smoothing) for response in subbands(band, wavelet)
            )
            maps.append(cv2.blur(approximation, (window, window)))
            maps.extend(np.sqrt(local_mean_and_spread(detail, window)[1]) for detail in details)
    return np.stack(maps)


def subbands(band: np.ndarray, wavelet: str) -> list[np.ndarray]:
    """Approximation, horizontal and vertical detail of one level of the discrete wavelet transform.

    These are `pywt.dwt2`'s values without its padding. OpenCV applies the filters several times faster.
    """
    filters = pywt.Wavelet(wavelet)
    low, high = (np.array(taps[::-1], np.float32) for taps in (filters.dec_lo, filters.dec_hi))
    anchor = (len(low) // 2 - 1) // 2 * 2  # near the middle tap, and even, to keep pywt's phase
    return [
        cv2.sepFilter2D(band, -1, across, down, anchor=(anchor, anchor), borderType=cv2.BORDER_REFLECT)[
            ::2, ::2
        ]
        for across, down in ((low, low), (low, high), (high, low))
    ]


def local_mean_and_spread(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of the `window` by `window` pixels around each pixel."""
    mean = cv2.boxFilter(values, cv2.CV_32F, (window, window))
    mean_square = cv2.sqrBoxFilter(values, cv2.CV_32F, (window, window))
    return mean, np.sqrt(np.maximum(mean_square - mean * mean, 0))
