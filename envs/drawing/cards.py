"""Card faces and backs. A card too small for its pips shows its rank and one suit sign."""

import functools
import io
import itertools

from PIL import Image

from trevite.envs.drawing.courts import COURTS
from trevite.envs.drawing.pen import Pen, lettering, put
from trevite.envs.drawing.scene import BACK
from trevite.envs.drawing.suits import SUITS, suit_sign

SHAPE = 1.56  # height / width
DETAILED = 50  # the least width, in pixels, at which pips and figures can be made out
SHEET_CARD = 200  # pixels: twice the width of a large card on a page
PAPER = "#fdf9ee"
EDGE = "#6f6754"
WINE = "#8c2433"

# By rank: the pips in each row, from the top.
PIP_ROWS = {
    1: (1,),
    2: (1, 1),
    3: (1, 2),
    4: (2, 2),
    5: (2, 1, 2),
    6: (2, 2, 2),
    7: (2, 3, 2),
    8: (3, 2, 3),
    9: (3, 3, 3),
    10: (2, 3, 3, 2),
}


@functools.lru_cache(maxsize=1024)
def card_sprite(name: str, faces: str, king: int, width: int, small: bool = False) -> Image.Image:
    """A picture of one card. Callers share it.

    :param name: such as "10D", or `BACK`
    :param king: the highest rank, which decides the ranks that are court cards
    :param small: draw the plain face of a small card, whatever the width
    """
    unit = width / 100
    small = small or width < DETAILED
    pen = Pen((width, round(SHAPE * width)), unit)
    pen.box([0, 0, 99, 100 * SHAPE - 2], 9, PAPER, EDGE, 1.5)
    if name == BACK:
        _back(pen)
        return pen.finish()
    rank = int(name[:-1])
    suit = name[-1]
    colour = SUITS[faces][suit].colour
    court = rank - (king - 2)  # from 0 for the lowest court card
    if court >= 0 and not small:
        COURTS[faces][court](pen, colour)
    card = pen.finish()
    index = _index(rank, court, faces)
    if small:
        put(card, lettering(index, round(68 * unit), colour, bold=True), 50 * unit, 40 * unit)
        put(card, suit_sign(faces, suit, 72 * unit), 50 * unit, 112 * unit)
        return card
    put(card, lettering(index, round(32 * unit), colour, bold=True), 7 * unit, 21 * unit, across=0)
    if court >= 0:
        put(card, suit_sign(faces, suit, 32 * unit), 78 * unit, 22 * unit)
    else:
        _pips(card, PIP_ROWS[rank], faces, suit, unit)
    return card


@functools.cache
def pack_sheet(faces: str, king: int) -> bytes:
    """For the browser, as WebP: a column of backs and one for each rank; the suits' rows, large and small."""
    height = round(SHAPE * SHEET_CARD)
    sheet = Image.new("RGBA", (14 * SHEET_CARD, 8 * height))
    for rank, (row, suit) in itertools.product(range(king + 1), enumerate("DCSB" * 2)):
        name = f"{rank}{suit}" if rank else BACK
        card = card_sprite.__wrapped__(name, faces, king, SHEET_CARD, small=row > 3)
        sheet.paste(card, (rank * SHEET_CARD, row * height))
    content = io.BytesIO()
    sheet.save(content, "WEBP", quality=90, method=0)
    return content.getvalue()


def _index(rank: int, court: int, faces: str) -> str:
    """What is written in the card's corner."""
    if faces != "french":
        return str(rank)
    if court >= 0:
        return "JQK"[court]
    return "A" if rank == 1 else str(rank)


def _pips(card: Image.Image, rows: tuple[int, ...], faces: str, suit: str, unit: float) -> None:
    cell_height = 110 / len(rows)
    cell_width = 86 / max(rows)
    sign = suit_sign(faces, suit, min(cell_height, cell_width) * 0.96 * unit)
    for row, pips in enumerate(rows):
        for pip in range(pips):
            x = 50 + cell_width * (pip - (pips - 1) / 2)
            y = 38 + cell_height * (row + 0.5)
            put(card, sign, x * unit, y * unit)


def _back(pen: Pen) -> None:
    pen.box([8, 8, 91, 146], 4, WINE)
    for row in range(5):
        for x in (28, 72) if row % 2 else (50,):
            y = 29 + 24 * row
            pen.shape([x, y - 15, x + 13, y, x, y + 15, x - 13, y], "#d9a441")
            pen.disc(x, y, 4, WINE)
