"""The training pictures: the bundle's photos, and others rendered from them."""

import io
import random
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import Pool as Processes
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from scripts.distil import pages, screens
from scripts.distil.sheet import Supply
from scripts.distil.storage import CANVAS, fit_canvas

SHARES = {  # of the training views
    "scenes": 0.29,
    "people": 0.15,
    "things": 0.24,
    "objects": 0.075,
    "landmarks": 0.035,
    "food": 0.03,
    "drawings": 0.04,
    "screens": 0.025,
    "rendered": 0.115,
}
WITH_TEXT = ("screens", "rendered")
RENDERERS = [*[screens.phone] * 7, screens.code, *[pages.captioned, pages.reaction] * 3]
RENDERERS += [pages.poster, pages.receipt, pages.receipt, pages.letter, pages.letter]


@dataclass
class Pool:
    names: list[str]  # each starts with its group
    pixels: torch.Tensor  # (pictures, 3, CANVAS, CANVAS) uint8; a picture lies in the top left corner
    sizes: torch.Tensor  # (pictures, 2): width and height

    def rows(self, group: str, *, held_out: bool) -> list[int]:
        members = (row for row, name in enumerate(self.names) if name.startswith(f"{group}/"))
        return [row for row in members if is_held_out(self.names[row]) == held_out]


def is_held_out(name: str) -> bool:
    return zlib.crc32(name.encode()) % 40 == 0


def load_pool(bundle: Path, rendered: int, device: str) -> Pool:
    names = [*_photos(bundle), *(f"rendered/{seed}" for seed in range(rendered))]
    with Processes() as processes:
        pixels, sizes = torch.zeros(len(names), 3, CANVAS, CANVAS, dtype=torch.uint8, device=device), []
        for row, picture in enumerate(processes.imap(partial(_picture, bundle), names, 64)):
            height, width, _ = picture.shape
            pixels[row, :, :height, :width] = torch.tensor(picture, device=device).permute(2, 0, 1)
            sizes.append((width, height))
    return Pool(names, pixels, torch.tensor(sizes, device=device))


def _picture(bundle: Path, name: str) -> np.ndarray:
    group, _, seed = name.partition("/")
    if group == "rendered":
        supply = Supply(int(seed), bundle / "fonts", partial(_any_photo, bundle))
        picture = supply.random.choice(RENDERERS)(supply)
    else:
        picture = _open(bundle, name)
    return np.asarray(fit_canvas(picture))


def _any_photo(bundle: Path, chooser: random.Random) -> Image.Image:
    return _open(bundle, chooser.choice(_sharp_photos(bundle)))


@cache
def _sharp_photos(bundle: Path) -> list[str]:
    groups = ("people/", "things/", "objects/", "drawings/")
    return [name for name in _photos(bundle) if name.startswith(groups) and not is_held_out(name)]


def _open(bundle: Path, name: str) -> Image.Image:
    return Image.open(io.BytesIO(_photos(bundle)[name])).convert("RGB")


@cache
def _photos(bundle: Path) -> dict[str, bytes]:
    return dict(member for shard in sorted(bundle.glob("photos-*.zip")) for member in _members(shard))


def _members(shard: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(shard) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist())
