"""Straight line segments (Iqbal and Aggarwal 1999). Lines are an (n, 2, 2) array: two ends, each x and y."""

import cv2
import numpy as np


def detect_lines(grey: np.ndarray) -> np.ndarray:
    """Line segments by LSD (von Gioi et al. 2010), which stands in for its forerunner, Burns's detector."""
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE).detect(grey)[0]
    return np.zeros((0, 2, 2), np.float32) if found is None else found.reshape(-1, 2, 2)


def merge_collinear(lines: np.ndarray, angle: float, gap: float, offset: float = 1.5) -> np.ndarray:
    """Join pieces that continue one another into longer lines.

    Two pieces join when they are within `angle` degrees, at most `gap` pixels apart along the longer one,
    and the other's middle is within `offset` pixels of its axis.
    """
    first, second = parallel_pairs(lines, angle)
    overlap, distance = overlap_and_distance(lines[first], lines[second])
    joined = (overlap >= -gap) & (distance <= offset)
    groups = _connected(len(lines), first[joined], second[joined])
    return _spanning_lines(lines, groups)


def lengths(lines: np.ndarray) -> np.ndarray:
    return np.hypot(*(lines[:, 1] - lines[:, 0]).T)


def directions(lines: np.ndarray) -> np.ndarray:
    """Unit vectors from each line's first end to its second."""
    return (lines[:, 1] - lines[:, 0]) / np.maximum(lengths(lines), 1e-6)[:, None]


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, how far `second` points to one side of `first`."""
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def parallel_pairs(lines: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each two lines within `angle` degrees of each other, the longer one first."""
    order = np.argsort(-lengths(lines), kind="stable")
    unit = directions(lines)[order]
    first, second = np.nonzero(np.abs(unit @ unit.T) >= np.cos(np.radians(angle)))
    once = first < second
    return order[first[once]], order[second[once]]


def overlap_and_distance(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of lines: their overlap along the first (negative for a gap), and how far apart they run."""
    unit = directions(first)
    start, end = second[:, 0] - first[:, 0], second[:, 1] - first[:, 0]
    along = np.einsum("ij,ij->i", start, unit), np.einsum("ij,ij->i", end, unit)
    overlap = np.minimum(np.maximum(*along), lengths(first)) - np.maximum(np.minimum(*along), 0)
    return overlap, np.abs(cross(unit, (start + end) / 2))


def _connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the groups that linked pairs form, from 0."""
    groups = np.arange(count)
    while (groups[first] != groups[second]).any():
        lowest = np.minimum(groups[first], groups[second])
        np.minimum.at(groups, first, lowest)
        np.minimum.at(groups, second, lowest)
    return np.unique(groups, return_inverse=True)[1]


def _spanning_lines(lines: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, the stretch of its longest piece's axis that covers all its pieces."""
    order = np.lexsort((-lengths(lines), groups))
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    longest = lines[order[starts]]
    origin, unit = longest[:, 0], directions(longest)
    along = np.einsum("ijk,ik->ij", lines - origin[groups, None], unit[groups])[order]
    reach = [np.minimum.reduceat(along.min(axis=1), starts), np.maximum.reduceat(along.max(axis=1), starts)]
    return origin[:, None] + np.stack(reach, axis=1)[:, :, None] * unit[:, None]
