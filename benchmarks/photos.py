"""Folders of distinct photos for timing, made from a few originals."""

import io
import itertools
import random
from pathlib import Path

from PIL import Image, ImageChops, JpegImagePlugin

_VIEWS = 6  # of each original; making one costs as much as tagging several


def distinct_photos(originals: Path, folder: Path, count: int) -> Path:
    """Fill `folder` with `count` JPEG files of the originals' sizes, no two with the same bytes.

    Files that are already there are kept.
    """
    folder.mkdir(parents=True, exist_ok=True)
    targets = [folder / f"{number:06}.jpg" for number in range(count)]
    for surplus in set(folder.glob("[0-9]" * 6 + ".jpg")) - set(targets):
        surplus.unlink()
    if all(target.exists() for target in targets):
        return folder
    sources = sorted(originals.glob("*.[jJ][pP]*[gG]"))
    if not sources:
        raise SystemExit(f"There are no JPEG files in {originals}")
    wanted = itertools.islice(itertools.product(range(_VIEWS), sources), count)
    views = [_view(source, view) for view, source in wanted]
    for target, jpeg in zip(targets, itertools.cycle(views)):
        if not target.exists():
            target.write_bytes(jpeg + target.name.encode())  # decoders ignore what follows the picture
    return folder


def _view(source: Path, number: int) -> bytes:
    """The original, or its picture rolled sideways and saved with the same quality and metadata."""
    if number == 0:
        return source.read_bytes()
    with Image.open(source) as image:
        rolled = ImageChops.offset(image, random.Random(number).randrange(image.width), 0)
        settings = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
        settings |= {
            key: image.info[key] for key in ("exif", "icc_profile", "progressive") if key in image.info
        }
    file = io.BytesIO()
    rolled.save(file, "JPEG", **settings)
    return file.getvalue()
