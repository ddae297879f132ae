"""Whether an embedding is like a class's examples at all. A classifier knows only which class is closest.

Likeness is the cosine to the class's mean, as seen from a centre that stands for photos in general. The
constants were chosen on classes of SUN397, MiniPlaces and Oliva and Torralba training photos.
"""

import numpy as np

from scenetag.vision.classifiers.scaling import Weights

_SPREADS = 2.2  # this far under its examples' mean likeness, a class ends: about 95% of it lies within
_USUAL_SPREAD, _USUAL_SPREAD_PHOTOS = 0.1, 5  # what is assumed of a class, and how many photos that is worth
_LEAST_LIKENESS = 0.16  # unrelated photos seldom reach it
_LIKENESS_OF_ONE = 0.55  # assumed where one example leaves nothing to compare
_STEEPNESS = 20


def fit_familiarity(rows: np.ndarray, classes: np.ndarray, centre: np.ndarray, strictness: float) -> Weights:
    """Each class's direction and least likeness. The least rises by `strictness` times the mean likeness."""
    directions, limits = [], []
    for number in range(classes.max() + 1):
        own = _unit(rows[classes == number] - centre)
        to_others = (_unit(own.sum(axis=0) - own) * own).sum(axis=1)
        mean = to_others.mean() if len(own) > 1 else _LIKENESS_OF_ONE
        squares = to_others.var() * len(own) + _USUAL_SPREAD**2 * _USUAL_SPREAD_PHOTOS
        spread = np.sqrt(squares / (len(own) - 1 + _USUAL_SPREAD_PHOTOS))
        directions.append(_unit(own.sum(axis=0)))
        limits.append(max(mean - _SPREADS * spread, _LEAST_LIKENESS + strictness * mean))
    return {"centre": centre, "directions": np.stack(directions), "limits": np.array(limits, np.float32)}


def familiarity(weights: Weights, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How surely each row is within its given class: from 0 to 1, with one half at the class's limit."""
    likeness = (_unit(rows - weights["centre"]) * weights["directions"][classes]).sum(axis=1)
    return 1 / (1 + np.exp(_STEEPNESS * (weights["limits"][classes] - likeness)))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-6)
