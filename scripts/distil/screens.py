"""Made-up screenshots. A block draws itself at a height, and returns the height below it."""

from PIL import Image

from scripts.distil.sheet import WHITE, Colour, Sheet, Supply


def phone(supply: Supply) -> Image.Image:
    sheet, accent = (
        _themed(supply, 360, supply.random.choice([640, 720, 780]), "Roboto-[RM]"),
        supply.colour(),
    )
    blocks = supply.random.sample([_row, _row, _row, _chat, _card, _grid, _chart, _form, _prose], 3)
    blocks = blocks[: supply.random.choice([1, 1, 2, 3])]
    y, end = 84, sheet.height * supply.random.uniform(0.4, 1.6)
    while y < min(end, sheet.height):
        y = supply.random.choice(blocks)(sheet, y, accent)
    _bars(sheet, accent)
    if supply.chance(0.15):
        _dialog(sheet, accent)
    return _framed(sheet) if supply.chance(0.15) else sheet.image


def code(supply: Supply) -> Image.Image:
    size, width = supply.random.randint(9, 18), supply.random.randint(400, 700)
    sheet = _themed(supply, width, supply.random.randint(240, 460), "Mono")
    inks = [sheet.ink, sheet.ink, supply.colour(), supply.colour()]
    for number, line in enumerate(supply.code(int(sheet.height / size / 1.4))):
        sheet.text(8, 8 + number * size * 1.4, f"{number + 1:2} {line}", size, supply.random.choice(inks))
    return sheet.image


def _themed(supply: Supply, width: int, height: int, typeface: str) -> Sheet:
    light, dark = supply.grey(238, 255), supply.grey(0, 55)
    paper, ink = (dark, light) if supply.chance(0.35) else (light, dark)
    return Sheet(supply, width, height, paper, ink, supply.typeface(typeface))


def _shade(sheet: Sheet, share: float = 0.1) -> Colour:
    red, green, blue = (int(a + (b - a) * share) for a, b in zip(sheet.paper, sheet.ink, strict=True))
    return red, green, blue


def _bars(sheet: Sheet, accent: Colour) -> None:
    supply, bottom = sheet.supply, sheet.height
    fill, ink = (accent, WHITE) if supply.chance(0.55) else (sheet.paper, sheet.ink)
    sheet.panel((0, 0, 360, 76), fill)
    clock = f"{supply.random.randint(1, 23)}:{supply.random.randint(10, 59)}"
    sheet.text(12, 5, clock, 12, ink)
    for x in (308, 326, 344):
        sheet.icon(x, 12, 11, ink)
    sheet.text(64, 38, supply.words(1, 2, "app"), 20, ink)
    for x in (26, 334, 294)[: supply.random.randint(1, 3)]:
        sheet.icon(x, 50, 18, ink)
    if supply.chance(0.4):
        sheet.panel((288, bottom - 124, 344, bottom - 68), accent, 28)
        sheet.text(316, bottom - 96, "+", 28, WHITE, anchor="mm")
    if supply.chance(0.5):
        sheet.panel((0, bottom - 44, 360, bottom), supply.grey(0, 20))
        for x, sides in ((90, 3), (180, 20), (270, 4)):
            sheet.draw.regular_polygon((x, bottom - 22, 9), sides, 90, outline=WHITE, width=2)
    elif supply.chance(0.6):
        sheet.panel((0, bottom - 56, 360, bottom), _shade(sheet))
        for x in range(45, 360, 90):
            sheet.icon(x, bottom - 36, 18)
            sheet.text(x, bottom - 14, supply.words(1, 1, "app"), 11, anchor="mm")


def _row(sheet: Sheet, y: int, accent: Colour) -> int:
    supply = sheet.supply
    if sum(accent) % 3:
        sheet.icon(32, y + 28, 20, accent)
    else:
        sheet.photo((12, y + 6, 56, y + 50))
    sheet.text(68, y + 8, supply.words(1, 3, "app"), 16)
    sheet.text(68, y + 30, supply.words(2, 5), 13, _shade(sheet, 0.6))
    if supply.chance(0.3):
        sheet.panel((308, y + 18, 344, y + 36), supply.random.choice([accent, _shade(sheet, 0.3)]), 9)
    if accent[0] % 2:
        sheet.draw.line((0, y + 58, 360, y + 58), _shade(sheet))
    return y + 60


