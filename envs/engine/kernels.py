"""The compiled loops over tables. They are written once, and close over each game's rules.

Each is compiled on its first call, so a command pays only for those that it uses. In the shapes below,
`movers` is 1 in a game of turns, and the number of players in a game where all move at once.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, rule_by_type, signed
from trevite.common.compute.primitives import clear, copy, copy_floats, opaque
from trevite.common.compute.sharing import CALLER, finish_chunk, next_chunk, post
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.news import clear_news
from trevite.envs.engine.play import play_for
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.engine.seats import link_seats
from trevite.envs.engine.table import JOURNAL_LENGTH, JournalTable, Table

# Flags that `advance` adds to the seat to move, in the one number that it returns.
SETTLED = 64  # someone was paid
JOURNAL_FULL = 128  # the journal must be emptied before it overflows

NO_GAME = -1
NO_SEAT = -1
MAX_WIPE = 32  # floats that one copy of a fixed length zeroes


class Schedule(NamedTuple):
    """Which tables a step plays, and which game each plays next."""

    seeds: NDArray[np.uint64]  # (tables,)
    stride: int  # from the number of a table's game to that of its next
    games: int  # no game from this number on is dealt
    restart: bool  # whether a finished table is dealt its next game in the same step
    chosen: Flags  # (tables,): those that play


class StepOutputs(NamedTuple):
    """What a step writes. Where nobody reads the first three, they are None, and cost nothing to compile."""

    observations: Any  # (tables, movers, size) floats
    masks: Any  # (tables, movers, actions)
    seats: Any  # (tables, movers): who is to move, or NO_SEAT
    rewards: Floats  # (tables, players)
    terminated: Flags  # (tables, players)
    done: Flags  # (tables,): the game ended in this step
    truncated: Flags  # (tables,): it ended with several players still in
    game_indices: Integers  # (tables,): the number of the game in progress, or NO_GAME


class Requests(NamedTuple):
    """The movers that `route` lists for each agent. A row names one as `table << SEAT_BITS | seat`."""

    min_choices: Integers  # (agents,): a mover with fewer legal actions is not listed
    rows: Integers  # (agents, tables * movers)
    counts: NDArray[np.uint64]  # (agents,): how many of each agent's rows are filled


class PostedStep(NamedTuple):
    """A copy of the arguments that differ from one step to the next, where helper threads can read them."""

    actions: Integers  # (tables, movers)
    chosen: Flags  # (tables,)
    stride: Integers  # (1,), as are the next two
    games: Integers
    restart: Flags


class Kernels(NamedTuple):
    """The loops of one game and one kind of observation. The functions below document each."""

    # Over the one table in `records`.
    prepare: Callable[..., None]
    begin: Callable[..., int]
    allowed: Callable[..., int]
    advance: Callable[..., int]
    observe: Callable[..., None]
    # Over many tables.
    look: Callable[..., None]
    route: Callable[..., int]
    gather: Callable[..., None]
    resume: Callable[..., None]
    step: Callable[..., None]
    step_shared: Callable[..., None]


Loops = list[Callable[..., Any]]


@functools.cache
def kernels_for(game: Game, choices: int, observation: str = "summary") -> Kernels:
    """The kernels of `game`. Those that write no observation are shared by all its kinds of observation.

    :param choices: the number of actions. As a constant, it makes writing a mask a few plain stores
    """
    owner = f"{game.name}_v{game.version}_{observation}"

    def by_name(loops: Loops) -> dict[str, Any]:
        return {loop.__name__: kernel(loop, owner) for loop in loops}

    observing = by_name(_observing(game, choices, observation) + _stepping(game, choices, observation))
    if observation != "summary":
        return kernels_for(game, choices, "summary")._replace(**observing)
    return Kernels(**observing, **by_name(_playing_one_table(game, choices) + _routing(game, choices)))


@rule
def outcome_of(table: JournalTable, paid: bool) -> int:
    """A step's result as one number, which is quick to return: the seat to move, plus the two flags."""
    journal_is_full = table.noted > JOURNAL_LENGTH // 2
    return signed(table.turn) + SETTLED * paid + JOURNAL_FULL * signed(journal_is_full)


def _playing_one_table(game: Game, choices: int) -> Loops:
    """The loops that prepare, deal and step a single table."""
    play = play_for(game, choices)
    prepare_table = play.prepare
    begin_table = play.begin
    step_table = play.step
    allowed_action = game.allowed

    def prepare(records: Records, seed: np.uint64, game_index: int) -> None:
        """Lay out a game before its first deal, where a set-up may still change it."""
        prepare_table(records[0], seed, game_index)

    def begin(records: Records) -> Any:
        """Make the first deal, and return the seat to move."""
        begin_table(records[0])
        return records[0].turn

    def allowed(records: Records, seat: int, action: int) -> int:
        """`action` if it is legal, or else the one that would be played in its place."""
        return allowed_action(records[0], seat, action)

    def advance(records: Records, actions: Integers, rewards: Floats, terminated: Flags) -> int:
        """Play one step, and return its `outcome_of`."""
        table = records[0]
        clear(rewards)
        clear(terminated)
        paid = step_table(table, actions, rewards, terminated)
        return outcome_of(table, paid)

    return [prepare, begin, allowed, advance]


