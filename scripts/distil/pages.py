"""Made-up memes, posters and documents."""

from PIL import Image, ImageChops

from scripts.distil.sheet import BLACK, WHITE, Box, Sheet, Supply


def captioned(supply: Supply) -> Image.Image:
    """Outlined words over one photo, or over a few."""
    sheet = Sheet(supply, 420, supply.random.randint(320, 600), BLACK, WHITE, supply.typeface("Black|Bold"))
    rows, columns = supply.random.choice([(1, 1), (1, 1), (1, 1), (2, 1), (3, 1), (2, 2)])
    size = supply.random.randint(22, 44) * 2 // (rows + columns)
    style = {"anchor": "ma", "stroke_width": 2, "stroke_fill": BLACK}
    for left, top, right, bottom in _cells(sheet, rows, columns):
        sheet.photo((left, top, right, bottom))
        for y in supply.random.sample([top + 6, bottom - size * 5 // 2], 2 if rows == 1 else 1):
            words = supply.words(2, 8, "talk").upper()
            sheet.paragraph((left + 20, y, right - 20, y + size * 5 // 2), words, size, **style)
    return sheet.image


def reaction(supply: Supply) -> Image.Image:
    """Plain words above a photo, or beside each of several."""
    paper, ink = (WHITE, BLACK) if supply.chance(0.8) else (supply.grey(0, 30), WHITE)
    sheet = Sheet(
        supply, 420, supply.random.randint(380, 560), paper, ink, supply.typeface("Sans|Roboto|Comic")
    )
    size, topic = supply.random.randint(17, 28), supply.random.choice(["talk", "talk", ""])
    if supply.chance(0.6):
        split, margin = supply.random.randint(70, 160), supply.random.choice([0, 10])
        sheet.paragraph((12, 12, 410, split), supply.words(5, 22, topic), size)
        sheet.photo((margin, split, 420 - margin, sheet.height - margin))
        return sheet.image
    side = supply.random.randrange(2)
    for index, (left, top, right, bottom) in enumerate(_cells(sheet, supply.random.randint(2, 4), 2)):
        if index % 2 == side:
            sheet.photo((left, top, right, bottom))
        else:
            sheet.paragraph((left + 10, top + 24, right - 8, bottom), supply.words(2, 10, topic), size)
    return sheet.image


def poster(supply: Supply) -> Image.Image:
    sheet = Sheet(supply, 400, 400, supply.colour(), supply.random.choice([WHITE, BLACK]), supply.typeface())
    if supply.chance(0.5):
        sheet.photo((0, 0, 400, supply.random.choice([200, 400])))
    elif supply.chance(0.6):
        sheet.icon(200, 110, supply.random.randint(60, 170))
    words = supply.words(1, 12, supply.random.choice(["talk", "shop", ""]))
    box = (24, supply.random.randint(90, 260), 376, 390)
    sheet.paragraph(box, words, supply.random.randint(22, 56), anchor="ma")
    return sheet.image


def receipt(supply: Supply) -> Image.Image:
    sheet = _paper(supply, 300, supply.random.randint(480, 800), "Mono|Narrow|Condensed|Sans")
    size, shout = supply.random.randint(10, 15), str.upper if supply.chance(0.6) else str
    y = supply.random.randint(20, 70)
    while y < sheet.height - 50:
        if y < 130 or y > sheet.height - 100:
            sheet.text(150, y, shout(supply.words(2, 5, "shop")), size, anchor="ma")
        elif supply.chance(0.18):
            sheet.text(150, y, supply.random.choice("-= ") * 60, size, anchor="ma")
        else:
            sheet.text(16, y, shout(supply.words(1, 3, "shop")), size)
            sheet.text(284, y, supply.number(), size, anchor="ra")
        y += int(size * 1.4)
    return _captured(sheet)


def letter(supply: Supply) -> Image.Image:
    sheet = _paper(supply, 420, 594, "Regular")
    size, y = supply.random.randint(8, 14), 80
    sheet.text(supply.random.randint(36, 150), 36, supply.words(1, 4, "shop"), size + 8)
    while y < 490:
        bottom = y + supply.random.randint(3, 6) * size * 3 // 2
        if supply.chance(0.7):
            sheet.paragraph((36, y, 390, bottom), supply.words(20, 70), size)
        else:
            for top in range(y, bottom - size, size * 3 // 2):
                for left in range(36, 380, 87):
                    sheet.draw.rectangle((left, top, left + 87, top + size * 3 // 2), outline=sheet.ink)
                    sheet.text(left + 4, top + 2, supply.number(), size)
        y = bottom + size
    return _captured(sheet)


def _cells(sheet: Sheet, rows: int, columns: int) -> list[Box]:
    width, height = sheet.width // columns, sheet.height // rows
    corners = [(column * width, row * height) for row in range(rows) for column in range(columns)]
    return [(left, top, left + width - 2, top + height - 2) for left, top in corners]


def _paper(supply: Supply, width: int, height: int, typeface: str) -> Sheet:
    return Sheet(supply, width, height, supply.grey(232, 255), supply.grey(0, 100), supply.typeface(typeface))


def _captured(sheet: Sheet) -> Image.Image:
    """The page as a file, a scanner or a phone would give it."""
    supply, page = sheet.supply, sheet.image
    if supply.chance(0.55):
        return page.rotate(supply.random.gauss(0, 0.7), Image.Resampling.BILINEAR, fillcolor=sheet.paper)
    light = supply.photo().convert("L").resize((3, 3)).point(lambda level: 170 + level // 3)
    page = ImageChops.multiply(page, light.resize(page.size, Image.Resampling.BICUBIC).convert("RGB"))
    tilted = page.convert("RGBA").rotate(supply.random.gauss(0, 4), Image.Resampling.BILINEAR, expand=True)
    margin = supply.random.randint(0, 90)
    desk = supply.photo().crop((0, 0, 32, 32)).resize((tilted.width + 2 * margin, tilted.height + margin))
    desk.paste(tilted, (margin, margin // 2), tilted)
    return desk
