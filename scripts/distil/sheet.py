"""A picture to draw on, with a seeded supply of words, colours, icons and photos."""

import argparse
import colorsys
import inspect
import random
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

from PIL import Image, ImageDraw, ImageFont, ImageOps

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)

_MANUAL = re.findall(r"[A-Za-z]{2,12}", " ".join(topics.values()))
_SOURCE = [line for line in inspect.getsource(argparse).splitlines() if line.strip()]
_WORDS = {
    "app": "settings home search account messages music weather calendar notes photos share save cancel "
    "today profile library downloads help about privacy battery network contacts alarm tasks news map",
    "talk": "when you finally me trying to my boss friend mom nobody the it works why is that not how I "
    "feel after monday weekend sleep coffee just one more time be like never always love we are this",
    "shop": "total cash change tax invoice receipt date qty price amount item subtotal thank you no tel "
    "store street market card discount milk bread rice tea paper order table paid balance due",
}


class Supply:
    def __init__(self, seed: int, fonts: Path, photo: Callable[[random.Random], Image.Image]) -> None:
        self.random = random.Random(seed)
        self._fonts = sorted(fonts.iterdir())
        self._photo = photo

    def photo(self) -> Image.Image:
        return self._photo(self.random)

    def typeface(self, pattern: str = "^(?!FontAwesome)") -> Path:
        matching = [path for path in self._fonts if re.search(pattern, path.name)]
        return self.random.choice(matching or self._fonts)

    def words(self, least: int, most: int, topic: str = "") -> str:
        count = self.random.randint(least, most)
        if topic:
            return " ".join(self.random.choices(_WORDS[topic].split(), k=count)).capitalize()
        start = self.random.randrange(len(_MANUAL) - count)
        return " ".join(_MANUAL[start : start + count]).capitalize()

    def code(self, count: int) -> list[str]:
        start = self.random.randrange(len(_SOURCE) - count)
        return _SOURCE[start : start + count]

    def number(self) -> str:
        return f"{self.random.randint(0, 10 ** self.random.randint(1, 3))}.{self.random.randint(0, 99):02}"

    def colour(self) -> Colour:
        pick = self.random.uniform
        red, green, blue = colorsys.hsv_to_rgb(pick(0, 1), pick(0.3, 1), pick(110, 250))
        return int(red), int(green), int(blue)

    def grey(self, darkest: int, lightest: int) -> Colour:
        level, tint = self.random.randint(darkest, lightest), self.random.randint(0, 6)
        return level, level, max(0, level - tint)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability


class Sheet:
    def __init__(
        self, supply: Supply, width: int, height: int, paper: Colour, ink: Colour, face: Path
    ) -> None:
        self.supply, self.width, self.height = supply, width, height
        self.paper, self.ink, self.face = paper, ink, face
        self.image = Image.new("RGB", (width, height), paper)
        self.draw = ImageDraw.Draw(self.image)

    def text(self, x: float, y: float, words: str, size: int, ink: Colour | None = None, **style) -> None:
        self.draw.text((x, y), words, ink or self.ink, _font(self.face, size), **style)

    def paragraph(self, box: Box, words: str, size: int, ink: Colour | None = None, **style) -> None:
        """Wrapped to the box. With anchor="ma" the lines are centred."""
        left, y, right, bottom = box
        x = (left + right) / 2 if style.get("anchor") == "ma" else left
        for line in re.findall(rf"\S.{{0,{max(6, int((right - left) / size * 1.8))}}}(?=\s|$)", words):
            if y + size <= bottom:
                self.text(x, y, line, size, ink, **style)
            y += int(size * 1.25)

    def icon(self, x: float, y: float, size: int, ink: Colour | None = None) -> None:
        glyph = chr(0xF000 + 16 * self.supply.random.randrange(32) + self.supply.random.randrange(15))
        self.draw.text((x, y), glyph, ink or self.ink, _font(self.supply.typeface("Awesome"), size), "mm")

    def panel(self, box: Box, fill: Colour, radius: int = 0) -> None:
        self.draw.rounded_rectangle(box, radius, fill)

    def photo(self, box: Box) -> None:
        left, top, right, bottom = box
        self.image.paste(ImageOps.fit(self.supply.photo(), (right - left, bottom - top)), (left, top))


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
