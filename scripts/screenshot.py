"""Make the README's picture: tag a small folder, serve it, and photograph the page at two widths.

    python -m scripts.screenshot docs/screenshot.jpg

The landscapes are drawn here. The rest are scikit-image's public-domain and CC0 samples.
"""

import io
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageColor, ImageOps

import scenetag
from tests.support import pictures, web

SAMPLES = {
    1: "cat",
    3: "rocket",
    5: "coffee",
    8: "astronaut",
    11: "hubble_deep_field",
    13: "camera",
    15: "coins",
}
# The sky's top and horizon, the nearest land, and the sun.
PALETTES = [
    ("#3f7fc4", "#d9ecf5", "#17452f", "#ffffff"),
    ("#3b2a66", "#ffb06a", "#23122e", "#fff0c2"),
    ("#5aa4dc", "#f8e9cb", "#b5622b", "#fffbea"),
    ("#070d26", "#33508a", "#03060f", "#e9eeff"),
    ("#7fa6c9", "#f7d9d4", "#2c3f57", "#fff6ee"),
    ("#1f8bd0", "#c9f0f2", "#2f7d32", "#fffde7"),
    ("#c2452d", "#ffd98a", "#3a1410", "#fff8dc"),
]
PHOTOS = 64


def landscape(seed: int) -> Image.Image:
    """Ridges that fade into the haze, at times above a lake."""
    chance = np.random.default_rng(seed)
    width, height = [(900, 600), (800, 600), (1060, 600), (900, 600), (480, 640)][seed % 5]
    top, horizon, land, sun = (np.array(ImageColor.getrgb(each)) for each in PALETTES[seed % len(PALETTES)])
    down, across = np.mgrid[:height, :width][..., None] / height
    rgb = top + (horizon - top) * (down / 0.55).clip(0, 1)
    from_sun = np.hypot(down - chance.uniform(0.15, 0.3), across - chance.uniform(0.2, 0.8) * width / height)
    rgb += (sun - rgb) * (0.6 * np.exp(-7 * from_sun) + (0.035 - from_sun) * 300 * (from_sun < 0.035)).clip(
        0, 1
    )
    roughness = chance.uniform(1.0, 1.7)
    for ridge in range(1, 6):
        knots = (np.linspace(0, 2, 2**octave * 3) for octave in range(1, 8))
        waves = (np.interp(across[0], at, chance.normal(size=len(at))) / len(at) ** roughness for at in knots)
        below = down - (0.28 + 0.1 * ridge + sum(waves) * 6**roughness * 0.05)
        colour = horizon + (land * 0.8 + top * 0.2 - horizon) * (ridge / 5 - below * 0.5).clip(0.1, 1)
        rgb += (colour - rgb) * (below * height).clip(0, 1)
    if seed % 3 == 0:
        shore = int(height * 0.64)
        rgb[shore:] = 0.7 * rgb[shore:0:-1][: height - shore] + 0.2 * top
    return Image.fromarray(rgb.clip(0, 255).astype(np.uint8))


def fill(folder: Path) -> None:
    chance = random.Random(0)
    for number in range(PHOTOS):
        sample = SAMPLES.get(number)
        image = Image.fromarray(getattr(skimage.data, sample)()) if sample else landscape(number)
        year, month = (
            (2024, 8)
            if number < 12
            else (2024, 7)
            if number < 20
            else (chance.randint(2020, 2023), chance.randint(3, 12))
        )
        taken = pictures.exif(
            f"{year}:{month:02}:{28 - number % 20:02} 10:24:00", Make="Camera" if sample else ""
        )
        (folder / f"IMG_{4100 - number}.jpg").write_bytes(pictures.encoded(image, quality=92, exif=taken))


def photograph(browser, address: str, width: int, scheme: str) -> Image.Image:
    page = browser.new_page(
        viewport={"width": width, "height": 780}, color_scheme=scheme, device_scale_factor=1.25
    )
    page.goto(address, wait_until="networkidle")
    return ImageOps.expand(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), 1, "#c5cdcb")


def main() -> None:
    with tempfile.TemporaryDirectory() as work, scenetag.open(Path(work, "catalog.db")) as catalog:
        (folder := Path(work, "Pictures")).mkdir()
        fill(folder)
        catalog.tag(folder, profile="best")
        coffee = catalog.photo(folder / "IMG_4095.jpg")
        with web.serving(catalog) as address, web.chromium() as browser:
            wide = photograph(browser, address, 1180, "light")
            narrow = photograph(browser, f"{address}?photo={coffee.id}", 370, "dark")
    both = Image.new("RGB", (wide.width + 24 + narrow.width, wide.height), "white")
    both.paste(wide)
    both.paste(narrow, (wide.width + 24, 0))
    both.save(sys.argv[1], quality=80, optimize=True, subsampling=0)


if __name__ == "__main__":
    main()
