"""The games, as PettingZoo and Gymnasium environments and as a compiled batch."""

from trevite.envs import giardino_fiorito, manaccia, salta_cavallo, stop
from trevite.envs.batch import Batch
from trevite.envs.errors import InputError
from trevite.envs.make import env, from_view, parallel_env
from trevite.envs.one_seat import gym_env, sb3_env, vector_env
from trevite.envs.versions import publish as _publish

stop_v0 = _publish(stop.GAME)
giardino_fiorito_v0 = _publish(giardino_fiorito.GAME)
salta_cavallo_v0 = _publish(salta_cavallo.GAME)
manaccia_v0 = _publish(manaccia.GAME)

__all__ = [
    "Batch",
    "InputError",
    "env",
    "from_view",
    "giardino_fiorito_v0",
    "gym_env",
    "manaccia_v0",
    "parallel_env",
    "salta_cavallo_v0",
    "sb3_env",
    "stop_v0",
    "vector_env",
]
