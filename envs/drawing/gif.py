"""A replay as an animated GIF, of bounded length however long the game was."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from trevite.common.errors import whole_number
from trevite.common.files import write_atomically
from trevite.envs.drawing.artists import scene_of
from trevite.envs.drawing.cards import card_sprite
from trevite.envs.drawing.pen import put
from trevite.envs.drawing.picture import draw_scene
from trevite.envs.drawing.scene import BACK, Scene
from trevite.envs.drawing.story import happenings
from trevite.envs.replay import Replay

DEFAULT_FRAMES = 120
MAX_FRAMES = 500
DEFAULT_MILLISECONDS = 700
LAST_FRAME_PAUSES = 4  # the last frame stays as long as so many others
COLOURS = 127  # and one more for "unchanged", within seven bits


def check_pace(frames: int, milliseconds: int) -> None:
    """Refuse a number of frames, or a time for each, that is out of range."""
    whole_number("frames", frames, 2, MAX_FRAMES)
    whole_number("milliseconds", milliseconds, 20, 60_000)


def write_gif(
    replay: Replay,
    path: str | os.PathLike[str],
    seat: int | None = None,
    frames: int = DEFAULT_FRAMES,
    milliseconds: int = DEFAULT_MILLISECONDS,
) -> int:
    """Draw each step in which the viewer saw something, or `frames` of them. Returns the number drawn."""
    check_pace(frames, milliseconds)
    eventful_steps = [step for step, _, events in happenings(replay, seat) if events or step == 0]
    evenly = np.linspace(0, len(eventful_steps) - 1, frames).round().astype(int)
    chosen = {eventful_steps[index] for index in evenly}
    scenes = []
    seen = []
    for step, live, events in happenings(replay, seat):
        seen += events
        if step in chosen:
            scenes.append(scene_of(live, seat, seen))
    palette = _palette(scenes[0], scenes[len(scenes) // 2], scenes[-1])
    pictures = (draw_scene(scene).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes)
    durations = [milliseconds] * (len(scenes) - 1) + [LAST_FRAME_PAUSES * milliseconds]
    content = io.BytesIO()
    next(pictures).save(content, "GIF", save_all=True, append_images=pictures, duration=durations, loop=0)
    write_atomically(Path(path), content.getvalue())
    return len(scenes)


def _palette(*scenes: Scene) -> Image.Image:
    """One palette for all frames, so that what stands still is stored once. It covers the court cards too."""
    pictures = [draw_scene(scene) for scene in scenes]
    faces = scenes[0].faces
    king = scenes[0].king
    width, height = pictures[0].size
    sheet = Image.new("RGB", (width, height * len(pictures) + 100))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (0, height * index))
    names = [BACK, *(f"{rank}{suit}" for rank in (1, king - 1, king) for suit in "DCSB")]
    for index, name in enumerate(names):
        put(sheet, card_sprite(name, faces, king, 60), 32 + 64 * index, sheet.height - 50)
    return sheet.quantize(COLOURS, Image.Quantize.FASTOCTREE)
