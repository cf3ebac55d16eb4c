"""The middle of the table: spreads of cards and lines of text, shrunk together until they fit."""

import textwrap
from collections.abc import Iterator

from PIL import Image

from trevite.envs.drawing import colours
from trevite.envs.drawing.cards import card_sprite
from trevite.envs.drawing.pen import Pen, lettering, put
from trevite.envs.drawing.scene import Card, Scene, Spread
from trevite.envs.drawing.seating import Box

# From roomy to tight: the widths of a large and of a small card, and the size of the text.
SIZES = ((84, 52, 16), (76, 36, 16), (64, 30, 15), (56, 26, 14), (50, 22, 13))
LETTER_WIDTH = 0.54  # of the text's size, at most, over a line
SPACE = 4

Row = list[Image.Image]


def draw_middle(image: Image.Image, scene: Scene, box: Box) -> None:
    left, top, right, bottom = box
    for sizes in SIZES:
        rows = list(_rows(scene, right - left, *sizes))
        heights = [SPACE + max(sprite.height for sprite in row) for row in rows]
        if sum(heights) <= bottom - top:
            break
    y = max(top, (top + bottom - sum(heights)) / 2)
    for row, height in zip(rows, heights, strict=True):
        if y + height > bottom:
            return
        x = (left + right - sum(sprite.width for sprite in row)) / 2
        for sprite in row:
            put(image, sprite, x, y + height / 2, across=0)
            x += sprite.width
        y += height


def _rows(scene: Scene, room: float, large: int, small: int, text: int) -> Iterator[Row]:
    if scene.result:
        yield [lettering(scene.result, round(1.6 * text), colours.TURN, bold=True)]
    spreads = [spread for spread in scene.spreads if spread.cards]
    if chief := [_labelled(scene, spread, large, text) for spread in spreads if spread.large]:
        yield chief
    for spread in spreads:
        if not spread.large:
            yield [lettering(spread.label, text - 2, colours.SOFT)]
            cards = [_captioned(scene, card, small, text - 3) for card in spread.cards]
            abreast = int(room // cards[0].width)
            yield from (cards[first : first + abreast] for first in range(0, len(cards), abreast))
    for line in scene.lines:
        for part in textwrap.wrap(line, int(room / (LETTER_WIDTH * text))):
            yield [lettering(part, text, colours.TEXT)]


def _captioned(scene: Scene, card: Card, width: int, text: int) -> Image.Image:
    """A card with its caption below, and a frame if it is marked."""
    face = card_sprite(card.name, scene.faces, scene.king, width)
    caption = lettering(card.caption, text, colours.TURN if card.marked else colours.SOFT, card.marked)
    wide, tall = face.width + SPACE + 2, face.height + SPACE + 2
    sprite = Image.new("RGBA", (wide, tall + caption.height * bool(card.caption)))
    if card.marked:
        frame = Pen((wide, tall))
        frame.box([0, 0, wide, tall], 3 + width / 11, colours.LOSS)
        sprite.paste(frame.finish())
    put(sprite, face, wide / 2, tall / 2)
    if card.caption:
        put(sprite, caption, wide / 2, tall + caption.height / 2)
    return sprite


def _labelled(scene: Scene, spread: Spread, width: int, text: int) -> Image.Image:
    cards = [_captioned(scene, card, width, text) for card in spread.cards]
    label, span = lettering(spread.label, text - 1, colours.SOFT), len(cards) * cards[0].width
    sprite = Image.new("RGBA", (max(span, label.width) + 6 * SPACE, label.height + cards[0].height))
    put(sprite, label, sprite.width / 2, label.height / 2)
    for place, card in enumerate(cards):
        put(
            sprite,
            card,
            (sprite.width - span) / 2 + place * card.width,
            label.height + card.height / 2,
            across=0,
        )
    return sprite
