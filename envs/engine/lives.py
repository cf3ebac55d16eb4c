"""What the three games with lives share: the option, the pot, and lives in set-ups and views."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import Field

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import opaque
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.common.validation import Whole
from trevite.envs.engine.cards import PACK, new_deck
from trevite.envs.engine.events import COMMON, NOBODY, Events, note, seat_or_none
from trevite.envs.engine.game import (
    Game,
    Rules,
    Seat,
    Setup,
    View,
    check_length,
    check_seat,
    own_rules_only,
    set_up_deal,
)
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.engine.table import Byte, SeatShorts, Short, Table

__all__ = [
    "EVENTS",
    "MOST_LIVES",
    "LivesGame",
    "LivesRules",
    "LivesSetup",
    "LivesTable",
    "LivesView",
    "count_lives",
    "hand_out_lives",
    "pay_player",
    "pay_pot",
    "restore_lives",
    "seat_the_living",
    "set_up_lives",
    "write_lives",
]

MAX_STARTING_LIVES = 9
#: The most lives that a table can hold.
MOST_LIVES = MAX_STARTING_LIVES * MAX_PLAYERS
LIVES_UNIT = 3  # observations give lives in threes

#: The common events, and "lives" for each payment.
EVENTS = Events(*COMMON.kinds)
PAID = EVENTS.add(
    "lives", "Lives move from `seat` to the seat `to`, or to the pot.", seat=int, to=seat_or_none, amount=int
)

Lives = Annotated[Whole, Field(ge=0, le=MOST_LIVES)]


class LivesTable(Table, Protocol):
    """A `Table` with lives by seat, a pot, and the lives that the players hold between them."""

    starting_lives: Byte
    pot: Short
    lives_in_play: Short
    lives: SeatShorts


class LivesRules(Rules):
    """The options of a game with lives."""

    lives: Whole = Field(3, ge=1, le=MAX_STARTING_LIVES, description="Lives that each player starts with.")


class LivesSetup(Setup):
    """The `options` of a reset, with lives by seat."""

    lives: list[Lives] | None = None


class LivesView(View):
    """A view with the dealer, lives by seat and the pot."""

    dealer: Seat
    lives: list[Lives] = Field(min_length=2, max_length=MAX_PLAYERS, description="Lives by seat.")
    pot: Lives | None = Field(None, description="Default: the lives missing since the start.")

    def in_game(self) -> list[bool]:
        """By seat, who is still playing."""
        return [held > 0 for held in self.lives]


@rule
def hand_out_lives(table: LivesTable) -> None:
    """Give each player the starting lives, and empty the pot."""
    table.pot = 0
    for seat in range(table.players):
        table.lives[opaque(seat)] = table.starting_lives


@rule
def prepare(table: LivesTable) -> None:
    """`Game.prepare`: the starting lives, and one pack."""
    hand_out_lives(table)
    new_deck(table, table.cards)


@rule
def count_lives(table: LivesTable) -> None:
    """Work out `lives_in_play` again."""
    table.lives_in_play = 0
    for seat in range(table.players):
        table.lives_in_play += table.lives[opaque(seat)]


@rule
def pay_pot(table: LivesTable, seat: int, amount: int) -> None:
    """Move lives from `seat` to the pot. The seat must have so many."""
    note(table, PAID, seat, NOBODY, amount)
    table.lives[seat] -= amount
    table.lives_in_play -= amount
    table.pot += amount


@rule
def pay_player(table: LivesTable, seat: int, receiver: int, amount: int) -> None:
    """Move lives from `seat` to `receiver`. The seat must have so many."""
    note(table, PAID, seat, receiver, amount)
    table.lives[seat] -= amount
    table.lives[receiver] += amount


def _place_lives(table: LivesTable, lives: list[int]) -> None:
    """Write lives by seat. Those that are missing since the start go to the pot."""
    players = int(table.players)
    check_length("lives", lives, players)
    if sum(lives) > MOST_LIVES:
        raise FieldError("lives", f"a table holds at most {MOST_LIVES} lives, not {sum(lives)}")
    table.lives[:players] = lives
    table.pot = max(0, players * int(table.starting_lives) - sum(lives))


def check_living(lives: list[int], over: bool = False) -> None:
    """Refuse lives with which no game could stand."""
    min_living = 1 if over else 2
    if len(lives) - lives.count(0) < min_living:
        raise FieldError("lives", f"at least {min_living} must have lives, or the game is over")


@own_rules_only
def _check_mover(table: LivesTable, view: LivesView) -> None:
    check_living(view.lives, view.over)
    if not view.over and not view.lives[table.turn]:
        raise FieldError("lives", f"seat {table.turn} is to move, and has no lives")


def seat_the_living(table: LivesTable) -> None:
    """Mark as playing just those who have lives, in a game that the dead cannot rejoin."""
    table.playing[:] = table.lives > 0


def set_up_lives(table: LivesTable, setup: LivesSetup) -> None:
    """`Game.set_up` for a `LivesSetup`. Unless it names the dealer, a living player deals."""
    if setup.lives is not None:
        _place_lives(table, setup.lives)
        check_living(setup.lives)
        if 0 in setup.lives:
            living = table.lives.nonzero()[0]
            table.dealer = living[int(table.rng) % len(living)]
    set_up_deal(table, setup)


def write_lives(table: LivesTable) -> Json:
    """The keys of a `LivesView`."""
    return {
        "dealer": int(table.dealer),
        "lives": table.lives[: table.players].tolist(),
        "pot": int(table.pot),
    }


def restore_lives(table: LivesTable, view: LivesView) -> None:
    """Check the keys of a `LivesView`, and write them into the table."""
    check_seat("dealer", view.dealer, view.players)
    _place_lives(table, view.lives)
    _check_mover(table, view)
    table.dealer = view.dealer
    if view.pot is not None:
        table.pot = view.pot


def _configure(table: LivesTable, rules: LivesRules) -> None:
    table.starting_lives = rules.lives
    table.cards = PACK


def set_up_living(table: LivesTable, setup: LivesSetup) -> None:
    """`set_up_lives`, in a game that the dead cannot rejoin."""
    set_up_lives(table, setup)
    seat_the_living(table)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LivesGame(Game):
    """A `Game` whose defaults are one pack of cards, and lives without which a player is out for good."""

    rules: type[Rules] = LivesRules
    setup: type[Setup] = LivesSetup
    events: Events = EVENTS
    prepare: Callable[[Any], None] = prepare
    recount: Callable[[Any], None] = count_lives
    configure: Callable[[Any, Any], None] = _configure
    set_up: Callable[[Any, Any], None] = set_up_living
