"""How fast the engine and its interfaces run, by the wall clock, with compilation left out."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trevite import envs
from trevite.arena.evaluation import evaluate
from trevite.envs.engine.game import Game

Trial = Callable[[float], float]  # works for about so many seconds, and returns what it measured

TABLES = 4096
MOVE_SETS = 64  # batches of random moves, drawn before the clock starts
WARM_UP = 0.2  # seconds


@dataclass(frozen=True)
class Figure:
    """The median and the range of a trial's results."""

    median: float
    low: float
    high: float


def side_by_side(trials: Sequence[Trial], seconds: float, repeats: int) -> list[Figure]:
    """Run the trials in rotation, so that a change in the machine's load falls on all of them alike."""
    for trial in trials:
        trial(min(seconds, WARM_UP))
    rounds = [[trial(seconds) for trial in trials] for _ in range(repeats)]
    return [Figure(statistics.median(rates), min(rates), max(rates)) for rates in zip(*rounds, strict=True)]


def min_choices(game: Game) -> int:
    """A move counts if it had this many legal actions. In a game without decisions, every card counts."""
    return 2 if game.has_decisions else 1


def batch_trial(game: Game, players: int, threads: int = 1) -> Trial:
    """Decisions a second of `Batch.step`, checks and observations included, on random moves."""
    batch = envs.Batch(game.id, TABLES, players, threads=threads, strict=True)
    batch.reset()
    shape = (MOVE_SETS, *batch.seats.shape)
    min_legal = min_choices(game)
    moves = itertools.cycle(np.random.default_rng(0).integers(batch.masks.shape[2], size=shape))

    def trial(seconds: float) -> float:
        decisions = 0
        spent = 0.0
        deadline = time.perf_counter() + seconds
        while not spent or time.perf_counter() < deadline:
            actions = next(moves)
            masks = batch.masks
            if masks.all():
                decisions += actions.size
            else:
                decisions += int((masks.sum(axis=2) >= min_legal).sum())
                legal = np.take_along_axis(masks, actions[..., None], axis=2)[..., 0]
                actions = np.where(legal, actions, masks.argmax(axis=2))
            start = time.perf_counter()
            batch.step(actions)
            spent += time.perf_counter() - start
        return decisions / spent

    return trial


def aec_trial(game: Game, players: int) -> Trial:
    """Decisions a second in PettingZoo's usual loop. Resets and `step(None)` are timed, and not counted."""
    env = envs.env(game.id, players)
    rng = random.Random(0)
    min_legal = min_choices(game)
    env.reset(seed=0)

    def play() -> int:
        decisions = 0
        for _ in env.agent_iter(100):
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated or observation is None:
                env.step(None)
                continue
            legal = observation["action_mask"].nonzero()[0]
            env.step(int(rng.choice(legal)))
            decisions += len(legal) >= min_legal
        if not env.agents:
            env.reset()
        return decisions

    return _repeating(play)


def parallel_trial(game: Game, players: int) -> Trial:
    """Decisions a second through the Parallel interface, which also observes every waiting player."""
    env = envs.parallel_env(game.id, players)
    rng = random.Random(0)
    observations: dict[str, Any] = env.reset(seed=0)[0]

    def play() -> int:
        nonlocal observations
        legal = {agent: observations[agent]["action_mask"].nonzero()[0] for agent in env.agents}
        observations = env.step({agent: int(rng.choice(choices)) for agent, choices in legal.items()})[0]
        if not env.agents:
            observations = env.reset()[0]
        return sum(len(choices) > 1 for choices in legal.values()) if game.has_decisions else 1

    return _repeating(play)


def evaluation_trial(game: Game, players: int) -> Trial:
    """Games a second in an evaluation of `casual` against `expert`."""

    def play(games: int) -> float:
        start = time.perf_counter()
        played = evaluate("casual", "expert", game=game.id, players=players, games=games, threads=1).games
        return played / (time.perf_counter() - start)

    return sized_to_time(play, min_size=players)


def sized_to_time(job: Callable[[int], float], min_size: int) -> Trial:
    """A trial of a job that takes a size and returns its rate. The size grows until it fills the time."""
    size = min_size
    job(size)

    def trial(seconds: float) -> float:
        nonlocal size
        while (rate := job(size)) * seconds > 2 * size:
            size = int(rate * seconds)
        return rate

    return trial


def _repeating(play: Callable[[], int]) -> Trial:
    """A trial that calls `play` again and again. Each call returns the decisions that it made."""

    def trial(seconds: float) -> float:
        start = time.perf_counter()
        decisions = play()
        while (spent := time.perf_counter() - start) < seconds:
            decisions += play()
        return decisions / spent

    return trial


TRIALS: dict[str, Callable[[Game, int], Trial]] = {
    "batch": batch_trial,
    "aec": aec_trial,
    "parallel": parallel_trial,
    "eval": evaluation_trial,
}
