"""Finds who draws a game, and has the scene of a table composed.

A game's artist is the package `scene` beside the module of its table. As a folder, it is no part of the
sources whose edits make the rules compile again.
"""

import functools
import importlib
import importlib.util
from typing import Protocol, cast

from trevite.envs.drawing import plain
from trevite.envs.drawing.scene import Place, Scene, Sight
from trevite.envs.drawing.words import Phrases
from trevite.envs.engine.cards import RE
from trevite.envs.engine.game import Game
from trevite.envs.live import LiveTable

RECENT_EVENTS = 400  # enough for a whole round, and the showdown before it, at the largest table


class Artist(Protocol):
    PHRASES: Phrases

    def compose(self, scene: Scene, sight: Sight) -> None:
        """Add the game's own cards, notes and lines to a scene that has the seats."""


@functools.cache
def artist_for(game: Game) -> Artist:
    package = game.table.__module__.rpartition(".")[0]
    if package and importlib.util.find_spec(f"{package}.scene"):
        return cast(Artist, importlib.import_module(f"{package}.scene"))
    return plain


def result_of(live: LiveTable) -> str:
    """How the game ended, or nothing while it goes on."""
    if not live.over:
        return ""
    left = live.playing()
    if len(left) > 1:
        return f"Cut short, with {len(left)} players still in"
    return f"Seat {left[0]} {'wins' if live.spec.game.last_wins else 'loses'}"


def scene_of(live: LiveTable, seat: int | None) -> Scene:
    spec, playing = live.spec, set(live.playing())
    view, unit = live.view(live.turn if seat is None else seat), spec.game.view.by_seat()
    places = [
        Place(
            holding=holding if isinstance(holding, int) else None,
            playing=each in playing,
            dealer=each == view.get("dealer"),
            to_move=each == view["turn"] and not spec.game.simultaneous,
        )
        for each, holding in enumerate(view[unit])
    ]
    watcher = "spectator" if seat is None else f"as seat {seat}"
    scene = Scene(
        title=str(spec),
        status=f"step {len(live.history) // spec.movers}, {watcher}",
        viewer=seat,
        faces=spec.rules.faces,
        king=RE,
        unit=unit,
        places=places,
        result=result_of(live),
    )
    sight = Sight(
        spec, seat, view, live.last_events(seat, RECENT_EVENTS), live.table if seat is None else None
    )
    artist_for(spec.game).compose(scene, sight)
    return scene
