"""Smooth shapes and lettering. Pillow draws jagged edges, so each sprite is drawn large and then shrunk."""

import functools
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

OVERSAMPLING = 4

Colour = str
Points = Sequence[float]  # x, y, x, y, ...


class Pen:
    """A transparent sprite of `size` pixels, drawn on in units of `unit` pixels."""

    def __init__(self, size: tuple[int, int], unit: float = 1) -> None:
        width, height = size
        self._scale = unit * OVERSAMPLING
        self._image = Image.new("RGBA", (width * OVERSAMPLING, height * OVERSAMPLING))
        self._draw = ImageDraw.Draw(self._image)

    def _scaled(self, points: Points) -> list[float]:
        return [value * self._scale for value in points]

    def _width(self, width: float) -> int:
        return max(1, round(width * self._scale))

    def shape(self, points: Points, fill: Colour, edge: Colour | None = None, width: float = 1) -> None:
        self._draw.polygon(self._scaled(points), fill)
        if edge:
            self.line([*points, *points[:4]], edge, width)

    def line(self, points: Points, colour: Colour, width: float) -> None:
        self._draw.line(self._scaled(points), colour, self._width(width), joint="curve")

    def disc(
        self, x: float, y: float, radius: float, fill: Colour, edge: Colour | None = None, width: float = 1
    ) -> None:
        corners = self._scaled([x - radius, y - radius, x + radius, y + radius])
        self._draw.ellipse(corners, fill, edge, self._width(width))

    def box(
        self,
        corners: Points,
        radius: float,
        fill: Colour | None,
        edge: Colour | None = None,
        width: float = 1,
    ) -> None:
        self._draw.rounded_rectangle(
            self._scaled(corners), radius * self._scale, fill, edge, self._width(width)
        )

    def finish(self) -> Image.Image:
        """The sprite, at its own size."""
        return self._image.reduce(OVERSAMPLING)


def mirrored(half: Points) -> list[float]:
    """A whole outline from its right half, about the line x = 50."""
    outline = list(half)
    for x, y in reversed(list(zip(half[::2], half[1::2], strict=True))):
        outline += [100 - x, y]
    return outline


@functools.lru_cache(maxsize=64)
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own typeface, so that pictures do not depend on the fonts installed."""
    return ImageFont.load_default(size)


@functools.lru_cache(maxsize=2048)
def lettering(text: str, size: int, colour: Colour, bold: bool = False) -> Image.Image:
    """One line of text as a transparent sprite. Callers share it."""
    width = round(font(size).getlength(text)) + 2
    height = round(1.25 * size)
    sprite = Image.new("RGBA", (width, height), colour)
    mask = Image.new("L", sprite.size)
    ImageDraw.Draw(mask).text((1, 0), text, 255, font(size), stroke_width=size / 40 if bold else 0)
    sprite.putalpha(mask)
    return sprite


def put(image: Image.Image, sprite: Image.Image, x: float, y: float, across: float = 0.5) -> None:
    """Lay `sprite` on `image`, centred on `y`, with the fraction `across` of its width left of `x`."""
    corner = round(x - across * sprite.width), round(y - sprite.height / 2)
    if image.mode == "RGBA":
        image.alpha_composite(sprite, corner)
    else:
        image.paste(sprite, corner, sprite)
