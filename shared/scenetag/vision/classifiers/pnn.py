"""A probabilistic neural network over sets of segments (Gupta et al. 2007, section 5.2)."""

import numpy as np

from scenetag.vision.classifiers.neighbours import squared_distances


def pnn_scores(
    segments: np.ndarray, patterns: np.ndarray, pattern_classes: np.ndarray, classes: int, sigma: float
) -> np.ndarray:
    """The logarithm of each class's output unit, for one photo's (segments, features).

    Each training segment is a pattern unit, excited by its nearest segment of the photo as exp(-d² / σ²).
    The paper prints that exponent without its minus sign.
    """
    excitement = -squared_distances(segments, patterns).min(axis=0).astype(np.float64) / sigma**2
    peaks = np.full(classes, -np.inf)
    np.maximum.at(peaks, pattern_classes, excitement)
    return peaks + np.log(np.bincount(pattern_classes, np.exp(excitement - peaks[pattern_classes]), classes))
