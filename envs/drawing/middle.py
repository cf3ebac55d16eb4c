"""The middle of the table: spreads of cards and lines of text, shrunk together until they fit."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from trevite.envs.drawing import colours
from trevite.envs.drawing.arrangement import Box
from trevite.envs.drawing.cards import card_sprite
from trevite.envs.drawing.pen import Pen, lettering, put
from trevite.envs.drawing.scene import Card, Scene, Spread


class Sizes(NamedTuple):
    """In pixels."""

    large_card: int  # its width
    small_card: int
    text: int


SIZES = (Sizes(84, 52, 16), Sizes(76, 36, 16), Sizes(64, 30, 15), Sizes(56, 26, 14), Sizes(50, 22, 13))
LETTER_WIDTH = 0.54  # of the text's size, at most, over a line
SPACE = 4

Row = list[Image.Image]


def draw_middle(image: Image.Image, scene: Scene, box: Box) -> None:
    """Centre the scene's spreads and lines in `box`, at the largest of `SIZES` that fits."""
    for sizes in SIZES:
        rows = list(_rows(scene, box.right - box.left, sizes))
        heights = [SPACE + max(sprite.height for sprite in row) for row in rows]
        if sum(heights) <= box.bottom - box.top:
            break
    y = max(box.top, (box.top + box.bottom - sum(heights)) / 2)
    for row, height in zip(rows, heights, strict=True):
        if y + height > box.bottom:
            return
        x = (box.left + box.right - sum(sprite.width for sprite in row)) / 2
        for sprite in row:
            put(image, sprite, x, y + height / 2, across=0)
            x += sprite.width
        y += height


def _rows(scene: Scene, width: float, sizes: Sizes) -> Iterator[Row]:
    """From the top: the result, the large spreads side by side, each small spread, and the lines."""
    if scene.result:
        yield [lettering(scene.result, round(1.6 * sizes.text), colours.TURN, bold=True)]
    spreads = [spread for spread in scene.spreads if spread.cards]
    if large_spreads := [_labelled(scene, spread, sizes) for spread in spreads if spread.large]:
        yield large_spreads
    for spread in spreads:
        if not spread.large:
            yield [lettering(spread.label, sizes.text - 2, colours.SOFT)]
            cards = [_captioned(scene, card, sizes.small_card, sizes.text - 3) for card in spread.cards]
            abreast = int(width // cards[0].width)
            yield from (cards[first : first + abreast] for first in range(0, len(cards), abreast))
    for line in scene.lines:
        for part in textwrap.wrap(line, int(width / (LETTER_WIDTH * sizes.text))):
            yield [lettering(part, sizes.text, colours.TEXT)]


def _captioned(scene: Scene, card: Card, card_width: int, text_size: int) -> Image.Image:
    """A card with its caption below, and a frame if it is marked."""
    face = card_sprite(card.name, scene.faces, scene.king, card_width)
    caption = lettering(card.caption, text_size, colours.TURN if card.marked else colours.SOFT, card.marked)
    width = face.width + SPACE + 2
    height = face.height + SPACE + 2
    sprite = Image.new("RGBA", (width, height + (caption.height if card.caption else 0)))
    if card.marked:
        frame = Pen((width, height))
        frame.box([0, 0, width, height], 3 + card_width / 11, colours.LOSS)
        sprite.paste(frame.finish())
    put(sprite, face, width / 2, height / 2)
    if card.caption:
        put(sprite, caption, width / 2, height + caption.height / 2)
    return sprite


def _labelled(scene: Scene, spread: Spread, sizes: Sizes) -> Image.Image:
    """A large spread: its label, and its cards side by side below."""
    cards = [_captioned(scene, card, sizes.large_card, sizes.text) for card in spread.cards]
    label = lettering(spread.label, sizes.text - 1, colours.SOFT)
    cards_width = len(cards) * cards[0].width
    sprite = Image.new("RGBA", (max(cards_width, label.width) + 6 * SPACE, label.height + cards[0].height))
    put(sprite, label, sprite.width / 2, label.height / 2)
    left = (sprite.width - cards_width) / 2
    for index, card in enumerate(cards):
        put(sprite, card, left + index * card.width, label.height + card.height / 2, across=0)
    return sprite
