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

STEPS_A_SAMPLE = 4  # at the least
MAX_STEPS = 50_000  # of one game


class Sample(NamedTuple):
    """One seat's view at its move, with the observation and mask that the engine gave it there."""

    view: Json
    observation: Floats
    mask: Masks
    events: list[Json]  # for a raw observation, those since the seat's last decision; for recall, all


def first_position(spec: Spec) -> Sample:
    """The first move of a game, with all the events that lead up to it."""
    live = LiveTable(spec).reset(0)
    return _sample(live, next(seat for seat in live.playing() if live.observe(seat)[1].any()), 0)


def real_positions(spec: Spec, count: int, seed: int = 0) -> list[Sample]:
    """From whole games, in the order of play. A step counts for more, the fewer players are left in it."""
    rng, kept = np.random.default_rng(seed), list[tuple[float, int, Sample]]()
    for step, (live, heard) in enumerate(_steps(spec, seed, STEPS_A_SAMPLE * count)):
        playing = live.playing()
        priority = -rng.exponential() * len(playing)
        if len(kept) < count or priority > kept[0][0]:
            seat = int(rng.choice(playing)) if spec.game.simultaneous else live.turn
            entry = (
                priority,
                step,
                _sample(live, seat, None if spec.observation == "summary" else heard[seat]),
            )
            (heapq.heappush if len(kept) < count else heapq.heappushpop)(kept, entry)
    return [sample for _, _, sample in sorted(kept, key=lambda entry: entry[1])]


def _sample(live: LiveTable, seat: int, heard: int | None) -> Sample:
    return Sample(live.view(seat), *live.observe(seat), [] if heard is None else live.events(seat, heard))


def _steps(spec: Spec, seed: int, fewest: int) -> Iterator[tuple[LiveTable, list[int]]]:
    """The table before each step, and how many events each seat had heard at its last decision.

    A weak expert plays. It reaches calls and stakes which a good agent would avoid, and still ends its games.
    """
    player = resolve("expert@1" if "expert" in built_in.names(spec.game) else "random", spec)
    live, heard, steps = LiveTable(spec), [0] * spec.players, 0

    def catch_up(asked: Asked) -> None:
        for seat in (asked.rows & SEAT_MASK).tolist():
            heard[seat] += len(live.events(seat, heard[seat]))

    for game in itertools.count():
        live.reset(seed, game=game)
        heard[:] = [0] * spec.players
        seating = Seating(
            live, [player], lambda *_: [[0] * spec.players], catch_up if spec.observation == "raw" else None
        )
        for _ in range(MAX_STEPS):
            yield live, heard
            seating.step()
            steps += 1
            if live.over:
                break
        if steps >= fewest:
            return
