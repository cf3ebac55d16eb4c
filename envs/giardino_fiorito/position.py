"""Giardino fiorito positions from outside: set-ups and views."""

from typing import Any

import numpy as np
from pydantic import Field, StrictBool

from trevite.common.compute.jit import rule, signed
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.engine import lives
from trevite.envs.engine.cards import PACK, CardName, card_names, checked_cards
from trevite.envs.engine.chance import below
from trevite.envs.engine.game import check_length, own_rules_only
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.engine.lives import Lives
from trevite.envs.engine.news import empty_journal
from trevite.envs.engine.seats import link_seats
from trevite.envs.giardino_fiorito import rules
from trevite.envs.giardino_fiorito.table import (
    FLOWERS,
    POT,
    POT_CARDS,
    SET_ASIDE,
    SIDE,
    SIDE_CARDS,
    Flower,
    Table,
)

BETS = PACK - SET_ASIDE
LOWEST_BET = np.zeros(1, np.int64)


class GiardinoSetup(lives.LivesSetup):
    flower: Flower = "margherite"


class GiardinoView(lives.LivesView):
    lives: list[Lives] = Field(
        min_length=2,
        max_length=MAX_PLAYERS,
        description="Lives by seat. A bet is against the next living seat in rising order, so seats numbered "
        "against the playing order give wrong stakes.",
    )
    flower: Flower = Field(
        description="The flower in play. Actions 0 to 2 bet on its side 0, and 3 to 5 on the other cards. "
        "Side 0 is ranks 1 to 5 in margherite, odd ranks in rose, the suits S and B in girasoli, and ranks "
        "1, 2, 3, 7 and 8 in begonie. 1B and 10D are on neither side."
    )
    turned: list[CardName] = Field(max_length=PACK, description="The cards seen since the last shuffle.")
    yet_to_bet: list[StrictBool] | None = Field(
        None, description="By seat, who has not bet in this flower. It matters above 35 players."
    )
    reshuffled: StrictBool = Field(False, description="Whether this flower has needed a second shuffle.")


def set_up(table: Table, setup: GiardinoSetup) -> None:
    """Apply a reset's options."""
    lives.set_up_living(table, setup)
    table.flower = FLOWERS.index(setup.flower)


@rule
def _turned(table: Table) -> int:
    """How many cards have been seen since the shuffle. They are the last that were drawn."""
    return PACK - signed(table.unseen[0]) - signed(table.unseen[1]) - signed(table.unseen[POT])


def write_view(table: Table, seat: int) -> Json:
    """The game's own keys of the view of `seat`."""
    drawn = int(table.drawn)
    turned = PACK - sum(table.unseen.tolist())
    return {
        **lives.write_lives(table),
        "flower": FLOWERS[table.flower],
        "turned": card_names(table.deck[max(0, drawn - turned) : drawn]),
        "yet_to_bet": [*map(bool, table.yet_to_bet[: table.players].tolist())],
        "reshuffled": bool(table.reshuffled),
    }


def _yet_to_bet(view: GiardinoView, turn: int) -> list[bool]:
    """By seat, who has not bet in this flower: as the view says, or else as its cards suggest."""
    if view.yet_to_bet is not None:
        check_length("yet_to_bet", view.yet_to_bet, view.players)
        return view.yet_to_bet
    # The betting is in its first lap if the seats passed since the dealer can account for every card.
    distances = [(seat - view.dealer - 1) % view.players for seat in range(view.players)]
    first_lap = view.reshuffled or len(view.turned) <= distances[turn]
    return [
        first_lap and distance >= distances[turn] and view.lives[seat] > 0
        for seat, distance in enumerate(distances)
    ]


@own_rules_only
def _hold_to_the_rules(table: Table, view: GiardinoView) -> None:
    if len(view.turned) >= BETS + view.over:
        raise FieldError("turned", f"the deck is shuffled after {BETS} cards, so a bettor has seen fewer")
    table.yet_to_bet &= table.playing


def restore(table: Table, view: GiardinoView) -> None:
    """Check `view`, and write it into a prepared table."""
    lives.restore_lives(table, view)
    lives.seat_the_living(table)
    turned = checked_cards("turned", view.turned, table)
    table.flower = FLOWERS.index(view.flower)
    table.reshuffled = view.reshuffled
    table.yet_to_bet[: view.players] = _yet_to_bet(view, int(table.turn))
    _hold_to_the_rules(table, view)
    seen = np.bincount(SIDE[turned, table.flower], minlength=3)
    table.unseen[:] = (SIDE_CARDS, SIDE_CARDS, POT_CARDS) - seen
    unseen = sorted(set(range(4, 4 + PACK)).difference(turned))
    table.deck[:] = unseen[:SET_ASIDE] + turned + unseen[SET_ASIDE:]
    table.drawn = min(SET_ASIDE + len(turned), PACK)


@rule
def deal_hidden(table: Table, seat: int) -> None:
    """Choose the cards set aside. `draw` mixes the rest as it goes."""
    turned = signed(table.drawn) - SET_ASIDE
    for position in range(SET_ASIDE):
        pick = position + signed(below(table, PACK - turned - position))
        pick += turned if pick >= SET_ASIDE else 0
        table.deck[position], table.deck[pick] = table.deck[pick], table.deck[position]


@rule
def retrace(table: Table, known: Table, seat: int, generators: Any) -> float:
    """Play the flower to learn where the rules draw the turned cards, put those there, and play again."""
    turned = _turned(known)
    _bet_until(table, known, turned)
    if _turned(table) != turned or table.drawn < turned:
        return 1.0
    drawn = table.stacked = table.drawn
    for back in range(1, turned + 1):
        source = 0
        position = signed(drawn) - back
        while table.deck[source] != known.deck[signed(known.drawn) - back]:
            source += 1
        table.deck[position], table.deck[source] = table.deck[source], table.deck[position]
    _bet_until(table, known, turned)
    table.reshuffled = known.reshuffled
    empty_journal(table)
    return 0.0 if _turned(table) == turned and table.drawn == drawn else 1.0


@rule
def _bet_until(table: Table, known: Table, turned: int) -> None:
    """A view tells of no past bet, so these are for their cards alone: all else stays as in `known`."""
    table.drawn = 0
    rules.begin_flower(table)
    for _ in range(PACK):
        table.turn = known.turn
        table.dealer = known.dealer
        table.flower = known.flower
        table.pot = known.pot
        table.over = False
        table.leavers = 0
        table.lives_in_play = known.lives_in_play
        for seat in range(table.players):
            table.lives[seat] = known.lives[seat]
            table.playing[seat] = known.playing[seat]
            table.yet_to_bet[seat] = known.yet_to_bet[seat]
        link_seats(table)
        table.steps = max(0, signed(known.steps) - max(0, turned - _turned(table)))
        if _turned(table) >= turned or table.drawn >= table.cards:
            return
        empty_journal(table)
        rules.step(table, LOWEST_BET)
