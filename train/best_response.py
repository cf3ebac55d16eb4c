"""A learned best response, for agents and games that the exact methods and the search cannot take."""

from typing import TYPE_CHECKING

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.loading import Named
from trevite.agents.search import Search
from trevite.arena.evaluation import MAX_GAMES, evaluate
from trevite.arena.lower_bounds import LowerBound, built_in_candidates, mean_steps, rounded, seated_target
from trevite.arena.matches import play_around
from trevite.arena.stats.intervals import Tally
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import whole_number
from trevite.common.progress import counting
from trevite.common.types import Doubles, Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec
from trevite.train.config import load_config

if TYPE_CHECKING:
    from trevite.train.learner import Learner

MAX_STEPS = 10**12
MAX_SLOTS = 6  # more seats' slots slow the learning and add little
# The default games come to about so many decisions, by the target's pace. Training takes a fifth as many.
DEFAULT_DECISIONS = 240_000_000
PLAYER_DECISIONS = 2_000_000
SEARCH_DECISIONS = 200_000
MIN_DEFAULT_GAMES = 100
MAX_DEFAULT_GAMES = 1_000_000
MAX_TRIAL_GAMES = 2_000_000
MAX_CLONING_DECISIONS = 400_000
CLEAR_LEAD = 1.5  # standard errors by which a trained response must beat the built-in agents


def learn_best_reply(
    agent: Named,
    spec: Spec | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
    *,
    games: int | None = None,
    threads: int | None = None,
) -> LowerBound:
    """Train responses to `agent` with PPO, choose among them and the built-in agents, and measure the choice.

    Training, choosing and measuring each have deals of their own.

    :param spec: the table. By default, the one that `agent` was loaded for
    :param steps: decisions to train on. Two responses share them: one starts as `agent`, and one as
        `pretrained`
    :param progress: report on standard error
    :param games: to measure on. Each candidate plays a fifth as many for the choice
    :param threads: for playing those games, as in `evaluate`. Training takes one
    """
    target, spec = seated_target(agent, spec)
    seed = checked_seed(seed) % 2**63
    ThreadPool(threads)  # which checks the number, before the training
    decisions = _default_decisions(target)
    if steps is None:
        steps = rounded(decisions / 5 / max(spec.players, 4))
    if games is None:
        affordable = decisions / (mean_steps(target, spec) * spec.movers)
        games = max(rounded(min(affordable, MAX_DEFAULT_GAMES)), MIN_DEFAULT_GAMES)
    steps = whole_number("steps", steps, 1, MAX_STEPS)
    games = whole_number("games", games, 1, MAX_GAMES)

    built_in = built_in_candidates(target, spec)
    starts = [target, *(candidate for candidate in built_in if isinstance(candidate, Network))][:2]
    trained = [_trained(target, start, spec, -(-steps // len(starts)), seed, progress) for start in starts]
    trial_games = min(-(-games // 5), MAX_TRIAL_GAMES)
    wins = {
        candidate: _wins(candidate, target, spec, trial_games, seed, threads, progress)
        for candidate in built_in + trained
    }
    reply = _chosen(trained, built_in, wins)
    result = evaluate(
        reply,
        target,
        **spec.keywords,
        games=games,
        seed=seed ^ 1,
        paired=True,
        threads=threads,
        progress=progress,
    )
    return LowerBound(
        reply=reply,
        result=result,
        candidates={candidate.name: float(shares.mean()) for candidate, shares in wins.items()},
        steps=steps,
        candidate_intervals={
            candidate.name: Tally(shares).interval(0, 1) for candidate, shares in wins.items()
        },
    )


def _default_decisions(target: Agent) -> int:
    if isinstance(target.full, Search):
        return SEARCH_DECISIONS
    return PLAYER_DECISIONS if target.reads_events else DEFAULT_DECISIONS


def _chosen(trained: list[Agent], built_in: list[Agent], wins: dict[Agent, Doubles]) -> Agent:
    """The best built-in agent, unless the best trained one is clearly better on the same deals."""
    best_trained = max(trained, key=lambda candidate: wins[candidate].mean())
    if not built_in:
        return best_trained
    best_built_in = max(built_in, key=lambda candidate: wins[candidate].mean())
    lead = wins[best_trained] - wins[best_built_in]
    is_clear = lead.mean() > CLEAR_LEAD * lead.std() / np.sqrt(len(lead))
    return best_trained if is_clear else best_built_in


def _trained(target: Agent, start: Agent, spec: Spec, steps: int, seed: int, progress: bool) -> Agent:
    """A network that begins as `start`, copied or imitated, and learns among copies of `target`."""
    from trevite.train.learner import Learner
    from trevite.train.networks.weights import shape_of

    shape: Json = {"network.hidden": [32, 32], "network.slots": MAX_SLOTS}
    if isinstance(start, Network):
        shape = shape_of(start) | {"network.slots": start.slots_read}
    rollout = min(max(steps // 64, 1024), 65_536)
    ppo = {
        "learning_rate": {"start": 0.004, "end": 0},
        "ent_coef": {"start": 0.02, "end": 0.001, "shape": "exponential"},
        "rollout": rollout,
        "batch_size": rollout // 8,
        "less_luck": spec.game.add_luck is not None,
        "gae_lambda": 0.7 if spec.game.simultaneous else 0.1,
    }
    settings = {"seed": seed, "steps": steps, "tables": rollout // 16 // spec.movers, "ppo": ppo}
    config = load_config(spec.keywords | settings, shape).model_copy(update={"opponents": {"target": 1.0}})
    name = f"a reply trained from {start.name}"
    with counting(name, steps, progress, "decisions") as count:
        learner = Learner(config, opponents={"target": target})
        if isinstance(start, Network):
            learner.start_from(start)
        else:
            _clone(learner, start, min(steps, MAX_CLONING_DECISIONS))
        reply = learner.learn(steps, count=count).algorithm.frozen_agent()
    reply.name = name
    return reply


def _clone(learner: "Learner", teacher: Agent, decisions: int) -> None:
    """Behaviour cloning, which does not count towards the learner's steps."""
    from trevite.train.networks.process_state import training_limits
    from trevite.train.ppo.algorithm import SelfPlayPPO
    from trevite.train.ppo.imitation import Cloning, imitate

    assert isinstance(learner.algorithm, SelfPlayPPO)
    learner.collector.seat(teacher)
    with training_limits():
        imitate(learner.algorithm.policy, learner.collector, Cloning(decisions))
    learner.collector.steps = 0


def _wins(
    candidate: Agent, target: Agent, spec: Spec, games: int, seed: int, threads: int | None, progress: bool
) -> Doubles:
    """Its share of each game. All candidates meet the same deals, so chance mostly cancels between them."""
    wins = np.zeros(games)
    with counting(f"trying {candidate.name}", games, progress) as count:
        for finished in play_around(
            spec, [candidate, target], games, seed, threads=threads, control_variate=True, count=count
        ):
            wins[finished.games] = finished.shares
    return wins
