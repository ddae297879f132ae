"""How the bundle and the adapter store what they hold."""

import numpy as np
from PIL import Image

CANVAS = 256  # no side of a packed photo is longer


def fit_canvas(picture: Image.Image) -> Image.Image:
    return picture.resize((min(picture.width, CANVAS), min(picture.height, CANVAS)), Image.Resampling.BICUBIC)


def to_int8(name: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """A matrix as 8-bit codes, with a step for each row under NAME.steps."""
    steps = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / 127
    return {name: np.ascontiguousarray(np.rint(matrix / steps), np.int8), f"{name}.steps": steps}


def from_int8(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        name: tensor.astype(np.float32) * tensors.get(f"{name}.steps", 1)
        for name, tensor in tensors.items()
        if not name.endswith(".steps")
    }
