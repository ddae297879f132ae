"""Perceptual grouping of lines into L and U junctions and parallel groups (Iqbal and Aggarwal 1999).

The `in_*` functions say of each line whether it takes part.
"""

from typing import NamedTuple

import numpy as np

from scenetag.vision.segmentation.lines import (
    cross,
    directions,
    lengths,
    overlap_and_distance,
    parallel_pairs,
)


class Corners(NamedTuple):
    """L junctions, each listed twice: once from either of its lines."""

    line: np.ndarray
    end: np.ndarray  # which end of `line` is at the corner: 0 or 1
    arm: np.ndarray  # the other line
    side: np.ndarray  # which side of `line` the arm points to: 0 or 1


def find_corners(lines: np.ndarray, slack: float, reach: float) -> Corners:
    """Pairs of lines within `slack` degrees of a right angle, whose ends lie within `reach` pixels."""
    x, y = lines.reshape(-1, 2).T
    near, other = np.nonzero((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 <= reach**2)
    (line, end), (arm, arm_end) = np.divmod(near, 2), np.divmod(other, 2)
    unit = directions(lines)
    sine = cross(unit[line], unit[arm]) * (1 - 2 * arm_end)  # the arm points away from the corner
    square = np.abs(sine) >= np.cos(np.radians(slack))
    return Corners(line[square], end[square], arm[square], (sine[square] > 0).astype(int))


def in_l_junctions(count: int, corners: Corners) -> np.ndarray:
    return np.bincount(corners.line, minlength=count) > 0


def in_u_junctions(count: int, corners: Corners) -> np.ndarray:
    """A U is a line with a corner at each end, and both arms on the same side."""
    has_arm = np.zeros((count, 2, 2), bool)
    has_arm[corners.line, corners.side, corners.end] = True
    of_a_u = has_arm[corners.line, corners.side].all(axis=1)
    return np.bincount(np.concatenate([corners.line[of_a_u], corners.arm[of_a_u]]), minlength=count) > 0


def in_significant_groups(
    lines: np.ndarray, in_junction: np.ndarray, angle: float, likeness: float, overlap: float
) -> np.ndarray:
    """A group is a line and its parallels. It is significant when one of them is in a junction.

    Parallels are within `angle` degrees; the shorter has at least `likeness` of the longer's length, and
    more than the share `overlap` of it runs beside the longer.
    """
    longer, shorter = parallel_pairs(lines, angle)
    length = lengths(lines)
    beside, _ = overlap_and_distance(lines[longer], lines[shorter])
    grouped = (length[shorter] >= likeness * length[longer]) & (beside > overlap * length[shorter])
    leader = np.concatenate([longer[grouped], shorter[grouped]])
    member = np.concatenate([shorter[grouped], longer[grouped]])
    significant = np.bincount(leader, in_junction[leader] | in_junction[member], len(lines)) > 0
    return significant | (np.bincount(member, significant[leader], len(lines)) > 0)
