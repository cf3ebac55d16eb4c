"""The figures of the court cards, each drawn on a card 100 units wide and 156 high."""

from collections.abc import Callable

from trevite.envs.drawing.pen import Colour, Pen, mirrored
from trevite.envs.drawing.suits import BRONZE, GOLD, INK, RED, WOOD

SKIN = "#f6cfa6"
FUR = "#ffffff"
GREY = "#b9b4ac"


def _bust(pen: Pen, robe: Colour, hair: Colour, hair_length: float) -> None:
    pen.box([31, 56, 69, hair_length], 14, hair, INK)
    pen.shape(mirrored([58, 94, 76, 102, 85, 116, 88, 146]), robe, INK)
    pen.shape(mirrored([56, 97, 56, 146]), GOLD, INK)
    pen.shape(mirrored([60, 92, 69, 100, 50, 110]), FUR, INK)
    pen.box([36, 58, 64, 95], 14, SKIN, INK)
    for x in 44, 56:
        pen.disc(x, 75, 1.7, INK)
    pen.line([46, 86, 50, 87.5, 54, 86], RED, 1.5)


def page(pen: Pen, robe: Colour) -> None:
    _bust(pen, robe, WOOD, 88)
    pen.shape([56, 55, 68, 45, 88, 47, 74, 56], GOLD, INK)
    pen.shape([27, 65, 31, 55, 46, 49, 64, 51, 72, 60, 69, 67], robe, INK)
    pen.line([30, 66, 69, 67], GOLD, 3)


def queen(pen: Pen, robe: Colour) -> None:
    _bust(pen, robe, "#d98b2b", 108)
    pen.shape(mirrored([50, 46, 56, 55, 67, 50, 64, 65]), GOLD, BRONZE)
    for x, y in (33, 49), (50, 45), (67, 49):
        pen.disc(x, y, 3, FUR, BRONZE)


def king(pen: Pen, robe: Colour) -> None:
    _bust(pen, robe, GREY, 92)
    pen.shape(mirrored([50, 81, 57, 82, 64, 79, 62, 96, 50, 112]), GREY, INK)
    pen.line([46, 87, 54, 87], RED, 1.5)
    pen.shape(mirrored([50, 39, 58, 53, 71, 42, 66, 67]), GOLD, BRONZE)
    for x in 41, 50, 59:
        pen.disc(x, 61, 2.4, RED)


def horse(pen: Pen, robe: Colour) -> None:
    pen.shape([50, 50, 68, 52, 70, 60, 80, 66, 79, 76, 88, 86, 84, 96, 90, 110, 84, 128, 60, 100], INK)
    head = [44, 40, 52, 53, 66, 64, 76, 86, 81, 116, 82, 146, 28, 146, 32, 124, 46, 102, 45, 92, 34, 98]
    pen.shape([*head, 24, 106, 15, 103, 11, 94, 22, 76, 32, 60, 39, 54], "#b9773a", INK)
    pen.shape([31, 127, 81, 116, 82, 146, 28, 146], robe, INK)
    pen.line([31, 127, 81, 116], GOLD, 4)
    pen.line([17, 85, 29, 101, 40, 84, 50, 56], RED, 2.4)
    pen.line([29, 101, 48, 114, 74, 108], RED, 2)
    pen.disc(35, 70, 2.6, INK)
    pen.disc(17, 95, 1.6, INK)


# By faces, from the lowest court card to the King.
COURTS: dict[str, tuple[Callable[[Pen, Colour], None], ...]] = {
    "italian": (page, horse, king),
    "french": (page, queen, king),
}
