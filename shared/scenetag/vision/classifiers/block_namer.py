"""A linear SVM that gives each block of a picture a concept.

A photo is a dictionary of arrays. Its blocks' colour histograms are the compressed sparse rows `colours`,
`cells` and `starts`; `rest` is their other features, a row each. For fitting, `mask_areas` is how many
pixels of each block have each concept.
"""

from collections.abc import Sequence

import numpy as np

from scenetag.vision.classifiers.scaling import Weights, fit_z_scores, scaled
from scenetag.vision.classifiers.svm import fit_linear_svm

_REST_WEIGHT = 0.3  # z-scores would otherwise drown a histogram of unit length


def fit_block_namer(photos: Sequence[dict[str, np.ndarray]], cells: int, cost: float) -> Weights:
    """Learn each block's commonest concept. Large blocks count for more, unlabelled ones for nothing."""
    from scipy import sparse

    areas = np.concatenate([photo["mask_areas"] for photo in photos]) if photos else np.zeros((0, 1))
    labelled = areas.any(axis=1)
    concepts, classes = np.unique(areas[labelled].argmax(axis=1), return_inverse=True)
    if len(concepts) < 2:
        raise ValueError("fewer than two concepts fill a block")
    histograms = [
        sparse.csr_array(
            (photo["colours"], photo["cells"], photo["starts"]), shape=(len(photo["rest"]), cells)
        )
        for photo in photos
    ]
    scaling = fit_z_scores(rest := np.concatenate([photo["rest"] for photo in photos]))
    scaling["unit"] /= _REST_WEIGHT
    rows = sparse.hstack([sparse.vstack(histograms), sparse.csr_array(scaled(scaling, rest))], format="csr")
    importance = np.sqrt(areas[labelled].max(axis=1))
    svm = fit_linear_svm(rows[labelled], classes, cost, importance / importance.mean())
    return scaling | svm | {"concepts": concepts}


def name_blocks(weights: Weights, photo: dict[str, np.ndarray]) -> np.ndarray:
    """The concept of each block, as a column of `mask_areas`."""
    slopes, rest = weights["slopes"], scaled(weights, photo["rest"])
    by_colour = np.add.reduceat(
        slopes.take(photo["cells"], 0) * photo["colours"][:, None], photo["starts"][:-1]
    )
    scores = by_colour + rest @ slopes[-rest.shape[1] :] + weights["bias"]
    return weights["concepts"][scores.argmax(axis=1)]
