"""A scene as a picture: the table, its seats, and what lies in the middle."""

import functools
import textwrap

from PIL import Image

from trevite.common.words import counted
from trevite.envs.drawing import colours
from trevite.envs.drawing.arrangement import HEADER, TILE_HEIGHT, TILE_WIDTH, arrangement
from trevite.envs.drawing.cards import card_sprite
from trevite.envs.drawing.middle import draw_middle
from trevite.envs.drawing.pen import Colour, Pen, lettering, put
from trevite.envs.drawing.scene import Place, Scene
from trevite.envs.drawing.suits import INK, life_sign

MAX_HEARTS = 4  # more lives than these are one heart and a number
TITLE_LETTERS = 75
NOTE_LETTERS = 9


def draw_scene(scene: Scene) -> Image.Image:
    """An RGB picture, whose size depends on the number of seats alone."""
    players = len(scene.places)
    layout = arrangement(players)
    image = _empty_table(players).copy()
    title = textwrap.shorten(scene.title, TITLE_LETTERS, placeholder=" ...")
    put(image, lettering(title, 17, colours.TEXT, bold=True), 12, HEADER / 2, across=0)
    put(image, lettering(scene.status, 15, colours.SOFT), image.width - 12, HEADER / 2, across=1)
    draw_middle(image, scene, layout.middle)
    for seat, shown_seat in enumerate(scene.places):
        # Round a ring the viewer sits at the bottom, with the next player on the side that the game says.
        onward = (seat - (scene.viewer or 0)) * (-1 if scene.clockwise else 1)
        centre = layout.centres[onward if layout.is_ring else seat]
        put(image, _seat(scene, seat, shown_seat, layout.scale), centre.x, centre.y)
    return image


@functools.lru_cache(maxsize=4)
def _empty_table(players: int) -> Image.Image:
    layout = arrangement(players)
    image = Image.new("RGB", layout.size, colours.BACKGROUND)
    pen = Pen(layout.size)
    pen.box(layout.felt, 40 if layout.scale == 1 else 120, colours.FELT, colours.RIM, 9)
    put(image, pen.finish(), image.width / 2, image.height / 2)
    return image


@functools.cache
def _plate(scale: float, fill: Colour, edge: Colour, dealer: bool) -> Image.Image:
    pen = Pen((round(TILE_WIDTH * scale), round(TILE_HEIGHT * scale)), scale)
    pen.box(
        [0, 0, TILE_WIDTH - 0.5, TILE_HEIGHT - 0.5], 7, fill, edge, 1 if edge == colours.SEAT_EDGE else 2.2
    )
    if dealer:
        pen.disc(100, 12, 7, colours.TEXT)
    plate = pen.finish()
    if dealer:
        put(plate, lettering("D", round(10 * scale), INK, bold=True), 100 * scale, 12 * scale)
    return plate


def _seat(scene: Scene, seat: int, shown_seat: Place, scale: float) -> Image.Image:
    """A seat's tile: its card on the left, and beside it the name, the lives or cards, and the note."""
    edge = colours.LOSS if shown_seat.marked else colours.SEAT_EDGE
    if shown_seat.to_move:
        edge = colours.TURN
    tile = _plate(
        scale, colours.SEAT if shown_seat.playing else colours.EMPTY_SEAT, edge, shown_seat.dealer
    ).copy()

    def write(text: str, colour: Colour, x: float, y: float, bold: bool = False) -> None:
        put(tile, lettering(text, round(13 * scale), colour, bold), x * scale, y * scale, across=0)

    if shown_seat.card:
        put(
            tile,
            card_sprite(shown_seat.card, scene.faces, scene.king, round(32 * scale)),
            21 * scale,
            29 * scale,
        )
    name = f"You ({seat})" if seat == scene.viewer else f"Seat {seat}"
    write(name, colours.TEXT if shown_seat.playing else colours.FAINT, 41, 12, bold=True)
    note_colour = colours.LOSS if shown_seat.marked and not shown_seat.card else colours.TURN
    write(shown_seat.note[:NOTE_LETTERS], note_colour, 41, 46)
    if not shown_seat.playing:
        write("out", colours.FAINT, 41, 29)
    elif scene.unit == "lives" and shown_seat.holding:
        for heart in range(shown_seat.holding if shown_seat.holding <= MAX_HEARTS else 1):
            put(tile, life_sign(14 * scale), (49 + 15 * heart) * scale, 30 * scale)
        if shown_seat.holding > MAX_HEARTS:
            write(f"x {shown_seat.holding}", colours.TEXT, 58, 29)
    elif shown_seat.holding is not None:
        write(counted(shown_seat.holding, scene.unit.removesuffix("s"), scene.unit), colours.SOFT, 41, 29)
    return tile
