"""The games, as PettingZoo and Gymnasium environments and as a compiled batch."""

from trevite.envs import giardino_fiorito, manaccia, salta_cavallo, stop
from trevite.envs.batch import Batch
from trevite.envs.errors import InputError
from trevite.envs.make import env, from_view, parallel_env
from trevite.envs.registry import register

for _game in (stop, giardino_fiorito, salta_cavallo, manaccia):
    register(_game.GAME)

__all__ = ["Batch", "InputError", "env", "from_view", "parallel_env"]