def _chat(sheet: Sheet, y: int, accent: Colour) -> int:
    width, lines, own = sheet.supply.random.randint(120, 270), sheet.supply.random.randint(1, 3), y % 3 == 0
    left, bottom = (348 - width if own else 12), y + 18 * lines + 18
    sheet.panel((left, y, left + width, bottom), accent if own else _shade(sheet), 14)
    words = sheet.supply.words(4, 20, "talk")
    sheet.paragraph((left + 10, y + 9, left + width - 10, bottom), words, 14, WHITE if own else None)
    return bottom + 7


def _card(sheet: Sheet, y: int, accent: Colour) -> int:
    height = sheet.supply.random.choice([0, 0, 160, 240])
    sheet.panel((10, y, 350, y + height + 80), _shade(sheet), 10)
    if height:
        sheet.photo((10, y, 350, y + height))
    sheet.text(22, y + height + 10, sheet.supply.words(1, 3, "app"), 18, accent)
    sheet.paragraph((22, y + height + 36, 340, y + height + 76), sheet.supply.words(4, 16), 13)
    return y + height + 90


def _grid(sheet: Sheet, y: int, accent: Colour) -> int:
    side = 360 // (3 + accent[1] % 4)
    for x in range(0, 360, side):
        box = (x + 3, y + 3, x + side - 3, y + side - 3)
        if accent[0] % 3 == 0:
            sheet.photo(box)
        elif accent[0] % 3 == 1:
            sheet.panel(box, sheet.supply.colour(), 14)
            sheet.icon(x + side / 2, y + side / 2, side // 2, WHITE)
        else:
            sheet.panel(box, _shade(sheet), 6)
            sheet.text(x + side / 2, y + side / 2, str(sheet.supply.random.randrange(10)), 26, anchor="mm")
    return y + side


def _chart(sheet: Sheet, y: int, accent: Colour) -> int:
    supply = sheet.supply
    sheet.text(180, y + 30, supply.number(), supply.random.randint(22, 50), anchor="mm")
    points = [(x, y + supply.random.randint(70, 200)) for x in range(24, 330, 26)]
    if supply.chance(0.3):
        sheet.draw.arc((105, y + 64, 255, y + 214), -90, supply.random.randint(0, 270), accent, 14)
    elif supply.chance(0.5):
        sheet.draw.line(points, accent, 3)
    else:
        for x, top in points:
            sheet.panel((x, top, x + 18, y + 210), accent)
    return y + 230


def _form(sheet: Sheet, y: int, accent: Colour) -> int:
    if sheet.supply.chance(0.3):
        sheet.panel((50, y + 10, 310, y + 52), accent, 4 + accent[2] % 16)
        sheet.text(180, y + 31, sheet.supply.words(1, 2, "app").upper(), 15, WHITE, anchor="mm")
    else:
        sheet.draw.rounded_rectangle((18, y + 8, 342, y + 54), 5, outline=_shade(sheet, 0.4))
        sheet.text(30, y + 22, sheet.supply.words(1, 3, "app"), 15)
    return y + 66


def _prose(sheet: Sheet, y: int, accent: Colour) -> int:
    sheet.text(16, y + 6, sheet.supply.words(1, 3), 18, accent)
    sheet.paragraph((16, y + 34, 344, y + 130), sheet.supply.words(15, 45), 14)
    return y + 134


def _dialog(sheet: Sheet, accent: Colour) -> None:
    sheet.image.paste(sheet.image.point(lambda level: level // 2))
    sheet.panel((8, 230, 352, 440), sheet.paper, 12)
    _form(sheet, _prose(sheet, 236, accent), accent)


def _framed(screen: Sheet) -> Image.Image:
    """As in an advertisement: the phone below a slogan."""
    supply = screen.supply
    sheet = Sheet(supply, 460, 860, supply.colour(), WHITE, supply.typeface())
    sheet.paragraph((20, 30, 440, 130), supply.words(2, 6, "app"), 34, anchor="ma")
    sheet.panel((38, 140, 422, 190 + screen.height), supply.grey(0, 40), 30)
    sheet.image.paste(screen.image, (50, 165))
    return sheet.image
