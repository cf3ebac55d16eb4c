"""How each game is shown: one module a game, turning its events into scenes."""

from trevite.common.errors import InputError
from trevite.envs.spec import Spec
from trevite.serve.table.stages.base import Stage
from trevite.serve.table.stages.giardino_fiorito import GiardinoStage
from trevite.serve.table.stages.manaccia import ManacciaStage
from trevite.serve.table.stages.salta_cavallo import SaltaStage
from trevite.serve.table.stages.stop import StopStage

STAGES: dict[str, type[Stage]] = {
    "stop": StopStage,
    "giardino_fiorito": GiardinoStage,
    "salta_cavallo": SaltaStage,
    "manaccia": ManacciaStage,
}


def stage_for(spec: Spec) -> type[Stage]:
    if spec.game.name not in STAGES:
        raise InputError(f"the table cannot show {spec.game.title}")
    return STAGES[spec.game.name]