def _routing(game: Game, choices: int) -> Loops:
    """The loop that sorts the seats to move by the agent that plays them."""
    choices_of = play_for(game, choices).choices_of
    allowed_action = game.allowed
    simultaneous = game.simultaneous

    def route(
        records: Records,
        chosen: Flags,
        fresh: Integers,
        seated: Integers,
        requests: Requests,
        actions: Integers,
    ) -> int:
        """Play the forced moves into `actions`, and list each agent's other movers in `requests`.

        :param fresh: (tables,) or empty. If it is not empty and some games have had no step yet, their
            tables are listed here, to be seated, and nothing else is done
        :param seated: (tables, players): each seat's agent, or -1 for a seat that is not played here
        :return: how many tables it listed in `fresh`
        """
        fresh_count = 0
        for index in range(len(fresh)):
            if chosen[index]:
                fresh[fresh_count] = index
                fresh_count += (records[index].steps == 0) & (not records[index].over)
        if fresh_count:
            return fresh_count
        min_choices, rows, counts = requests
        clear(counts)
        for index in range(np.uint64(len(records))):
            table = records[index]
            if not chosen[index] or table.over:
                continue
            for mover in range(table.players if simultaneous else 1):
                seat: Any = np.uint8(mover) if simultaneous else table.turn
                if seated[index, seat] < 0:
                    continue
                agent = np.uint64(seated[index, seat])
                legal = choices_of(table, seat)
                actions[index, mover] = allowed_action(table, seat, 0) if legal else 0
                # The row is always written, and kept only by counting it, which saves a branch.
                rows[agent, counts[agent]] = signed(index) << SEAT_BITS | seat
                counts[agent] += np.uint64(legal >= min_choices[agent])
        return 0

    return [route]


class _Showing(NamedTuple):
    observe_seat: Callable[[Table, int, bool, Floats, Masks], None]
    show_movers: Callable[[Table, int, Any, Any, Any], None]


@functools.cache
def _showing(game: Game, choices: int, observation: str) -> _Showing:
    """The two rules that write observations."""
    observer = game.observer(observation)
    write_observation = observer.observe
    allowed_action = game.allowed
    simultaneous = game.simultaneous
    zeros = np.zeros(min(observer.layout.head_size, MAX_WIPE), np.float32)

    @rule
    def observe_seat(table: Table, seat: int, to_move: bool, observation: Floats, mask: Masks) -> None:
        """Write what `seat` observes into a zeroed `observation`, and its mask."""
        write_observation(table, seat, observation)
        for action in range(choices):
            mask[action] = to_move and allowed_action(table, seat, action) == action

    @rule
    def wipe(observation: Floats) -> None:
        """`clear`. At a small table, two copies of a fixed length save its call."""
        if len(observation) > 2 * len(zeros):
            clear(observation)
        else:
            copy_floats(observation, 0, zeros)
            copy_floats(observation, len(observation) - len(zeros), zeros)

    def write_movers(table: Table, index: int, observations: Floats, masks: Masks, seats: Integers) -> None:
        if not len(seats):
            return
        for mover in range(seats.shape[1] if simultaneous else 1):
            wipe(observations[index, mover])
            seat: Any = np.uint8(mover) if simultaneous else table.turn
            if table.over or (simultaneous and not table.playing[seat]):
                seats[index, mover] = NO_SEAT
                for action in range(choices):
                    masks[index, mover, action] = 0
            else:
                seats[index, mover] = seat
                observe_seat(table, seat, True, observations[index, mover], masks[index, mover])

    def show_movers(table: Table, index: int, observations: Any, masks: Any, seats: Any) -> None:
        """Write the seats, observations and masks of the movers at table `index`, unless they are None."""
        if seats is not None:
            write_movers(table, index, observations, masks, seats)

    rule_by_type(show_movers)(lambda *arguments: None if arguments[-1] == types.none else write_movers)
    return _Showing(observe_seat, show_movers)


