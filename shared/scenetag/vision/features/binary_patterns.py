"""Local binary patterns (Ojala et al.) and their centre-symmetric form (Heikkilä et al.)."""

import cv2
import numpy as np

_NEIGHBOURS = [
    (0, 1),
    (-1, 1),
    (-1, 0),
    (-1, -1),
    (0, -1),
    (1, -1),
    (1, 0),
    (1, 1),
]  # anticlockwise from east


def binary_patterns(picture: np.ndarray) -> np.ndarray:
    """A code from 0 to 255 for each inner pixel of each uint8 band.

    Bit i is set where the centre is at least as bright as neighbour i, as Bhatt and Patalia write it.
    """
    centre = _shifted(picture, 0, 0)
    codes = np.zeros_like(centre)
    for bit, (down, across) in enumerate(_NEIGHBOURS):
        codes |= (centre >= _shifted(picture, down, across)).view(np.uint8) * np.uint8(1 << bit)
    return codes


def centre_symmetric_patterns(picture: np.ndarray, threshold: int) -> np.ndarray:
    """A code from 0 to 15: bit i is set where neighbour i outshines its opposite by over `threshold`."""
    codes = np.zeros_like(_shifted(picture, 0, 0))
    for bit, (down, across) in enumerate(_NEIGHBOURS[:4]):
        excess = cv2.subtract(_shifted(picture, down, across), _shifted(picture, -down, -across))
        codes |= (excess > threshold).view(np.uint8) * np.uint8(1 << bit)
    return codes


def _shifted(picture: np.ndarray, down: int, across: int) -> np.ndarray:
    height, width = picture.shape[:2]
    return picture[1 + down : height - 1 + down, 1 + across : width - 1 + across]
