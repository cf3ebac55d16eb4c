"""Finds the stage of a game.

It is the game's `drawing` part, or else the package `scene` beside the module of its table. As a folder,
that is no part of the sources whose edits make the rules compile again.
"""

import functools
import importlib
import importlib.util
from collections.abc import Iterable
from typing import Protocol, cast

from trevite.common.types import Json
from trevite.envs import registry
from trevite.envs.drawing.scene import Flight, Middle, Scene, Sight
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.words import Phrases
from trevite.envs.engine.game import Game
from trevite.envs.live import LiveTable


class ShortDrawing(Protocol):
    """The short form of a drawing: a module with these two names."""

    PHRASES: Phrases

    def compose(self, scene: Scene, sight: Sight) -> None: ...


class Plain(Stage):
    """For a game that composes stills alone, or draws nothing: each step is one scene at the table."""

    def _tell(self, events: list[Json]) -> None:
        self.news = events
        if events:
            self.show(self.told(*events), 1.5)

    def scene(self, text: str = "", beats: float = 0, flights: Iterable[Flight] = ()) -> Scene:
        sight = self.sight()
        self.lay_out(sight.view)
        scene = super().scene(text, beats, flights)
        self.compose(scene, sight)
        scene.middle = Middle(note="\n".join(scene.lines))
        return scene


def stage_for(game: Game) -> type[Stage]:
    """The class that tells and draws `game`."""
    drawing = registry.part(game, "drawing") or _scene_beside(game.table.__module__.rpartition(".")[0])
    return drawing if isinstance(drawing, type) else _stage_of(drawing)


@functools.cache
def _scene_beside(package: str) -> ShortDrawing | type[Stage]:
    if not package or importlib.util.find_spec(f"{package}.scene") is None:
        return Plain
    module = importlib.import_module(f"{package}.scene")
    return cast(ShortDrawing, module) if hasattr(module, "PHRASES") else Plain


def _stage_of(module: ShortDrawing) -> type[Stage]:
    return type("Plain", (Plain,), {"phrases": module.PHRASES, "compose": staticmethod(module.compose)})


def scene_of(live: LiveTable, seat: int | None, seen: list[Json] | None = None) -> Scene:
    """A still of the table. `seen` stands in for the table's own events, where a replay knows more."""
    return stage_for(live.spec.game)(live, seat).still(seen)
