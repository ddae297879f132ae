"""Regions drawn over a picture. They may come from a resized copy of it, and are scaled to fit."""

import zlib
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from scenetag.vision.pictures import resize_labels

Colour = tuple[int, int, int]

_WHITE: Colour = (255, 255, 255)
_PALETTE: list[Colour] = [
    (230, 159, 0),
    (86, 180, 233),
    (0, 158, 115),
    (240, 228, 66),
    (213, 94, 0),
    (204, 121, 167),
    (0, 114, 178),
]
_CONCEPT_COLOURS: dict[str, Colour] = {
    "sky": (130, 200, 255),
    "water": (0, 80, 220),
    "sand": (240, 210, 120),
    "grass": (140, 230, 60),
    "rock": (150, 110, 170),
    "trunk": (130, 70, 20),
    "flower": (255, 90, 190),
    "foliage": (0, 120, 50),
    "building": (230, 70, 50),
    "road": (90, 90, 90),
}
_TINT = 0.4


def draw_blocks(rgb: np.ndarray, blocks: np.ndarray, names: Sequence[str | None] = ()) -> np.ndarray:
    """Outline blocks that tile a picture. Given a name for each (or None), tint them and add a legend."""
    scale = np.tile(np.divide(rgb.shape[:2], blocks[:, 2:].max(axis=0)), 2)
    boxes = np.rint(blocks * scale).astype(int).tolist()
    colours = {name: _colour_of(name) for name in sorted({name for name in names if name})}
    tinted = rgb.copy()
    for (top, left, bottom, right), name in zip(boxes, names, strict=False):
        if name:
            tinted[top:bottom, left:right] = colours[name]
    canvas = cv2.addWeighted(tinted, _TINT, rgb, 1 - _TINT, 0)
    for top, left, bottom, right in boxes:
        cv2.rectangle(canvas, (left, top), (right, bottom), _WHITE)
    return draw_legend(canvas, colours)


def draw_segments(rgb: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Tint and outline the segments of a uint8 map that numbers them from 1; 0 is left as it is."""
    segments = resize_labels(segments, *rgb.shape[:2])
    tinted = np.where(segments[:, :, None] > 0, np.array(_PALETTE, np.uint8)[segments % len(_PALETTE)], rgb)
    canvas = cv2.addWeighted(tinted, _TINT, rgb, 1 - _TINT, 0)
    canvas[cv2.morphologyEx(segments, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0] = _WHITE
    return canvas


def draw_lines(rgb: np.ndarray, groups: Mapping[str, np.ndarray], size: Sequence[int]) -> np.ndarray:
    """Draw named groups of (n, 2, 2) lines, which were found in a picture of `size` (height, width)."""
    canvas = rgb // 2
    scale = np.divide(rgb.shape[:2], size)[::-1]
    colours = dict(zip(groups, [_WHITE, *_PALETTE], strict=False))
    for name, lines in groups.items():
        ends = list(np.rint(lines * scale).astype(np.int32))
        cv2.polylines(canvas, ends, False, colours[name], max(1, round(scale.min())), cv2.LINE_AA)
    return draw_legend(canvas, colours)


def draw_edges(rgb: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Light up the pixels of a bool map."""
    lit = cv2.resize(edges.astype(np.uint8) * 255, rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.maximum(rgb // 2, lit[:, :, None])


def side_by_side(pictures: Mapping[str, np.ndarray], columns: int = 3) -> np.ndarray:
    """Pictures of one size, in full rows, each over its title."""
    panels = []
    for title, picture in pictures.items():
        strip = np.zeros((24, picture.shape[1], 3), np.uint8)
        cv2.putText(strip, title, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA)
        panels.append(np.pad(np.vstack([picture, strip]), ((2, 2), (2, 2), (0, 0))))
    return np.vstack([np.hstack(panels[start : start + columns]) for start in range(0, len(panels), columns)])


def draw_legend(canvas: np.ndarray, colours: Mapping[str, Colour]) -> np.ndarray:
    """Write names and their colours in the top left corner, in place."""
    row = max(14, max(canvas.shape[:2]) // 36)
    font, size = cv2.FONT_HERSHEY_SIMPLEX, row / 40
    width = 2 * row + max((cv2.getTextSize(name, font, size, 1)[0][0] for name in colours), default=0)
    canvas[: row * len(colours), :width] //= 4
    for number, (name, colour) in enumerate(colours.items()):
        top = number * row
        canvas[top + 2 : top + row - 2, 2 : row - 2] = colour
        cv2.putText(canvas, name, (row + 2, top + row * 3 // 4), font, size, _WHITE, 1, cv2.LINE_AA)
    return canvas


def _colour_of(name: str) -> Colour:
    return _CONCEPT_COLOURS.get(name, _PALETTE[zlib.crc32(name.encode()) % len(_PALETTE)])
