"""Bringing a picture to the size and colour space that a method works in."""

import cv2
import numpy as np


def as_rgb(picture: np.ndarray) -> np.ndarray:
    """A (height, width, 3) uint8 array, given that, a grey one or one with alpha."""
    picture = np.asarray(picture)
    if picture.ndim == 2:
        picture = picture[:, :, None]
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] > 4 or not picture.size:
        raise ValueError(
            f"A picture is a (height, width, 3) uint8 array, not {picture.shape} {picture.dtype}."
        )
    return np.ascontiguousarray(picture[:, :, :3] if picture.shape[2] >= 3 else picture[:, :, [0, 0, 0]])


def resize(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Stretch or squash to exactly this size, without aliasing."""
    if picture.shape[:2] == (height, width):
        return picture
    shrinks = height <= picture.shape[0] and width <= picture.shape[1]
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def with_long_side(picture: np.ndarray, long_side: int, least: int = 32) -> np.ndarray:
    """Scale the picture, keeping its shape unless a side would fall under `least` pixels."""
    height, width = (
        max(least, round(side * long_side / max(picture.shape[:2]))) for side in picture.shape[:2]
    )
    return resize(picture, height, width)


def resize_labels(labels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize a map of numbers that must not be blended."""
    return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def to_grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def to_hsv(rgb: np.ndarray) -> np.ndarray:
    """Hue, saturation and value, each over the whole of 0 to 255."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
