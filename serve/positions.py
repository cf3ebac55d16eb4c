"""Positions from real games, for examples and test vectors."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trevite.agents import built_in
from trevite.agents.loading import resolve
from trevite.agents.play.seating import Asked, Seating
from trevite.common.types import Floats, Json, Masks
from trevite.envs.engine.sampling import SEAT_MASK
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

MIN_STEPS_A_SAMPLE = 4
MAX_STEPS = 50_000  # of one game


class Sample(NamedTuple):
    """One seat's view at its move, with the observation and mask that the engine gave it there."""

    view: Json
    observation: Floats
    mask: Masks
    events: list[Json]  # for a raw observation, those since the seat's last decision; for recall, all


class _Candidate(NamedTuple):
    """Candidates are ordered by their priority."""

    priority: float
    step: int
    sample: Sample


def first_position(spec: Spec) -> Sample:
    """The first move of a game, with all the events that lead up to it."""
    live = LiveTable(spec).reset(0)
    mover = next(seat for seat in live.playing() if live.view(seat)["legal"])
    return _sample(live, mover, first_event=0)


def real_positions(spec: Spec, count: int, seed: int = 0) -> list[Sample]:
    """`count` positions from whole games, in the order of play.

    This is weighted reservoir sampling (Efraimidis and Spirakis, 2006). A step weighs more, the fewer players
    are left in it, so that endings are not crowded out by the long start of a large table.
    """
    rng = np.random.default_rng(seed)
    reservoir: list[_Candidate] = []  # a heap, with the lowest priority first
    for step, (live, events_heard) in enumerate(_steps(spec, seed, MIN_STEPS_A_SAMPLE * count)):
        playing = live.playing()
        priority = -rng.exponential() * len(playing)
        is_full = len(reservoir) == count
        if is_full and priority <= reservoir[0].priority:
            continue
        seat = int(rng.choice(playing)) if spec.game.simultaneous else live.turn
        first_event = None if spec.observation == "summary" else events_heard[seat]
        candidate = _Candidate(priority, step, _sample(live, seat, first_event))
        if is_full:
            heapq.heapreplace(reservoir, candidate)
        else:
            heapq.heappush(reservoir, candidate)
    return [candidate.sample for candidate in sorted(reservoir, key=lambda candidate: candidate.step)]


def _sample(live: LiveTable, seat: int, first_event: int | None) -> Sample:
    observation, mask = live.observe(seat)
    events = [] if first_event is None else live.events(seat, first_event)
    return Sample(live.view(seat), observation, mask, events)


def _steps(spec: Spec, seed: int, min_steps: int) -> Iterator[tuple[LiveTable, list[int]]]:
    """The table before each step, and how many events each seat had heard at its last decision.

    A weak expert plays. It reaches calls and stakes which a good agent would avoid, and still ends its games.
    """
    player = resolve("expert@1" if "expert" in built_in.names(spec.game) else "random", spec)
    live = LiveTable(spec)
    events_heard = [0] * spec.players
    steps = 0

    def catch_up(asked: Asked) -> None:
        for seat in (asked.rows & SEAT_MASK).tolist():
            events_heard[seat] += len(live.events(seat, events_heard[seat]))

    watch = catch_up if spec.observation == "raw" else None
    for game in itertools.count():
        live.reset(seed, game=game)
        events_heard[:] = [0] * spec.players
        seating = Seating(live, [player], lambda *_: [[0] * spec.players], watch)
        for _ in range(MAX_STEPS):
            yield live, events_heard
            seating.step()
            steps += 1
            if live.over:
                break
        if steps >= min_steps:
            return
