"""What a picture looks like at its edges, and how straight they are."""

import cv2
import numpy as np

from scenetag.vision.features.colour import shares
from scenetag.vision.features.wavelets import local_mean_and_spread


def edge_histograms(grey: np.ndarray, edges: np.ndarray, window: int, bins: int) -> np.ndarray:
    """Histograms of the local mean and standard deviation at edge pixels: (2, bins) (Bhatt and Patalia 2017).

    Bins span all that is possible (0 to 256 and 0 to 128), so they mean the same in every picture.
    """
    mask = edges.view(np.uint8)
    mean, spread = local_mean_and_spread(grey, window)
    counts = [
        cv2.calcHist([values], [0], mask, [bins], [0, top]) for values, top in ((mean, 256), (spread, 128))
    ]
    return shares(np.reshape(counts, (2, bins)))


def straight_edges(edges: np.ndarray, shortest: float, tolerance: float = 1.5) -> np.ndarray:
    """Those pixels of a bool edge map that lie on a straight run of `shortest` pixels or more.

    A run is straight while the edge stays within `tolerance` pixels of its chord.
    """
    chains, _ = cv2.findContours(edges.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    straight = np.zeros(edges.shape, np.uint8)
    for chain in (chain for chain in chains if len(chain) >= shortest):
        corners = cv2.approxPolyDP(chain, tolerance, closed=True).reshape(-1, 2)
        runs = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
        long_runs = runs[np.linalg.norm(runs[:, 0] - runs[:, 1], axis=1) >= shortest]
        cv2.polylines(straight, list(long_runs), False, (1,), thickness=3)
    return edges & (straight > 0)
