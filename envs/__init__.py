"""The games, as PettingZoo and Gymnasium environments and as a compiled batch."""

from trevite.common.errors import InputError
from trevite.envs import giardino_fiorito, manaccia, salta_cavallo, stop
from trevite.envs.batch import Batch
from trevite.envs.interfaces.text import text_env
from trevite.envs.make import env, from_view, openspiel_game, parallel_env
from trevite.envs.one_seat import gym_env, sb3_env, vector_env
from trevite.envs.variants import variant
from trevite.envs.versions import register

stop_v0 = register(
    stop.GAME,
    baselines="trevite.agents.baselines.stop:BASELINES",
    drawing="trevite.envs.stop.scene:StopStage",
    chart="trevite.arena.charts.stop:CHART",
    solver="trevite.agents.exact.by_hand.stop:METHOD",
    weights="trevite.agents.stored.pretrained:WEIGHTS",
)
giardino_fiorito_v0 = register(
    giardino_fiorito.GAME,
    baselines="trevite.agents.baselines.giardino_fiorito:BASELINES",
    drawing="trevite.envs.giardino_fiorito.scene:GiardinoStage",
    chart="trevite.arena.charts.giardino_fiorito:CHART",
    solver="trevite.agents.exact.by_hand.giardino_fiorito:METHOD",
    weights="trevite.agents.stored.pretrained:WEIGHTS",
)
salta_cavallo_v0 = register(
    salta_cavallo.GAME,
    baselines="trevite.agents.baselines.salta_cavallo:BASELINES",
    drawing="trevite.envs.salta_cavallo.scene:SaltaStage",
    solver="trevite.agents.exact.by_hand.salta_cavallo:METHOD",
)
manaccia_v0 = register(
    manaccia.GAME,
    baselines="trevite.agents.baselines.manaccia:BASELINES",
    drawing="trevite.envs.manaccia.scene:ManacciaStage",
    chart="trevite.arena.charts.manaccia:CHART",
    reflexes="trevite.agents.reflexes.manaccia:REFLEXES",
    weights="trevite.agents.stored.pretrained:WEIGHTS",
)

__all__ = [
    "Batch",
    "InputError",
    "env",
    "from_view",
    "giardino_fiorito_v0",
    "gym_env",
    "manaccia_v0",
    "openspiel_game",
    "parallel_env",
    "register",
    "salta_cavallo_v0",
    "sb3_env",
    "stop_v0",
    "text_env",
    "variant",
    "vector_env",
]
