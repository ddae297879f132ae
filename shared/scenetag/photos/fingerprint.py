"""Recognising a resized or recompressed copy of a picture.

A picture is averaged down to a grid of grey cells. The signs of the grid's lowest frequencies make a
key, by which an index finds candidates; a copy may differ in the signs that were nearly zero, so those
are tried both ways. A candidate must then agree in every cell. If it has the same size, as two memes of
one template do, it must also agree in a checksum of each tile's fine detail, which any other text upsets.

The catalog stores only three low bits of each measure: the newcomer's own measures supply the rest.
Stored fingerprints depend on every constant here but the tolerances.
"""

import functools
import hashlib
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from scenetag.photos.facts import Facts

KEY_BITS = 48

_GRID = 32
_TILES, _TILE_SIDE = 16, 8
_CELLS = _GRID**2
_MEASURES = _CELLS + _TILES**2
_FLAT_RANGE = 6  # grey levels; a picture with less has nothing to be recognised by
_DOUBTFUL_BITS = 4
_STEP, _STORED_BITS = 3, 3
_PERIOD = _STEP << _STORED_BITS
_COLOUR_TOLERANCE = 8
_SHAPE_TOLERANCE = 0.02

_COLOUR_BYTES = 12
_SKETCH_BYTES = _COLOUR_BYTES + _MEASURES * _STORED_BITS // 8
_KEYS_START = _SKETCH_BYTES + _MEASURES

_COIN_TOSSES = np.frombuffer(hashlib.shake_128(b"tiles").digest((_TILES * _TILE_SIDE) ** 2), np.uint8) & 1
_SIGNS = (2 * _COIN_TOSSES.astype(np.float32) - 1).reshape(_TILES * _TILE_SIDE, -1)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_PLANES = np.arange(_STORED_BITS, dtype=np.uint8)[:, None]
# Lowest first: the steadiest signs lead the key, so the keys of one search lie close together in the index.
_FREQUENCIES = sorted(((v, u) for v in range(7) for u in range(7)), key=sum)[1:]
_ROWS, _COLUMNS = np.array(_FREQUENCIES).T
_BIT_VALUES = 1 << np.arange(KEY_BITS, dtype=np.int64)[::-1]


class Representative(NamedTuple):
    """What is kept of a photo that newcomers are compared with."""

    photo_id: int
    key: int
    width: int
    height: int
    format: str
    sketch: bytes


@dataclass(frozen=True, slots=True)
class Fingerprint:
    sketch: bytes  # the part that is stored
    measures: bytes  # the cells, then the tiles
    keys: tuple[int, ...]  # its own, then those under which a copy may have been stored

    @classmethod
    def from_bytes(cls, data: bytes) -> Fingerprint:
        keys = struct.unpack_from(f"<{(len(data) - _KEYS_START) // 8}q", data, _KEYS_START)
        return cls(data[:_SKETCH_BYTES], data[_SKETCH_BYTES:_KEYS_START], keys)

    def original_among(self, candidates: Sequence[Representative], facts: Facts) -> Representative | None:
        """The closest candidate that shows the same picture, if any does."""
        sketches = np.frombuffer(b"".join(each.sketch for each in candidates), np.uint8)
        colours, low_bits = np.split(sketches.reshape(-1, _SKETCH_BYTES), [_COLOUR_BYTES], axis=1)
        own_colours = np.frombuffer(self.sketch, np.uint8, _COLOUR_BYTES).astype(np.int16)
        measures = np.frombuffer(self.measures, np.uint8)
        cells = measures[:_CELLS].reshape(_GRID, _GRID)
        contrast = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, _NEIGHBOURS).ravel()
        levels, share, detail = np.array([_tolerance(facts, each) for each in candidates], np.float32).T
        differences, tile_differences = np.split(_differences(measures, low_bits), [_CELLS], axis=1)
        same = (differences <= levels[:, None] + share[:, None] * contrast).all(axis=1)
        same &= tile_differences.max(axis=1) <= detail
        same &= np.abs(colours - own_colours).max(axis=1) <= _COLOUR_TOLERANCE
        return (
            candidates[np.flatnonzero(same)[differences[same].sum(axis=1).argmin()]] if same.any() else None
        )


