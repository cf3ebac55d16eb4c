"""Many games between agents, each to its end, in constant memory."""

import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.play.compiled import CompiledLoop, Hooks, can_compile
from trevite.agents.play.loop import LoopOptions, PlayLoop, Step
from trevite.agents.play.parts import MIN_ROWS, TableParts, can_share
from trevite.agents.play.seating import Asked, Seating, around, needs
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError, whole_number
from trevite.common.progress import Count
from trevite.common.types import Doubles, Flags, Floats, Integers, Records
from trevite.envs.spec import Spec
from trevite.envs.tables import ENDLESS, MAX_TABLES, Tables

# None of these changes a result. "Rows" are the movers in one thread's step.
DEFAULT_ROWS = 4096  # enough to hide Python's cost, and few enough for the CPU's cache
PLAYER_ROWS = 1024  # a `Player` gains nothing from more
MIN_COMPILED_ROWS = 256  # the fewest that are worth a thread in the compiled loop
TABLES_A_CALL = 4  # for each slow call that may be under way
MIN_STEPS = 4  # between two deals, whose cost hardly depends on how many games have ended
MAX_STEPS = 64  # in the compiled loop, while few games end
MIN_GAMES_TO_COMPILE = 100_000  # fewer would spend more on compiling the loop than they save
SIMULTANEOUS_GAME = 100  # a game in which all move at once counts as so many
SECONDS_APART = 0.05  # between the threads' meetings
TALLY_BYTES = 48  # for each seat: its payoff and control variate, and their copies at the end of a game

#: Called with some tables, and the decisions of the first agent there.
Watch = Callable[[Tables, Asked], None]


class Finished(NamedTuple):
    """Some games that have just ended, in no order."""

    games: Integers
    shares: Doubles  # (games, players): 1 for a win, 0, or a fraction after a truncation
    truncated: Flags


def play_games(
    spec: Spec,
    agents: Sequence[Agent],
    line_up: Callable[[Integers], ArrayLike],
    games: int,
    seed: int,
    tables: int | None = None,
    threads: int | None = None,
    first_game: int = 0,
    control_variate: bool = False,
    watch: Watch | None = None,
    answers: Answers | None = None,
    count: Count = lambda _: None,
    games_a_deal: int = 1,
) -> Iterator[Finished]:
    """Play `games` games of `seed` from `first_game` on, and yield their results as they end.

    :param agents: each already fit for `spec`. They are asked only where there is a choice.
    :param line_up: for game indices, the index into `agents` at each seat: (games, players)
    :param tables: with `threads`, changes the speed and never the games
    :param threads: by default the machine's cores, if every agent is `thread_safe`
    :param control_variate: take the game's control variate, if it has one, out of the shares. That keeps
        their expected values, and lowers their variance.
    :param watch: called with the decisions of `agents[0]`, before they are played. It may be called from
        several threads, each with tables of its own.
    :param answers: where the replies to slow calls are kept, and looked up first
    :param count: is told of each number of games that end
    :param games_a_deal: game k has the cards and the random numbers of the seed's game k // `games_a_deal`.
        So several line-ups can play the same deals side by side.
    """
    games = whole_number("games", games, 1, ENDLESS - first_game)
    thread_pool = ThreadPool(threads)
    deals = games // games_a_deal
    compiled = _compiling_pays(spec, deals, control_variate) and watch is None and can_compile(agents)
    if tables is None:
        tables = _default_tables(spec, agents, games, compiled, thread_pool)
    else:
        tables = whole_number("tables", tables, 1, MAX_TABLES)
    required = needs(agents, spec)
    required["extra_bytes_per_table"] += TALLY_BYTES * spec.players
    batch = Tables([spec.observed("summary")], min(tables, games), seed, **required)
    queue = _GameQueue(batch, range(first_game, first_game + games), games_a_deal)

    def checked_line_up(some_tables: Integers, _: Integers) -> Integers:
        """The kernels check no index."""
        seated = np.asarray(line_up(queue.in_play[some_tables]))
        if seated.shape != (len(some_tables), spec.players) or seated.max(initial=0) >= max(len(agents), 1):
            raise InputError(f"seating must give one of the {len(agents)} agents for each seat of each game")
        return seated

    seating = Seating(batch, agents, checked_line_up)
    seating.seats.answers = answers
    match = _Match(seating, queue, thread_pool, compiled, control_variate, watch)
    # Where our threads cannot share the agents, BLAS may use those that were asked for.
    blas_threads = 1 if can_share(agents) else threads or 1
    with threadpool_limits(blas_threads), thread_pool:
        for finished in match.play():
            yield finished
            count(len(finished.games))


