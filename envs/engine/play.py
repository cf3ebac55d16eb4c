"""A game's own rules, wrapped in what the engine adds to every game: seeds, seats, news and rewards."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import opaque
from trevite.common.types import Flags, Floats, Integers
from trevite.envs.engine.chance import below, keyed
from trevite.envs.engine.game import Game
from trevite.envs.engine.news import clear_news, listener_for
from trevite.envs.engine.seats import link_seats, settle


class Play(NamedTuple):
    """Rules over one table. Compiled code can close over these, but not over a `Game`."""

    to_move: Callable[[Any, int], bool]
    choices_of: Callable[[Any, int], int]  # how many legal actions a seat has
    prepare: Callable[[Any, Any, int], None]  # (seed, the game's number)
    begin: Callable[[Any], None]
    step: Callable[[Any, Integers, Floats, Flags], bool]  # returns whether anyone was paid


@functools.cache
def play_for(game: Game, choices: int) -> Play:
    own_prepare, recount, own_begin = game.prepare, game.recount, game.begin
    allowed, own_step = game.allowed, game.step
    simultaneous, prize = game.simultaneous, 1.0 if game.last_wins else -1.0

    @rule
    def to_move(table: Any, seat: int) -> bool:
        return not table.over and (table.playing[seat] != 0 if simultaneous else table.turn == seat)

    @rule
    def choices_of(table: Any, seat: int) -> int:
        legal = 0
        if to_move(table, seat):
            for action in range(choices):
                legal += allowed(table, seat, action) == action
        return legal

    forget, hear = listener_for(game, choices_of)

    @rule
    def prepare(table: Any, seed: Any, index: int) -> None:
        clear_news(table)
        table.rng = keyed(seed, index)
        table.steps = 0
        table.over = False
        for seat in range(table.players):
            table.playing[opaque(seat)] = True
        table.dealer = below(table, table.players)
        own_prepare(table)

    @rule
    def begin(table: Any) -> None:
        link_seats(table)
        table.entrants = table.remaining
        recount(table)
        own_begin(table)
        hear(table)

    @rule
    def step(table: Any, actions: Integers, rewards: Floats, terminated: Flags) -> bool:
        forget(table)
        own_step(table, actions)
        hear(table)
        table.steps += 1
        if table.leavers or table.steps == table.max_steps:
            settle(table, prize, rewards, terminated)
            return True
        return False

    return Play(to_move, choices_of, prepare, begin, step)
