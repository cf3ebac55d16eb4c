"""Stages that only the table uses, by a game's name. A game's own is its `drawing`: see `envs.register`."""

from trevite.envs.drawing import artists, stage
from trevite.envs.drawing import words as words
from trevite.envs.engine.game import Game
from trevite.envs.registry import find
from trevite.serve.table.stages.base import Stage as Stage


class _Stages(dict[str, type[stage.Stage]]):
    def __missing__(self, name: str) -> type[stage.Stage]:
        return artists.stage_for(find(name))


STAGES = _Stages()
__all__ = ["STAGES", "Stage"]


def stage_for(game: Game) -> type[stage.Stage]:
    return STAGES.get(game.name) or artists.stage_for(game)