def fingerprint(rgb: np.ndarray) -> bytes:
    """What `Fingerprint.from_bytes` reads, or nothing for a flat picture."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    cells = _windows(grey.shape[0]) @ grey.astype(np.float32) @ _windows(grey.shape[1]).T
    if np.ptp(cells) < _FLAT_RANGE or min(grey.shape) < 2:
        return b""
    measures = np.concatenate([np.rint(cells), np.rint(_tiles(grey)) % _PERIOD], axis=None).astype(np.uint8)
    low_bits = np.packbits((measures // _STEP >> _PLANES) & 1)
    return _quarter_colours(rgb) + low_bits.tobytes() + measures.tobytes() + _keys(cells)


def _tiles(grey: np.ndarray) -> np.ndarray:
    """Each tile's pixels, added up with fixed random signs."""
    side = _TILES * _TILE_SIDE
    square = cv2.resize(cv2.resize(grey, (2 * side, 2 * side)), (side, side), interpolation=cv2.INTER_AREA)
    return _STEP * cv2.resize(square * _SIGNS, (_TILES, _TILES), interpolation=cv2.INTER_AREA)


@functools.lru_cache(maxsize=64)
def _windows(length: int) -> np.ndarray:
    """Overlapping triangles, whose averages hardly depend on how a copy was resampled."""
    pixels = (np.arange(length, dtype=np.float32) + 0.5) * (_GRID / length) - 0.5
    reach = max(1, _GRID / length)
    weights = np.maximum(0, reach - np.abs(pixels - np.arange(_GRID, dtype=np.float32)[:, None]))
    return weights / weights.sum(axis=1, keepdims=True)


def _quarter_colours(rgb: np.ndarray) -> bytes:
    row, column = rgb.shape[0] // 2, rgb.shape[1] // 2
    quarters = rgb[:row, :column], rgb[:row, -column:], rgb[-row:, :column], rgb[-row:, -column:]
    return bytes(round(channel) for quarter in quarters for channel in cv2.mean(quarter)[:3])


def _keys(cells: np.ndarray) -> bytes:
    strengths = cv2.dct(cells)[_ROWS, _COLUMNS]
    # Symmetric drawings have many frequencies of exactly zero, so the line is drawn a little above it.
    margins = strengths - 0.03 * np.abs(strengths).mean()
    keys = [int(_BIT_VALUES @ (margins > 0))]
    for bit in _BIT_VALUES[np.argsort(np.abs(margins))[:_DOUBTFUL_BITS]].tolist():
        keys += [key ^ bit for key in keys]
    return struct.pack(f"<{len(keys)}q", *keys)


def _differences(measures: np.ndarray, low_bits: np.ndarray) -> np.ndarray:
    """For each candidate, how far each measure is from the nearest value that has the stored low bits."""
    planes = np.unpackbits(low_bits, axis=1).reshape(len(low_bits), _STORED_BITS, -1)
    steps = (planes * (1 << _PLANES)).sum(axis=1, dtype=np.int8)
    apart = np.abs((measures % _PERIOD).astype(np.int8) - (steps * _STEP + _STEP // 2))
    return np.minimum(apart, _PERIOD - apart)


def _tolerance(new: Facts, known: Representative) -> tuple[float, float, float]:
    """How far a copy may stray: a cell by grey levels plus a share of the contrast around it, and a tile."""
    short_side = min(new.width, new.height, known.width, known.height)
    stretch = (new.width * known.height) / (new.height * known.width)
    if abs(stretch - 1) > _SHAPE_TOLERANCE + 1 / short_side:
        return -1, 0, -1
    compression = (220 / short_side) ** 2  # it disturbs a measure more, the fewer pixels that has
    if (new.format == "HEIF") != (known.format == "HEIF"):
        return 6 + compression, 0.08, np.inf  # seen through its reduced copy, which phones shift a little
    if (new.width, new.height) != (known.width, known.height):
        return 5 + compression, 0.035, np.inf
    # Each format is reduced in its own way, so fine detail is comparable only within one.
    return 3 + compression, 0.01, 4 + 3.5 * compression if new.format == known.format else np.inf