def play_around(
    spec: Spec, agents: Sequence[Agent], games: int, seed: int, **options: Any
) -> Iterator[Finished]:
    """`play_games` with the first agent in seat k mod the players for game k, and with its shares alone."""
    line_ups = around(spec.players, len(agents) - 1)

    def line_up(game_indices: Integers) -> Integers:
        return line_ups.take(game_indices % spec.players, axis=0)

    for finished in play_games(spec, agents, line_up, games, seed, **options):
        seats = finished.games % spec.players
        yield finished._replace(shares=finished.shares[np.arange(len(seats)), seats])


def _compiling_pays(spec: Spec, games: int, control_variate: bool) -> bool:
    length = games * (SIMULTANEOUS_GAME if spec.game.simultaneous else 1)
    if control_variate:  # the caller compares line-ups on these deals, and each would need a loop of its own
        return length >= 2.5 * MIN_GAMES_TO_COMPILE
    return length >= MIN_GAMES_TO_COMPILE


def _default_tables(
    spec: Spec, agents: Sequence[Agent], games: int, compiled: bool, thread_pool: ThreadPool
) -> int:
    """How many games to play at once."""
    rows = PLAYER_ROWS if any(agent.reads_events for agent in agents) else DEFAULT_ROWS
    rows = max(rows, *(TABLES_A_CALL * agent.concurrency for agent in agents))
    if compiled:  # there is less Python to hide
        rows //= 2
    min_rows = MIN_COMPILED_ROWS if compiled else MIN_ROWS
    threads = thread_pool.threads_for(games * spec.movers // (2 * min_rows)) if can_share(agents) else 1
    return threads * rows // spec.movers


class _GameTotals(NamedTuple):
    """What has happened so far in each table's game."""

    payoffs: Floats  # (tables, players)
    control_variates: Doubles  # (tables, players)
    ended: Flags
    truncated: Flags


class _Ended(NamedTuple):
    """The tallies of some games that have ended."""

    games: Integers
    payoffs: Floats
    control_variates: Doubles
    truncated: Flags


class _GameQueue:
    """Hands out the numbers of some games, to any thread. It deals the first of them at `tables`."""

    def __init__(self, tables: Tables, games: range, games_a_deal: int) -> None:
        #: The number of the game at each table.
        self.in_play = games.start + np.arange(tables.count)
        self._next_game = games.start + tables.count
        self._end = games.stop
        self._games_a_deal = games_a_deal
        self._lock = threading.Lock()
        tables.game_indices[:] = self.deals_of(self.in_play)
        tables.deal(tables.everywhere)

    @property
    def is_empty(self) -> bool:
        return self._next_game >= self._end

    def take(self, count: int) -> Integers:
        """The numbers of so many more games, which may go past the last."""
        with self._lock:
            self._next_game += count
            return np.arange(self._next_game - count, self._next_game)

    def deals_of(self, games: Integers) -> Integers:
        """The seed's game for each of these. Past the last it is `ENDLESS`, which no table deals."""
        return np.where(games < self._end, games // self._games_a_deal, ENDLESS)


class _Match:
    """A free table soon takes the next game, so that few stand idle while the last long games end."""

    def __init__(
        self,
        seating: Seating,
        queue: _GameQueue,
        thread_pool: ThreadPool,
        compiled: bool,
        control_variate: bool,
        watch: Watch | None,
    ) -> None:
        tables: Tables = seating.seats.tables
        self.tables = tables
        self.queue = queue
        self.compiled = compiled
        self.control_variate = control_variate
        self.watch = watch
        self.in_use = np.ones(tables.count, np.bool_)  # False once a table has no game left to play
        self.tally = _GameTotals(
            payoffs=np.zeros_like(tables.rewards),
            control_variates=np.zeros(tables.rewards.shape),
            ended=np.zeros(tables.count, np.bool_),
            truncated=np.zeros(tables.count, np.bool_),
        )
        self._parts = TableParts(seating, thread_pool, functools.partial(_Part, self))

    def play(self) -> Iterator[Finished]:
        spec = self.tables.spec
        while tables_in_use := int(np.count_nonzero(self.in_use)):
            if self.compiled:
                max_parts = self.tables.count * spec.movers // MIN_COMPILED_ROWS
            else:
                max_parts = tables_in_use * spec.movers // MIN_ROWS
            work = functools.partial(_Part.play, until=time.perf_counter() + SECONDS_APART)
            by_part = self._parts.run(work, self._parts.one_for_each_thread(max_parts))
            if batches := [batch for part in by_part for batch in part]:
                ended = _Ended._make(np.concatenate(columns) for columns in zip(*batches, strict=True))
                shares = _shares(spec, ended.payoffs) - ended.control_variates
                yield Finished(ended.games, shares, ended.truncated)


class _Part:
    """One thread's tables in a match."""

    def __init__(self, match: _Match, seating: Seating, tables: slice) -> None:
        self._match = match
        self._seating = seating
        self._tables: Tables = seating.seats.tables
        self._in_use = match.in_use[tables]
        self._games = match.queue.in_play[tables]
        self._tally = _GameTotals._make(array[tables] for array in match.tally)
        self._steps = MIN_STEPS
        options = LoopOptions(self._in_use, restart=False, control_variate=match.control_variate)
        self._loop: PlayLoop | CompiledLoop
        if match.compiled:
            self._loop = CompiledLoop(seating, options, Hooks(None, _on_step), self._tally)
        else:
            watch = functools.partial(match.watch, self._tables) if match.watch else None
            self._loop = PlayLoop(seating, options, watch, functools.partial(_add_step, self._tally))

    def play(self, until: float) -> list[_Ended]:
        """Play and deal until that time, or until the tables should be shared out anew."""
        batches = []
        while True:
            self._loop.play(range(self._steps))
            free_tables = np.flatnonzero(self._tally.ended)
            if len(free_tables):
                batches.append(self._results_at(free_tables))
                self._deal(free_tables)
            if self._match.compiled:
                few_ended = len(free_tables) < self._tables.count / 32
                self._steps = (
                    min(2 * self._steps, MAX_STEPS) if few_ended else max(self._steps // 2, MIN_STEPS)
                )
            if self._should_return() or time.perf_counter() > until:
                return batches

    def _results_at(self, tables: Integers) -> _Ended:
        return _Ended(
            games=self._games.take(tables),
            payoffs=self._tally.payoffs.take(tables, axis=0),
            control_variates=self._tally.control_variates.take(tables, axis=0),
            truncated=self._tally.truncated.take(tables),
        )

    def _deal(self, free_tables: Integers) -> None:
        tables = self._tables
        tally = self._tally
        games = self._match.queue.take(len(free_tables))
        deals = self._match.queue.deals_of(games)
        has_game = deals != ENDLESS
        self._games[free_tables] = games
        tables.game_indices[free_tables] = deals
        self._in_use[free_tables] = has_game
        tables.deal(tally.ended)
        if self._match.compiled and has_game.any():  # the Python loop seats a new game by itself
            self._seating.seat(free_tables[has_game])
        tally.payoffs[free_tables] = 0
        tally.control_variates[free_tables] = 0
        tally.ended.fill(False)
        tally.truncated.fill(False)

    def _should_return(self) -> bool:
        match = self._match
        if self._tables is match.tables and not match.compiled:
            return True  # it has no threads to meet, and a slow agent's results should not wait
        if not match.queue.is_empty:
            return False
        rows = np.count_nonzero(self._in_use) * self._tables.spec.movers
        return bool(rows == 0 if match.compiled else rows < MIN_ROWS)


@kernel
def _add_step(tally: _GameTotals, step: Step) -> None:
    for table in range(len(step.control_variates)):
        if step.chosen[table] and not tally.ended[table]:
            for seat in range(step.control_variates.shape[1]):
                tally.control_variates[table, seat] += step.control_variates[table, seat]
    for index in range(step.rewards.size):
        tally.payoffs.flat[index] += step.rewards.flat[index]
    for table in range(len(step.done)):
        tally.ended[table] |= step.done[table]
        tally.truncated[table] |= step.truncated[table]


@rule
def _on_step(tally: _GameTotals, step: Step, records: Records) -> bool:
    _add_step(tally, step)
    return False


def _shares(spec: Spec, payoffs: Floats) -> Doubles:
    """Each seat's share of the win, from its payoff: (games, players)."""
    shares: Doubles = np.abs(spec.win_share(payoffs.astype(np.float64)))
    # Rewards are float32, so a whole win or loss comes back a hair away from 1 or 0.
    whole = np.rint(shares)
    return np.where(np.abs(shares - whole) < 1e-4, whole, shares)
