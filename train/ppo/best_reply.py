"""A learned best reply, for tables too large to solve. What it wins is a lower bound on the true one."""

from trevite.agents.base import Agent
from trevite.common.progress import counting
from trevite.envs.spec import Spec
from trevite.train.config import load_config

TARGET = "target"
MOST_SLOTS = 6  # more seats' slots slow the learning and add little


def learn_best_reply(agent: Agent, spec: Spec, steps: int, seed: int = 0, progress: bool = False) -> Agent:
    """Train one seat against copies of `agent`."""
    table = {"game": spec.game.id, "players": spec.players, "rules": spec.changed_rules}
    config = load_config(
        table | {"seed": seed, "steps": steps, "tables": 4096 // spec.movers},
        {"network.slots": MOST_SLOTS},
    ).model_copy(update={"opponents": {TARGET: 1.0}})

    from trevite.train.ppo.algorithm import SelfPlayPPO
    from trevite.train.runs.machine import using_threads
    from trevite.train.runs.recorder import Counting

    with using_threads(1), counting("learning a best reply", steps, progress, "decisions") as count:
        reply = SelfPlayPPO(config, {TARGET: agent}).learn(steps, Counting(count)).snapshot()
    reply.name = "learned best reply"
    return reply
