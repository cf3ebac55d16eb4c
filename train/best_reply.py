"""A learned best reply, where no exact one is known. What it wins is a lower bound on the true one's."""

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.exact import can_solve
from trevite.agents.kinds.network import Network
from trevite.agents.loading import Named, choose_table, open_agent
from trevite.agents.play.seating import Seating, needs
from trevite.arena.evaluation import MAX_GAMES, Evaluation, evaluate
from trevite.arena.matches import play_around
from trevite.common.errors import InputError, whole_number
from trevite.common.progress import counting
from trevite.common.types import Doubles, Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.train.config import load_config

if TYPE_CHECKING:
    from trevite.train.learner import Learner

KNOWN = ("planner", "pretrained", "pretrained-v0", "expert", "sharp", "solved")
SOLVE_SECONDS = 5
MAX_STEPS = 10**12
MAX_SLOTS = 6  # more seats' slots slow the learning and add little
# The default games come to about so many decisions, or at a `Player`'s pace. Training takes a fifth as many.
DEFAULT_DECISIONS, PLAYER_DECISIONS = 240_000_000, 2_000_000
MAX_GAMES_TO_CHOOSE = 2_000_000
CLEAR_LEAD = 1.5  # standard errors by which a trained reply must beat the built-in agents
PILOT_GAMES = 16
RECIPE: Json = {
    "learning_rate": {"start": 0.004, "end": 0},
    "ent_coef": {"start": 0.02, "end": 0.001, "shape": "exponential"},
}


@dataclass(frozen=True)
class LowerBound:
    reply: Agent
    result: Evaluation  # on fresh, paired games
    candidates: dict[str, float]  # each one's win rate in the games that chose `reply`, which flatter it
    steps: int

    @property
    def gain(self) -> float:
        return self.result.win_rate - self.result.fair_share


def learn_best_reply(
    agent: Named,
    spec: Spec | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
    *,
    games: int | None = None,
) -> LowerBound:
    """Train replies to `agent`, choose among them and the built-in agents, and measure the choice afresh.

    :param spec: the table; by default, the one that `agent` was loaded for
    :param steps: decisions to train on, shared by two replies: one starts as `agent`, and one as `pretrained`
    :param games: to measure on. Each candidate plays a fifth as many for the choice.
    """
    target, seed = open_agent(agent), checked_seed(seed) % 2**63
    spec = (spec or choose_table([target], None, None, None)).observed("summary")
    target = target.for_table(spec)
    usual_steps, usual_games = _usual_effort(target, spec)
    steps = whole_number("steps", usual_steps if steps is None else steps, 1, MAX_STEPS)
    games = whole_number("games", usual_games if games is None else games, 1, MAX_GAMES)

    known = list({each.name: each for each in _known(spec) if each.name != target.name}.values())
    starts = [target, *(each for each in known if isinstance(each, Network))][:2]
    learned = [_trained(target, start, spec, -(-steps // len(starts)), seed, progress) for start in starts]
    # Training, choosing and measuring each have their own deals.
    trial = min(-(-games // 5), MAX_GAMES_TO_CHOOSE)
    wins = {each: _wins(each, target, spec, trial, seed, progress) for each in known + learned}
    rates = {each: float(own.mean()) for each, own in wins.items()}
    reply = max(learned, key=rates.__getitem__)
    if known:
        best = max(known, key=rates.__getitem__)
        lead = wins[reply] - wins[best]
        reply = reply if lead.mean() > CLEAR_LEAD * lead.std() / trial**0.5 else best
    result = evaluate(
        reply, target, **spec.keywords, games=games, seed=seed ^ 1, paired=True, progress=progress
    )
    return LowerBound(reply, result, {each.name: rate for each, rate in rates.items()}, steps)


def _usual_effort(target: Agent, spec: Spec) -> tuple[int, int]:
    tables = Tables([spec], PILOT_GAMES, 0, **needs([target], spec)).begin_at(0)
    seating = Seating(tables, [target], lambda at, _: np.zeros((len(at), spec.players), np.int64))
    while not tables.records["over"].all():
        seating.step(restart=False)
    decisions = PLAYER_DECISIONS if seating.reads_events else DEFAULT_DECISIONS
    games = min(decisions / (tables.records["steps"].mean() * spec.movers), 1_000_000)
    return int(float(f"{decisions / 5 / max(spec.players, 4):.2g}")), max(100, int(float(f"{games:.2g}")))


def _known(spec: Spec) -> list[Agent]:
    found = []
    for name in KNOWN:
        with contextlib.suppress(InputError):  # not every game or table has it
            if name != "solved" or can_solve(spec, SOLVE_SECONDS):
                found.append(built_in.build(name, spec))
    return found


def _trained(target: Agent, start: Agent, spec: Spec, steps: int, seed: int, progress: bool) -> Agent:
    from trevite.train.learner import Learner
    from trevite.train.networks.weights import shape_of

    shape: Json = {"network.hidden": [32, 32], "network.slots": MAX_SLOTS}
    if isinstance(start, Network):
        shape = shape_of(start) | {"network.slots": start.slots_read}
    rollout = min(max(steps // 64, 1024), 65_536)
    ppo = RECIPE | {"rollout": rollout, "batch_size": rollout // 8, "less_luck": bool(spec.game.add_luck)}
    ppo |= {"gae_lambda": 0.7 if spec.game.simultaneous else 0.1}
    settings = {"seed": seed, "steps": steps, "tables": rollout // 16 // spec.movers, "ppo": ppo}
    config = load_config(spec.keywords | settings, shape).model_copy(update={"opponents": {"target": 1.0}})
    name = f"a reply trained from {start.name}"
    with counting(name, steps, progress, "decisions") as count:
        learner = Learner(config, opponents={"target": target})
        if isinstance(start, Network):
            learner.start_from(start)
        else:
            _clone(learner, start, min(steps, 400_000))
        reply = learner.learn(steps, count=count).algorithm.frozen_agent()
    reply.name = name
    return reply


def _clone(learner: "Learner", teacher: Agent, decisions: int) -> None:
    from trevite.train.networks.process_state import training_limits
    from trevite.train.ppo.algorithm import SelfPlayPPO
    from trevite.train.ppo.imitation import Cloning, imitate

    assert isinstance(learner.algorithm, SelfPlayPPO)
    learner.collector.seat(teacher)
    with training_limits():
        imitate(learner.algorithm.policy, learner.collector, Cloning(decisions))
    learner.collector.steps = 0


def _wins(candidate: Agent, target: Agent, spec: Spec, games: int, seed: int, progress: bool) -> Doubles:
    """Its share of each game. All candidates meet the same deals, so luck mostly cancels between them."""
    wins, seated = np.zeros(games), [candidate, target]
    with counting(f"trying {candidate.name}", games, progress) as count:
        for indices, shares, _ in play_around(spec, seated, games, seed, control_variate=True, count=count):
            wins[indices] = shares
    return wins
