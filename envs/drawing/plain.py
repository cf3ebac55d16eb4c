"""The scene of a game that has none of its own: the keys of the view, and the last few events."""

from trevite.envs.drawing.scene import Card, Scene, Sight, Spread
from trevite.envs.drawing.words import Phrases, tell
from trevite.envs.engine.cards import CODES
from trevite.envs.engine.game import View

PHRASES: Phrases = {}
EVENTS_TOLD = 3


def compose(scene: Scene, sight: Sight) -> None:
    for key, value in sight.view.items():
        if key in View.model_fields or key in ("dealer", scene.unit):
            continue
        names = value if isinstance(value, list) else [value]
        if names and all(isinstance(name, str) and name in CODES for name in names):
            scene.spreads.append(Spread(key, [Card(name) for name in names], large=len(names) == 1))
        else:
            scene.lines.append(f"{key}: {value}")
    scene.lines += [tell(event, PHRASES) for event in sight.events[-EVENTS_TOLD:]]
