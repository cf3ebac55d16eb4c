"""A game's own rules, wrapped in what the engine adds to every game: seeds, seats, news and rewards."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import opaque
from trevite.common.types import Flags, Floats, Integers
from trevite.envs.engine.bytecode import names_used
from trevite.envs.engine.chance import below, keyed
from trevite.envs.engine.game import Game
from trevite.envs.engine.news import clear_news, news_rules
from trevite.envs.engine.seats import link_seats, settle
from trevite.envs.engine.table import Table


class Play(NamedTuple):
    """The rules that play one table. Compiled code can close over these, but not over a `Game`."""

    to_move: Callable[[Any, int], bool]
    choices_of: Callable[[Any, int], int]
    prepare: Callable[[Any, Any, int], None]
    begin: Callable[[Any], None]
    step: Callable[[Any, Integers, Floats, Flags], bool]


@functools.cache
def play_for(game: Game, choices: int) -> Play:
    """The rules that play `game`, where it has `choices` actions."""
    if "leavers" in names_used(game.begin):
        game = _lasting_one_step_at_least(game)
    prepare_game = game.prepare
    recount = game.recount
    begin_game = game.begin
    allowed = game.allowed
    step_game = game.step
    simultaneous = game.simultaneous
    prize = 1.0 if game.last_wins else -1.0

    @rule
    def to_move(table: Table, seat: int) -> bool:
        """Whether `seat` acts in the next step."""
        return not table.over and (table.playing[seat] != 0 if simultaneous else table.turn == seat)

    @rule
    def choices_of(table: Table, seat: int) -> int:
        """How many legal actions `seat` has. It has none unless it is to move."""
        legal = 0
        if to_move(table, seat):
            for action in range(choices):
                legal += allowed(table, seat, action) == action
        return legal

    forget_news, spread_news = news_rules(game, choices_of)

    @rule
    def prepare(table: Table, seed: np.uint64, game_index: int) -> None:
        """Lay out a game before its first deal. It depends on `seed` and `game_index` alone."""
        clear_news(table)
        table.rng = keyed(seed, game_index)
        table.steps = 0
        table.over = False
        for seat in range(table.players):
            table.playing[opaque(seat)] = True
        table.dealer = below(table, table.players)
        prepare_game(table)

    @rule
    def begin(table: Table) -> None:
        """Make the first deal."""
        link_seats(table)
        table.entrants = table.remaining
        recount(table)
        begin_game(table)
        spread_news(table)

    @rule
    def step(table: Table, actions: Integers, rewards: Floats, terminated: Flags) -> bool:
        """Play one action for each mover. Returns whether anyone was paid, in the zeroed arrays by seat."""
        forget_news(table)
        step_game(table, actions)
        spread_news(table)
        table.steps += 1
        if table.leavers or table.over or table.steps >= table.max_steps:
            settle(table, prize, rewards, terminated)
            return True
        return False

    return Play(to_move, choices_of, prepare, begin, step)


def _lasting_one_step_at_least(game: Game) -> Game:
    """For a game whose first deal can put players out. Only a step pays, so the first one pays them.

    If that deal ends the game, one step is still played, whose action is ignored.
    """
    begin_game = game.begin
    step_game = game.step
    allowed_action = game.allowed

    @rule
    def begin(table: Table) -> None:
        begin_game(table)
        if table.remaining <= 1:
            table.over = False
            table.turn = table.after[0]

    @rule
    def allowed(table: Table, seat: int, action: int) -> int:
        return allowed_action(table, seat, action) if table.remaining > 1 else 0

    @rule
    def step(table: Table, actions: Integers) -> None:
        if table.remaining > 1:
            step_game(table, actions)
        else:
            table.over = True

    return dataclasses.replace(game, begin=begin, allowed=allowed, step=step)
