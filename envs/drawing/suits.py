"""The suit signs of the Italian and French packs, each drawn in a square of 100 units."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from trevite.envs.drawing.pen import Colour, Pen, mirrored

INK = "#23201d"
RED = "#c3272b"
GOLD = "#f2b92c"
BLUE = "#23569e"
GREEN = "#2c7a36"
BRONZE = "#96600a"
STEEL = "#9cc3e6"
WOOD = "#8a5526"


def _coins(pen: Pen) -> None:
    pen.disc(50, 50, 44, GOLD, BRONZE, 5)
    pen.disc(50, 50, 31, "#fbdc7a", BRONZE, 3)
    rays = [(24 if ray % 2 else 11, ray * math.pi / 8) for ray in range(16)]
    pen.shape([50 + reach * wave(angle) for reach, angle in rays for wave in (math.sin, math.cos)], BRONZE)
    pen.disc(50, 50, 7, RED)


def _cups(pen: Pen) -> None:
    pen.shape(mirrored([56, 54, 55, 78, 74, 88, 76, 96]), GOLD, BRONZE, 3)
    pen.shape(mirrored([84, 12, 82, 32, 75, 47, 64, 57, 54, 60]), RED, "#7d1416", 3)
    pen.box([13, 5, 87, 18], 5, GOLD, BRONZE, 3)
    pen.line([21, 33, 79, 33], GOLD, 5)
    pen.disc(50, 69, 9, GOLD, BRONZE, 3)


def _swords(pen: Pen) -> None:
    pen.shape(mirrored([50, 2, 61, 18, 59, 68]), STEEL, BLUE, 4)
    pen.line([50, 16, 50, 66], BLUE, 3)
    pen.box([44, 70, 56, 92], 2, BLUE)
    pen.box([24, 64, 76, 75], 5, GOLD, BRONZE, 3)
    pen.disc(50, 91, 8, GOLD, BRONZE, 3)


def _batons(pen: Pen) -> None:
    pen.shape([54, 70, 62, 52, 86, 46, 78, 66], GREEN)
    outline = [50, 3, 62, 6, 68, 16, 67, 30, 60, 56, 56, 80, 57, 93, 50, 97]
    pen.shape(mirrored(outline), "#b47d42", "#55330f", 4)
    for x, y in (44, 20), (56, 34), (47, 52):
        pen.disc(x, y, 4, "#55330f")
    pen.box([40, 76, 60, 86], 3, GREEN)


def _lobes(flip: int, size: float, middle: float) -> list[float]:
    """The outline of a heart, point down or with `flip` -1 point up."""
    points = []
    for angle in (step * math.pi / 24 for step in range(48)):
        rise = 13 * math.cos(angle) - 5 * math.cos(2 * angle) - 2 * math.cos(3 * angle) - math.cos(4 * angle)
        points += [50 + size * 16 * math.sin(angle) ** 3, middle - flip * size * 1.08 * rise]
    return points


def _diamonds(pen: Pen) -> None:
    pen.shape(mirrored([50, 4, 67, 29, 87, 50, 67, 71, 50, 96]), RED)


def _hearts(pen: Pen, colour: Colour = RED) -> None:
    pen.shape(_lobes(1, 2.75, 44), colour)


def _spades(pen: Pen) -> None:
    pen.shape(_lobes(-1, 2.5, 47), INK)
    pen.shape(mirrored([52, 58, 55, 82, 66, 96]), INK)


def _clubs(pen: Pen) -> None:
    for x, y in (50, 26), (28, 57), (72, 57):
        pen.disc(x, y, 21, INK)
    pen.shape(mirrored([58, 42, 53, 62, 56, 84, 66, 96]), INK)


def _life(pen: Pen) -> None:
    _hearts(pen, "#ff6b62")


class Suit(NamedTuple):
    draw: Callable[[Pen], None]  # its sign
    colour: Colour  # of its numbers and robes


# By faces, and by the suit's letter.
SUITS: dict[str, dict[str, Suit]] = {
    "italian": {
        "D": Suit(_coins, BRONZE),
        "C": Suit(_cups, RED),
        "S": Suit(_swords, BLUE),
        "B": Suit(_batons, GREEN),
    },
    "french": {
        "D": Suit(_diamonds, RED),
        "C": Suit(_hearts, RED),
        "S": Suit(_spades, INK),
        "B": Suit(_clubs, INK),
    },
}


@functools.lru_cache(maxsize=512)
def _sprite(draw: Callable[[Pen], None], size: int) -> Image.Image:
    pen = Pen((size, size), size / 100)
    draw(pen)
    return pen.finish()


def suit_sign(faces: str, suit: str, size: float) -> Image.Image:
    """A square picture of a suit's sign, `size` pixels wide."""
    return _sprite(SUITS[faces][suit].draw, round(size))


def life_sign(size: float) -> Image.Image:
    """The heart that stands for a life."""
    return _sprite(_life, round(size))
