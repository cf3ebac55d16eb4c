"""Many games between agents, a batch of tables at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from trevite.agents.base import Agent
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.batch import ENDLESS, MOST_TABLES, Hall
from trevite.envs.engine.compiled import kernel
from trevite.envs.spec import Spec

USUAL_ROWS = 4096  # movers in a step: enough to hide Python's cost, and few enough for the CPU's cache
NOBODY = -1

Seating = Callable[[Integers], Any]


class Finished(NamedTuple):
    """Some games that have just ended, in no order."""

    games: Integers
    shares: NDArray[np.float64]  # (games, players): 1 for a win, 0, or a fraction after a truncation
    truncated: Flags


def play_games(
    spec: Spec,
    agents: Sequence[Agent],
    seating: Seating,
    games: int,
    seed: int,
    tables: int | None = None,
    threads: int = 1,
    first_game: int = 0,
    less_luck: bool = False,
) -> Iterator[Finished]:
    """Play `games` games of `seed` from `first_game` on, each to its end, in constant memory.

    :param agents: each already fit for `spec`. They are asked only where there is a choice.
    :param seating: for game indices, the index into `agents` at each seat: (games, players)
    :param tables: with `threads`, changes the speed and never the games
    :param less_luck: take out of the shares what luck the game can tell. They keep their expected values.
    """
    games = whole_number("games", games, 1, ENDLESS - first_game)
    tables = USUAL_ROWS // spec.movers if tables is None else whole_number("tables", tables, 1, MOST_TABLES)
    hall = Hall([_as_read_by(agents, spec)], min(tables, games), seed, threads, first_game + games)
    return _play(spec, hall.begin_at(first_game), agents, seating, games, threads, less_luck)


def _as_read_by(agents: Sequence[Agent], spec: Spec) -> Spec:
    """The table without the slots that no agent looks at."""
    read = max(spec.slots if agent.slots_read is None else agent.slots_read for agent in agents)
    return spec.with_slots(min(read, spec.slots))


def _play(
    spec: Spec,
    hall: Hall,
    agents: Sequence[Agent],
    seating: Seating,
    games: int,
    threads: int,
    less_luck: bool,
) -> Iterator[Finished]:
    def seat(indices: Integers) -> Integers:
        seated = np.array(seating(indices), np.int64, order="C")
        if seated.shape != (len(indices), spec.players) or seated.min() < 0 or seated.max() >= len(agents):
            raise InputError(f"seating must give one of the {len(agents)} agents for each seat of each game")
        return seated

    playing = hall.game_index.copy()
    seated, payoffs = seat(playing), np.zeros_like(hall.rewards)
    actions, asked, rows = (np.zeros(hall.seats.size, np.int64) for _ in range(3))
    ends, luck = np.zeros(len(agents), np.int64), np.zeros(payoffs.shape)
    with threadpool_limits(threads):
        while games:
            _route(hall.seats, hall.masks, seated, actions, asked, rows, ends)
            start = 0
            for agent, end in zip(agents, ends.tolist(), strict=True):
                if end > start:
                    actions[rows[start:end]] = _ask(agent, hall, rows[start:end])
                start = end
            if less_luck:
                hall.add_luck(actions.reshape(hall.seats.shape), luck)
            hall.advance(actions.reshape(hall.seats.shape))
            payoffs += hall.rewards
            done = hall.done.nonzero()[0]
            if len(done):
                shares = _shares(spec, payoffs.take(done, axis=0), hall.truncated[done])
                if less_luck:
                    shares -= luck[done]
                    luck[done] = 0
                yield Finished(playing[done], shares, hall.truncated[done])
                games -= len(done)
                payoffs[done], playing[done] = 0, hall.game_index[done]
                dealt = done[playing[done] >= 0]
                if len(dealt):
                    seated[dealt] = seat(playing[dealt])


def _ask(agent: Agent, hall: Hall, rows: Integers) -> Integers:
    observations, masks = hall.rows(rows)
    chances = agent.probabilities(observations, masks)
    try:
        return hall.sample(rows, chances, masks)
    except (TypeError, ValueError) as error:
        raise InputError(f"{agent.name}: {error}") from None


def _shares(spec: Spec, payoffs: Floats, truncated: Flags) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = np.abs(spec.win_share(payoffs.astype(np.float64)))
    # Rewards are float32, so a whole win or loss comes back a hair away from 1 or 0.
    return np.where(truncated[:, None], shares, np.rint(shares))


@kernel
def _route(
    seats: Integers,
    masks: Masks,
    seated: Integers,
    actions: Integers,
    asked: Integers,
    rows: Integers,
    ends: Integers,
) -> None:
    """Fill in the forced moves, and sort the other rows by agent. `ends` is where each agent's rows stop."""
    for agent in range(len(ends)):
        ends[agent] = 0
    row = 0
    for table in range(seats.shape[0]):
        for mover in range(seats.shape[1]):
            asked[row] = NOBODY
            if seats[table, mover] >= 0:
                choices = only = 0
                for action in range(masks.shape[2]):
                    choices += masks[table, mover, action]
                    only += masks[table, mover, action] * action
                actions[row] = only
                if choices > 1:
                    asked[row] = seated[table, seats[table, mover]]
                    ends[asked[row]] += 1
            row += 1
    start = 0
    for agent in range(len(ends)):
        ends[agent], start = start, start + ends[agent]
    for row in range(len(asked)):
        if asked[row] != NOBODY:
            rows[ends[asked[row]]] = row
            ends[asked[row]] += 1
