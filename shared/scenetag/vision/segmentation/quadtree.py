"""Blocks that follow the picture's edges (Jamil et al. 2009), and the fixed grid that they replace.

Blocks are an (n, 4) int32 array of top, left, bottom and right, in pixels. They tile the picture.
"""

import cv2
import numpy as np


def quadtree(edges: np.ndarray, smallest: int = 16) -> np.ndarray:
    """Quarter the picture, then quarter each block that holds an edge, down to `smallest` pixels a side.

    `edges` is a (height, width) bool map. Where that is square and `smallest` times a power of two, every
    block lies on the grid of the smallest ones.
    """
    height, width = edges.shape
    edges_before = cv2.integral(edges.astype(np.uint8))
    blocks = np.array([[0, 0, height, width]], np.int32)
    if min(height, width) < 2 * smallest:
        return blocks
    leaves = []
    while len(blocks):
        blocks = _quarters(blocks)
        can_split = (blocks[:, 2:] - blocks[:, :2]).min(axis=1) >= 2 * smallest
        splits = can_split & (_sums(edges_before, blocks) > 0)
        leaves.append(blocks[~splits])
        blocks = blocks[splits]
    return np.concatenate(leaves)


def grid(height: int, width: int, cells: int = 10) -> np.ndarray:
    """`cells` by `cells` nearly equal blocks, row by row (Vogel and Schiele 2004)."""
    rows, columns = (np.arange(cells + 1) * side // cells for side in (height, width))
    row, column = np.divmod(np.arange(cells * cells), cells)
    return np.stack([rows[row], columns[column], rows[row + 1], columns[column + 1]], axis=1).astype(np.int32)


def block_areas(blocks: np.ndarray) -> np.ndarray:
    return (blocks[:, 2] - blocks[:, 0]) * (blocks[:, 3] - blocks[:, 1])


def block_sums(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The sum of a uint8 map over each block."""
    return _sums(cv2.integral(values), blocks)


def block_map(blocks: np.ndarray) -> np.ndarray:
    """A (height, width) int32 map of the block that each pixel lies in."""
    owners = np.empty(blocks[:, 2:].max(axis=0), np.int32)
    for number, (top, left, bottom, right) in enumerate(blocks.tolist()):
        owners[top:bottom, left:right] = number
    return owners


def _sums(integral: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    top, left, bottom, right = blocks.T
    return integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]


def _quarters(blocks: np.ndarray) -> np.ndarray:
    middles = (blocks[:, :2] + blocks[:, 2:]) // 2
    top, left, bottom, right, row, column = range(6)
    corners = [
        [top, left, row, column],
        [top, column, row, right],
        [row, left, bottom, column],
        [row, column, bottom, right],
    ]
    return np.hstack([blocks, middles])[:, corners].reshape(-1, 4)
