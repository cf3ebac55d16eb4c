"""The compiled loops. They are written once, and close over each game's rules."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import prange

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import clear, copy_floats, opaque
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.news import clear_news
from trevite.envs.engine.play import play_for
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.engine.seats import link_seats
from trevite.envs.engine.sharing import take_lot
from trevite.envs.engine.table import JOURNAL_LENGTH

# What `advance` adds to the seat to move, in the number that it returns.
SETTLED, JOURNAL_FULL = 64, 128
NO_GAME = NO_SEAT = -1

Loops = tuple[Callable[..., Any], ...]


class Kernels(NamedTuple):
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
    start: Callable[..., None]
    resume: Callable[..., None]
    step: Callable[..., None]
    step_threaded: Callable[..., None]


@functools.cache
def kernels_for(game: Game, choices: int, observation: str = "summary") -> Kernels:
    """`choices` is the number of actions. As a constant, it makes the mask a few plain stores."""
    if observation == "summary":
        loops, found = (*_playing(game, choices), *_routing(game, choices)), {}
    else:
        loops, found = (), kernels_for(game, choices, "summary")._asdict()
    for loop in *loops, *_observing(game, choices, observation), *_stepping(game, choices, observation):
        threaded = {"parallel": True} if loop.__name__ == "step_threaded" else {}
        found[loop.__name__] = kernel(loop, f"{game.name}_v{game.version}_{observation}", **threaded)
    return Kernels(**found)


@rule
def outcome_of(table: Any, paid: bool) -> int:
    """Of a step at a table with a journal."""
    return signed(table.turn) + SETTLED * paid + JOURNAL_FULL * signed(table.noted > JOURNAL_LENGTH // 2)


def _playing(game: Game, choices: int) -> Loops:
    *_, prepare_table, begin_table, play = play_for(game, choices)
    own_allowed = game.allowed

    def prepare(records: Records, seed: Any, index: int) -> None:
        prepare_table(records[0], seed, index)

    def begin(records: Records) -> Any:
        begin_table(records[0])
        return records[0].turn

    def allowed(records: Records, seat: int, action: int) -> int:
        return own_allowed(records[0], seat, action)

    def advance(records: Records, actions: Integers, rewards: Floats, terminated: Flags) -> int:
        table = records[0]
        clear(rewards)
        clear(terminated)
        return outcome_of(table, play(table, actions, rewards, terminated))

    return prepare, begin, allowed, advance


def _routing(game: Game, choices: int) -> Loops:
    choices_of = play_for(game, choices).choices_of
    own_allowed, simultaneous = game.allowed, game.simultaneous

    def route(
        records: Records, chosen: Flags, dealt: Integers, seated: Integers, asks: Any, actions: Integers
    ) -> int:
        """Play the forced moves into `actions`, and list each agent's movers in its line of `rows`.

        `seated` is each seat's agent, or -1 for a seat that is not played here. An agent is asked where it
        has its `fewest` choices or more, which is in `counts` rows.

        If `dealt` has room, and some games have had no step yet, it only lists their tables there, to be
        seated, and returns how many.
        """
        found = 0
        for place in range(len(dealt)):
            if chosen[place]:
                dealt[found] = place
                found += (records[place].steps == 0) & (not records[place].over)
        if found:
            return found
        fewest, rows, counts = asks
        clear(counts)
        for i in range(np.uint64(len(records))):
            table = records[i]
            if not chosen[i] or table.over:
                continue
            for mover in range(table.players if simultaneous else 1):
                seat: Any = np.uint8(mover) if simultaneous else table.turn
                if seated[i, seat] >= 0:
                    agent, legal = np.uint64(seated[i, seat]), choices_of(table, seat)
                    actions[i, mover] = own_allowed(table, seat, 0) if legal else 0
                    rows[agent, counts[agent]] = signed(i) << SEAT_BITS | seat
                    counts[agent] += np.uint64(legal >= fewest[agent])
        return 0

    return (route,)


@functools.cache
def _showing(game: Game, choices: int, observation: str) -> Loops:
    """Two rules: one writes what a seat observes, and the other what all of a table's movers do."""
    observer, own_allowed, simultaneous = game.observer(observation), game.allowed, game.simultaneous
    own_observe, blank = observer.observe, np.zeros(min(observer.layout.head_size, 32), np.float32)

    @rule
    def observe_seat(table: Any, seat: int, moves: bool, observation: Floats, mask: Masks) -> None:
        own_observe(table, seat, observation)
        for action in range(choices):
            mask[action] = moves and own_allowed(table, seat, action) == action

    @rule
    def wipe(observation: Floats) -> None:
        """`clear`. At a small table, two copies of a fixed length save its call."""
        if len(observation) > 2 * len(blank):
            clear(observation)
        else:
            copy_floats(observation, 0, blank)
            copy_floats(observation, len(observation) - len(blank), blank)

    @rule
    def show(table: Any, i: int, observations: Floats, masks: Masks, seats: Integers) -> None:
        for mover in range(seats.shape[1] if simultaneous else 1):
            wipe(observations[i, mover])
            seat: Any = np.uint8(mover) if simultaneous else table.turn
            if table.over or (simultaneous and not table.playing[seat]):
                seats[i, mover] = NO_SEAT
                for action in range(choices):
                    masks[i, mover, action] = 0
            else:
                seats[i, mover] = seat
                observe_seat(table, seat, True, observations[i, mover], masks[i, mover])

    return observe_seat, show


