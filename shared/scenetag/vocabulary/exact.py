"""Arithmetic that gives a photo the same scores alone and in any batch.

BLAS adds in an order that depends on the batch's shape and the processor, which changes the last digits,
and so now and then a tag. Whole numbers below 2**24 add up in float32 without rounding, in any order.
"""

import numpy as np

_STEPS = 4000  # two vectors of this length have no partial product above 2**24 (Cauchy-Schwarz)
_SHARE_STEPS = 2**16
_ROWS_AT_ONCE = 256  # their scores stay in the processor's cache


def in_chunks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def whole(vectors: np.ndarray) -> np.ndarray:
    """Rows of at most unit length, lengthened and rounded. This moves a cosine by about 0.0001."""
    return np.rint(vectors.astype(np.float32) * _STEPS)


class Linear:
    """`embeddings @ weights.T + offsets`, for embeddings that went through `whole`."""

    def __init__(self, weights: np.ndarray, offsets: np.ndarray | float = 0, gain: float = 1) -> None:
        weights = weights.astype(np.float32)
        lengths = np.maximum(np.linalg.norm(weights, axis=1), 1e-9)
        self._directions = whole(weights / lengths[:, None]).T
        self._gains = lengths * np.float32(gain / _STEPS**2)
        self._offsets = np.asarray(offsets, np.float32)

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return embeddings @ self._directions * self._gains + self._offsets


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along each row, in steps so coarse that any sum of them is exact."""
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.rint(powers * (_SHARE_STEPS / powers.sum(axis=1, keepdims=True))) / _SHARE_STEPS


def soft_maximum(values: np.ndarray) -> np.ndarray:
    """The log of the summed exponentials of each row, as a column."""
    peaks = values.max(axis=1, keepdims=True)
    return peaks + np.log(np.exp(values - peaks).sum(axis=1, keepdims=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logits, -30)))


def mix(weights: np.ndarray, terms: tuple[np.ndarray, ...]) -> np.ndarray:
    """A weighted sum of arrays that broadcast together. The last weight is a constant."""
    return sum((weight * term for weight, term in zip(weights[:-1], terms, strict=True)), weights[-1])
