"""Segments from fuzzy C-means clusters (Gupta et al. 2007, section 3.2)."""

import cv2
import numpy as np

_MOST_ROUNDS = 100


def fuzzy_c_means(
    points: np.ndarray, clusters: int, fuzziness: float = 2.0, tolerance: float = 1e-5
) -> np.ndarray:
    """The (clusters, dimensions) centres of (dimensions, points) values.

    Rounds stop when no membership moves by more than `tolerance`. The first centres are the means of equal
    slices of the points, ordered by their sum, so a picture always gives the same result.
    """
    slices = np.array_split(np.argsort(points.sum(axis=0), kind="stable"), clusters)
    centres = np.stack([points[:, members].mean(axis=1) for members in slices])
    norms = np.einsum("ij,ij->j", points, points)
    before = memberships(points, centres, fuzziness, norms)
    for _ in range(_MOST_ROUNDS):
        weights = before**fuzziness
        centres = weights @ points.T / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        after = memberships(points, centres, fuzziness, norms)
        if np.abs(after - before).max() <= tolerance:
            break
        before = after
    return centres


def memberships(
    points: np.ndarray, centres: np.ndarray, fuzziness: float, norms: np.ndarray | None = None
) -> np.ndarray:
    """How much each point belongs to each cluster: (clusters, points), columns summing to 1.

    `norms` are the points' squared lengths, for a caller that has them.
    """
    squared = (-2 * centres) @ points
    squared += np.einsum("ij,ij->j", points, points) if norms is None else norms
    squared += np.einsum("ij,ij->i", centres, centres)[:, None]
    np.maximum(squared, 1e-6, out=squared)
    closeness = (squared.min(axis=0) / squared) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(axis=0)


def cluster_map(texture: np.ndarray, clusters: int, fuzziness: float, tolerance: float) -> np.ndarray:
    """The cluster of each pixel of (values, height, width) maps, which are first scaled to 0..1.

    Centres are fitted on every other row and column; the maps are smooth, so those say as much as all.
    """
    low, high = texture.min(axis=(1, 2), keepdims=True), texture.max(axis=(1, 2), keepdims=True)
    scaled = (texture - low) / np.maximum(high - low, 1e-3)
    centres = fuzzy_c_means(scaled[:, ::2, ::2].reshape(len(scaled), -1), clusters, fuzziness, tolerance)
    belonging = memberships(scaled.reshape(len(scaled), -1), centres, fuzziness)
    return belonging.argmax(axis=0).reshape(texture.shape[1:])


def largest_segments(clusters: np.ndarray, count: int) -> np.ndarray:
    """A uint8 map of the `count` largest connected pieces of any cluster: 1 is the largest, 0 the rest."""
    pieces: np.ndarray = np.zeros(clusters.shape, np.int32)
    for cluster in range(clusters.max() + 1):
        inside = clusters == cluster
        _, numbered = cv2.connectedComponents(inside.astype(np.uint8), connectivity=8)
        pieces += (numbered + pieces.max()) * inside
    areas = np.bincount(pieces.ravel())
    largest = np.argsort(-areas, kind="stable")[: min(count, len(areas) - 1)]
    ranks = np.zeros(len(areas), np.uint8)
    ranks[largest] = np.arange(1, len(largest) + 1)
    return ranks[pieces]
