"""Many games between agents, a batch of tables at a time."""

import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.play.compiled import Rooms, are_compiled, choose_for, rooms_for
from trevite.agents.play.parts import MIN_ROWS, Parts, can_share
from trevite.agents.play.seating import Asked, Seating, around, needs
from trevite.common.compute.jit import kernel
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError, whole_number
from trevite.common.progress import Count
from trevite.common.types import Flags, Floats, Integers
from trevite.envs.spec import Spec
from trevite.envs.tables import ENDLESS, MAX_TABLES, Tables

DEFAULT_ROWS = 4096  # movers in a thread's step: enough to hide Python's cost, and few enough for the cache
PLAYER_ROWS = 1024  # a `Player` gains nothing from more
TABLES_A_CALL = 4  # for each slow call that may be under way
STEPS_AT_A_TIME = 4  # between tallies, whose cost hardly depends on how many games have ended
MAX_STEPS_AT_A_TIME = 64  # in compiled play, while few games end
WORTH_COMPILING = 100_000  # games. One in which all move at once counts as a hundred.
COMPILED_ROWS = 256  # the fewest movers that are then worth a thread
SECONDS_APART = 0.05  # between the threads' meetings
TALLY_BYTES = 48  # for each seat: its payoff and luck, and their copies at the end of a game


class Finished(NamedTuple):
    """Some games that have just ended, in no order."""

    games: Integers
    shares: NDArray[np.float64]  # (games, players): 1 for a win, 0, or a fraction after a truncation
    truncated: Flags