def _observing(game: Game, choices: int, observation: str) -> Loops:
    to_move = play_for(game, choices).to_move
    recount, (observe_seat, show) = game.recount, _showing(game, choices, observation)

    def observe(records: Records, seat: int, observation: Floats, mask: Masks) -> None:
        clear(observation)
        observe_seat(records[0], seat, to_move(records[0], seat), observation, mask)

    def look(records: Records, seats: Integers, slots: int, observations: Floats, masks: Masks) -> None:
        for i in range(len(records)):
            table = records[i]
            link_seats(table)
            recount(table)
            clear(observations[i])
            own, table.slots = table.slots, slots
            observe_seat(table, seats[i], to_move(table, seats[i]), observations[i], masks[i])
            table.slots = own

    def gather(records: Records, rows: Integers, slots: int, observations: Floats, masks: Masks) -> None:
        """What the movers in `rows` observe through `slots` slots."""
        clear(observations.flat)
        for place in range(np.uint64(len(rows))):
            i = opaque(place)
            table = records[np.uint64(rows[i] >> SEAT_BITS)]
            own, table.slots = table.slots, slots
            observe_seat(table, rows[i] & SEAT_MASK, True, observations[i], masks[i])
            table.slots = own

    def resume(records: Records, out: Any) -> None:
        """Go on from tables that were not dealt here. Each plays one game."""
        observations, masks, seats, _, _, _, _, game_index = out
        for i in range(len(records)):
            clear_news(records[i])
            game_index[i] = NO_GAME if records[i].over else i
            show(records[i], i, observations, masks, seats)

    return observe, look, gather, resume


def _stepping(game: Game, choices: int, observation: str) -> Loops:
    *_, prepare_table, begin_table, play = play_for(game, choices)
    _, show = _showing(game, choices, observation)

    @rule
    def start_game(table: Any, seed: Any, index: int, games: int) -> int:
        if index >= games:
            table.over = True
            return NO_GAME
        prepare_table(table, seed, index)
        begin_table(table)
        return index

    @rule
    def step_range(first: int, last: int, records: Records, actions: Integers, plan: Any, out: Any) -> None:
        seeds, stride, games, restart, chosen = plan
        observations, masks, seats, rewards, terminated, done, truncated, game_index = out
        # One flat sweep each is far quicker than clearing short rows.
        clear(rewards[first:last].flat)
        clear(terminated[first:last].flat)
        clear(done[first:last])
        clear(truncated[first:last])
        for place in range(np.uint64(first), np.uint64(last)):
            i = opaque(place)
            table = records[i]
            if not chosen[i] or table.over:
                continue
            if play(table, actions[i], rewards[i], terminated[i]) and table.over:
                done[i] = True
                truncated[i] = table.remaining > 1
                if restart:
                    game_index[i] = start_game(table, seeds[i], game_index[i] + stride, games)
            if len(seats):
                show(table, i, observations, masks, seats)

    @rule
    def step_lots(
        own: int, taken: Integers, records: Records, actions: Integers, plan: Any, out: Any
    ) -> None:
        for part in range(own, own + len(taken)):
            while True:
                first, last = take_lot(taken, part % len(taken), len(records))
                if first >= last:
                    break
                step_range(first, last, records, actions, plan, out)

    def start(records: Records, plan: Any, out: Any) -> None:
        seeds, _, games, _, chosen = plan
        observations, masks, seats, _, _, _, _, game_index = out
        for i in range(len(records)):
            if chosen[i]:
                game_index[i] = start_game(records[i], seeds[i], game_index[i], games)
            if chosen[i] and len(seats):
                show(records[i], i, observations, masks, seats)

    def step(records: Records, actions: Integers, plan: Any, out: Any) -> None:
        step_range(0, len(records), records, actions, plan, out)

    def step_threaded(records: Records, actions: Integers, plan: Any, out: Any, taken: Integers) -> None:
        clear(taken.flat)
        for own in prange(len(taken)):
            step_lots(signed(own), taken, records, actions, plan, out)

    return start, step, step_threaded
