"""Drawing a table as text or as a picture, for one seat or for a spectator."""

import gymnasium
import numpy as np
from numpy.typing import NDArray

from trevite.envs.drawing.artists import scene_of
from trevite.envs.drawing.scene import Card, Choice, Flight, Middle, Place, Prompt, Scene, Sight, Spread
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.text import write_scene
from trevite.envs.live import LiveTable


def render(live: LiveTable, mode: str | None, seat: int | None) -> str | NDArray[np.uint8] | None:
    """What `seat` sees, or with None what a spectator sees, in one of Gymnasium's render modes."""
    if mode is None:
        gymnasium.logger.warn('render() does nothing without a render_mode, such as "ansi" or "rgb_array"')
        return None
    scene = scene_of(live, seat)
    if mode == "rgb_array":
        from trevite.envs.drawing.picture import draw_scene

        return np.array(draw_scene(scene))
    text = write_scene(scene)
    if mode == "human":
        print(text, end="\n\n")
        return None
    return text


__all__ = [
    "Card",
    "Choice",
    "Flight",
    "Middle",
    "Place",
    "Prompt",
    "Scene",
    "Sight",
    "Spread",
    "Stage",
    "render",
]