def play_games(
    spec: Spec,
    agents: Sequence[Agent],
    line_up: Callable[[Integers], Any],
    games: int,
    seed: int,
    tables: int | None = None,
    threads: int | None = None,
    first_game: int = 0,
    control_variate: bool = False,
    watch: Callable[[Tables, Asked], None] | None = None,
    answers: Answers | None = None,
    count: Count = lambda _: None,
) -> Iterator[Finished]:
    """Play `games` games of `seed` from `first_game` on, each to its end, in constant memory.

    :param agents: each already fit for `spec`. They are asked only where there is a choice.
    :param line_up: for game indices, the index into `agents` at each seat: (games, players)
    :param tables: with `threads`, changes the speed and never the games
    :param threads: by default the machine's cores, if every agent is `thread_safe`
    :param control_variate: take out of the shares what luck the game can tell. Their means stay.
    :param watch: called with the decisions of `agents[0]`, before they are played. It may be called from
        several threads, each with tables of its own.
    :param answers: where the replies to slow calls are kept, and looked up first
    :param count: is told of each number of games that end
    """
    games = whole_number("games", games, 1, ENDLESS - first_game)
    rows = PLAYER_ROWS if any(agent.reads_events for agent in agents) else DEFAULT_ROWS
    rows = max(rows, *(TABLES_A_CALL * agent.concurrency for agent in agents))
    thread_pool, shared = ThreadPool(threads), can_share(agents)
    control_variate = control_variate and spec.game.add_luck is not None
    large = games * (100 if spec.game.simultaneous else 1) >= WORTH_COMPILING
    compiled = large and not (watch or control_variate) and are_compiled(agents)
    rows, fewest_rows = (rows // 2, COMPILED_ROWS) if compiled else (rows, MIN_ROWS)  # less Python to hide
    parts = thread_pool.threads_for(games * spec.movers // (2 * fewest_rows)) if shared else 1
    tables = parts * rows // spec.movers if tables is None else whole_number("tables", tables, 1, MAX_TABLES)
    needed = needs(agents, spec)
    needed["bytes_each"] += TALLY_BYTES * spec.players
    batch = Tables([spec.observed("summary")], min(tables, games), seed, 1, first_game + games, **needed)

    def checked_line_up(_: Integers, indices: Integers) -> Any:
        """The compiled loops check no index."""
        places, named = np.asarray(line_up(indices)), len(agents)
        if places.shape != (len(indices), spec.players) or places.max(initial=0) >= max(named, 1):
            raise InputError(f"seating must give one of the {named} agents for each seat of each game")
        return places

    seated = Seating(batch.begin_at(first_game), agents, checked_line_up)
    seated.seats.answers = answers
    with threadpool_limits(1 if shared else threads or 1), thread_pool:
        for finished in _Match(batch, control_variate, watch, compiled).play(Parts(seated, thread_pool)):
            yield finished
            count(len(finished.games))


def play_around(
    spec: Spec, agents: Sequence[Agent], games: int, seed: int, **options: Any
) -> Iterator[Finished]:
    """`play_games` with the first agent in seat k mod the players for game k, and with its shares alone."""
    line_ups = around(spec.players, len(agents) - 1)
    played = play_games(spec, agents, lambda k: line_ups.take(k % spec.players, 0), games, seed, **options)
    for indices, shares, truncated in played:
        yield Finished(indices, shares[np.arange(len(indices)), indices % spec.players], truncated)


class _Match:
    """A free table soon takes the next game, so that few stand idle while the last long games end."""

    def __init__(
        self,
        tables: Tables,
        control_variate: bool,
        watch: Callable[[Tables, Asked], None] | None,
        compiled: bool,
    ) -> None:
        self._tables, self._control_variate, self._watch, self._compiled = (
            tables,
            control_variate,
            watch,
            compiled,
        )
        self._live, self._payoffs = np.ones(tables.count, np.bool_), np.zeros_like(tables.rewards)
        self._luck = np.zeros(tables.rewards.shape)
        self._next_game, self._dealing = int(tables.game_indices[-1]) + 1, threading.Lock()

    def play(self, parts: Parts) -> Iterator[Finished]:
        spec = self._tables.spec
        while live := int(np.count_nonzero(self._live)):
            work = functools.partial(self._play_part, time.perf_counter() + SECONDS_APART)
            busy, rows = (self._tables.count, COMPILED_ROWS) if self._compiled else (live, MIN_ROWS)
            if ended := [each for part in parts.run(work, busy * spec.movers // rows) for each in part]:
                games, payoffs, luck, truncated = map(np.concatenate, zip(*ended, strict=True))
                yield Finished(games, _shares(spec, payoffs, truncated) - luck, truncated)

    def _play_part(self, until: float, seating: Seating, within: slice) -> list[list[Any]]:
        """One of several parts goes on `until` then, or until it is so idle that they should be cut anew."""
        tables, live, found = seating.seats.tables, self._live[within], []
        seating.watch = self._watch and functools.partial(self._watch, tables)
        tallies: Any = self._payoffs[within], *np.zeros((2, tables.count), np.bool_)
        (payoffs, ended, cut_short), luck = tallies, self._luck[within]
        rounds = (
            _compiled_rounds(seating, live, tallies)
            if self._compiled
            else self._rounds(seating, live, tallies, luck)
        )
        for done in rounds:
            if done:
                with self._dealing:
                    first, self._next_game = self._next_game, self._next_game + done
                at, games = ended.nonzero()[0], np.arange(first, first + done)
                found.append([each.take(at, 0) for each in (tables.game_indices, payoffs, luck, cut_short)])
                tables.game_indices[at], live[at], payoffs[at], luck[at] = games, games < tables.games, 0, 0
                tables.deal(ended)
                ended[:] = cut_short[:] = False
            rows = np.count_nonzero(live) * tables.spec.movers if self._next_game >= tables.games else ENDLESS
            idle = not rows if self._compiled else tables is self._tables or rows < MIN_ROWS
            if idle or time.perf_counter() > until:
                break
        return found

    def _rounds(self, seating: Seating, live: Flags, tallies: Any, luck: Any) -> Iterator[int]:
        """Play a few steps, and tell how many games have ended."""
        tables, slow = seating.seats.tables, any(agent.concurrency for agent in seating.agents)
        while True:
            for _ in range(1 if self._control_variate else STEPS_AT_A_TIME):
                chosen = seating.unhurried(live) if slow else live
                actions = seating.choose(chosen)
                if self._control_variate:
                    waiting = luck[~chosen]
                    tables.spec.game.add_luck(tables.records, actions, luck)
                    luck[~chosen] = waiting
                tables.advance(actions, chosen, restart=False)
                done = _tally(tables.rewards, tables.done, tables.truncated, *tallies)
            yield done


def _compiled_rounds(seating: Seating, live: Flags, tallies: Any) -> Iterator[int]:
    tables, spec, agents = seating.seats.tables, seating.seats.tables.spec, seating.agents
    play = _loop(spec.game.name, choose_for(spec, agents), spec.kernels.step)
    rooms, steps, dealt = rooms_for(spec, agents, tables.count), STEPS_AT_A_TIME, live.nonzero()[0]
    while True:
        if len(dealt):
            seating.seat(dealt)
        done = play(
            steps, tables.records, *tables.stepping(live, restart=False), seating.seated, rooms, tallies
        )
        if done < 0:
            seating.choose(live)  # which says why
        dealt = tallies[1].nonzero()[0]
        steps = (
            min(2 * steps, MAX_STEPS_AT_A_TIME)
            if done < tables.count / 32
            else max(steps // 2, STEPS_AT_A_TIME)
        )
        yield done
        dealt = dealt[live[dealt]]


@functools.cache
def _loop(name: str, choose: Any, step: Any) -> Callable[..., int]:
    def play_steps(
        steps: int, records: Any, plan: Any, out: Any, seated: Integers, rooms: Rooms, tallies: Any
    ) -> int:
        done = 0
        for _ in range(steps):
            if not choose(records, plan[0], out[7], plan[4], seated, rooms):
                return -1
            step(records, rooms.actions, plan, out)
            done = _tally(out[3], out[5], out[6], tallies[0], tallies[1], tallies[2])
        return done

    return kernel(play_steps, name)


@kernel
def _tally(
    rewards: Floats, done: Flags, truncated: Flags, payoffs: Floats, ended: Flags, cut_short: Flags
) -> int:
    """Add a step to the last three, and count the games that have `ended`."""
    for place in range(rewards.size):
        payoffs.flat[place] += rewards.flat[place]
    count = 0
    for table in range(len(done)):
        ended[table] |= done[table]
        cut_short[table] |= truncated[table]
        count += ended[table]
    return count


def _shares(spec: Spec, payoffs: Floats, truncated: Flags) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = np.abs(spec.win_share(payoffs.astype(np.float64)))
    # Rewards are float32, so a whole win or loss comes back a hair away from 1 or 0.
    return np.where(truncated[:, None], shares, np.rint(shares))