def _observing(game: Game, choices: int, observation: str) -> Loops:
    """The loops that write observations and masks without playing a move."""
    to_move = play_for(game, choices).to_move
    recount = game.recount
    observe_seat, show_movers = _showing(game, choices, observation)

    def observe(records: Records, seat: int, observation: Floats, mask: Masks) -> None:
        """Write one seat's observation, and its mask, which is zeros unless it is to move."""
        clear(observation)
        observe_seat(records[0], seat, to_move(records[0], seat), observation, mask)

    def look(records: Records, seats: Integers, slots: int, observations: Floats, masks: Masks) -> None:
        """`observe` for one seat at each table, through `slots` slots, after a recount of that table."""
        for index in range(len(records)):
            table = records[index]
            seat = seats[index]
            link_seats(table)
            recount(table)
            clear(observations[index])
            usual_slots = table.slots
            table.slots = slots
            observe_seat(table, seat, to_move(table, seat), observations[index], masks[index])
            table.slots = usual_slots

    def gather(records: Records, rows: Integers, slots: int, observations: Floats, masks: Masks) -> None:
        """Write what the movers in `rows` observe through `slots` slots."""
        clear(observations.flat)
        for counter in range(np.uint64(len(rows))):
            row = opaque(counter)
            table = records[np.uint64(rows[row] >> SEAT_BITS)]
            usual_slots = table.slots
            table.slots = slots
            observe_seat(table, rows[row] & SEAT_MASK, True, observations[row], masks[row])
            table.slots = usual_slots

    def resume(records: Records, outputs: StepOutputs) -> None:
        """Go on from tables that were not dealt here. Each plays one game."""
        for index in range(len(records)):
            table = records[index]
            clear_news(table)
            outputs.game_indices[index] = NO_GAME if table.over else index
            show_movers(table, index, outputs.observations, outputs.masks, outputs.seats)

    return [observe, look, gather, resume]


def _stepping(game: Game, choices: int, observation: str) -> Loops:
    """The loops that step a batch of tables, on one thread or shared among several."""
    play = play_for(game, choices)
    prepare_table = play.prepare
    begin_table = play.begin
    step_table = play.step
    show_movers = _showing(game, choices, observation).show_movers

    @rule
    def start_game(table: Table, seed: np.uint64, game_index: int, games: int) -> int:
        """Deal the game of that number, if there is one. Returns the number, or else NO_GAME."""
        if game_index >= games:
            table.over = True
            return NO_GAME
        prepare_table(table, seed, game_index)
        begin_table(table)
        return game_index

    @rule
    def step_range(
        first: int, last: int, records: Records, actions: Integers, schedule: Schedule, outputs: StepOutputs
    ) -> None:
        """`step`, for the tables from `first` up to `last`."""
        seeds, stride, games, restart, chosen = schedule
        observations, masks, seats, rewards, terminated, done, truncated, game_indices = outputs
        only_deals = len(actions) == 0
        if not only_deals:
            # One flat sweep of each is far quicker than clearing short rows.
            clear(rewards[first:last].flat)
            clear(terminated[first:last].flat)
            clear(done[first:last])
            clear(truncated[first:last])
        for counter in range(np.uint64(first), np.uint64(last)):
            index = opaque(counter)
            table = records[index]
            if not chosen[index]:
                continue
            deals = only_deals
            if not only_deals:
                if table.over:
                    continue
                paid = step_table(table, actions[index], rewards[index], terminated[index])
                if paid and table.over:
                    done[index] = True
                    truncated[index] = table.remaining > 1
                    deals = restart
            if deals:
                game_index = game_indices[index] + (0 if only_deals else stride)
                game_indices[index] = start_game(table, seeds[index], game_index, games)
            show_movers(table, index, observations, masks, seats)

    def step(records: Records, actions: Integers, schedule: Schedule, outputs: StepOutputs) -> None:
        """Play the (tables, movers) `actions` at the chosen tables whose game is not over.

        With no rows of `actions`, it deals those tables the games of `outputs.game_indices` instead. A
        kernel of its own for that would compile the deal a second time.
        """
        step_range(0, len(records), records, actions, schedule, outputs)

    def step_shared(
        records: Records,
        actions: Integers,
        schedule: Schedule,
        outputs: StepOutputs,
        posted: PostedStep,
        thread: int,
        board: Integers,
    ) -> None:
        """One thread's share of `step`, for a `SharedLoop`. A helper stays for the steps that follow."""
        if thread == CALLER:
            copy(actions, posted.actions)
            copy(schedule.chosen, posted.chosen)
            posted.stride[0] = schedule.stride
            posted.games[0] = schedule.games
            posted.restart[0] = schedule.restart
            post(board, len(records))
        while True:
            first, last = next_chunk(board, thread, len(records))
            if first == last:
                return
            current = Schedule(
                schedule.seeds, posted.stride[0], posted.games[0], posted.restart[0], posted.chosen
            )
            step_range(first, last, records, posted.actions, current, outputs)
            finish_chunk(board, thread, last - first)

    return [step, step_shared]
