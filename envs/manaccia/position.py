"""Manaccia positions from outside: views."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool

from trevite.common.compute.jit import rule, signed
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.common.validation import Real, Whole
from trevite.envs.engine.cards import draw, draw_among
from trevite.envs.engine.chance import below, normal
from trevite.envs.engine.game import Seat, View, check_length, check_seat, own_rules_only
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.manaccia import rules
from trevite.envs.manaccia.table import MAX_CARDS, MAX_TICKS, SLAP, Table

Cards = Annotated[Whole, Field(ge=0, le=MAX_CARDS)]
ONE_SLAP = SLAP * (np.arange(2 * MAX_PLAYERS) == MAX_PLAYERS)  # a slice of it is the actions of one step
MIN_LOG_ODDS = -20.0  # no glimpse quite rules a card out


class ManacciaView(View):
    stacks: list[Cards] = Field(min_length=2, max_length=MAX_PLAYERS, description="Stack sizes by seat.")
    pile: Cards = Field(description="The pile's size, with the card just turned.")
    count: Whole = Field(
        ge=0, le=10, description="That card's number; in a speaking step, the last one said."
    )
    glimpses: list[Annotated[Real, Field(ge=-1e4, le=1e4)]] = Field(
        max_length=MAX_TICKS, description="This seat's glimpses in this window; none in a speaking step."
    )
    playing: list[StrictBool] | None = Field(
        None,
        description="By seat, who is in the game. Default: this seat, the turner and all who have cards.",
    )
    turner: Seat | None = Field(None, description="Whose card this is. Default: this seat's.")
    slapped: StrictBool = Field(False, description="Whether this seat has slapped in this window.")
    speaking: StrictBool | None = Field(
        None, description="Default: under `spoken_count`, if there is no glimpse."
    )

    @classmethod
    def by_seat(cls) -> str:
        return "stacks"


def write_view(table: Table, seat: int) -> Json:
    """The game's own keys of the view of `seat`."""
    watching = table.playing[seat] and not (table.speaking or table.over)
    return {
        "stacks": table.stack[: table.players].tolist(),
        "pile": int(table.pile),
        "count": int(table.count),
        "glimpses": table.glimpses[: table.tick + 1, seat].tolist() if watching else [],
        "playing": (table.playing[: table.players] > 0).tolist(),
        "turner": int(table.turner),
        "slapped": bool(watching and table.slapped[seat]),
        "speaking": bool(table.speaking),
    }


def _seat_players(table: Table, view: ManacciaView) -> None:
    """Write who is in the game and whose card this is, by the view's defaults where it does not say."""
    turner = view.turner
    if turner is None:
        # A lone holder of cards is still playing only because the last turner's window is open.
        alone = view.stacks[view.seat] == sum(view.stacks) and view.playing is None
        turner = (view.seat - 1) % view.players if alone and view.glimpses else view.seat
    check_seat("turner", turner, view.players)
    playing = view.playing
    if playing is None:
        playing = [cards > 0 or seat in (view.seat, turner) for seat, cards in enumerate(view.stacks)]
    check_length("playing", playing, view.players)
    if sum(playing) < (1 if view.over else 2):
        raise FieldError("playing", "at least two players must be in the game, or it is over")
    for seat, (cards, plays) in enumerate(zip(view.stacks, playing, strict=True)):
        if not plays and (cards or (seat == turner and not view.over)):
            raise FieldError(("playing", seat), "a player who holds or turns cards is in the game")
    table.turner = turner
    table.playing[: view.players] = playing


def _check_moment(table: Table, view: ManacciaView) -> None:
    """Refuse a pile or glimpses that no step of a game in progress could show."""
    if table.speaking and not view.stacks[table.turner]:
        raise FieldError("turner", "has no card to turn")
    if not table.speaking and not view.pile:
        raise FieldError("pile", "includes the card just turned, so it is at least 1")
    if view.glimpses and (table.speaking or not table.playing[view.seat]):
        raise FieldError("glimpses", "must be empty in a speaking step, and for a player who has left")
    if view.slapped and len(view.glimpses) < 2:
        raise FieldError("slapped", "there was no earlier step in this window to slap in")


@own_rules_only
def _check_rules(table: Table, view: ManacciaView) -> None:
    """Refuse what the standard rules could not lead to."""
    for seat, plays in enumerate(view.playing or ()):
        if plays and not (view.stacks[seat] or seat == table.turner or table.stay_in):
            raise FieldError(("playing", seat), "without stay_in, only the turner plays on with no cards")
    if table.speaking and not table.spoken_count:
        raise FieldError("speaking", "needs the rule spoken_count")
    due = (view.pile - 1) % int(table.ranks) + 1 if view.pile else 0
    if view.count != due:
        raise FieldError("count", f"it restarts with each pile, so a pile of {view.pile} has the count {due}")
    if table.playing[view.seat] and not table.speaking and not 1 <= len(view.glimpses) <= table.ticks:
        raise FieldError("glimpses", f"a window gives 1 to {table.ticks}, not {len(view.glimpses)}")
    if view.slapped and table.false_slap_penalty and table.playing.sum() == 2:
        raise FieldError("slapped", "between two players, a slap closes the window")


def restore(table: Table, view: ManacciaView) -> None:
    """Check `view`, and write it into a prepared table."""
    in_play = sum(view.stacks) + view.pile
    if not 0 < in_play <= table.cards:
        problem = f"with the pile these are {in_play} cards, and rules.decks gives {table.cards}"
        raise FieldError("stacks", problem)
    _seat_players(table, view)
    speaking = view.speaking
    table.speaking = table.spoken_count and not view.glimpses if speaking is None else speaking
    if not view.over:
        _check_rules(table, view)
        _check_moment(table, view)
    table.stack[: view.players] = view.stacks
    table.pile = view.pile
    table.count = view.count
    if view.glimpses:
        glimpses = np.array(view.glimpses, np.float32)
        table.tick = len(glimpses) - 1
        table.slapped[view.seat] = view.slapped
        table.glimpses[: len(glimpses), view.seat] = glimpses
        table.evidence[view.seat] = glimpses.cumsum()[-1]  # added in the engine's order, to the last bit


@rule
def deal_hidden(table: Table, seat: int) -> None:
    """Deal every card afresh, and give the others new glimpses. Nobody else has slapped yet."""
    match = not table.speaking and _matches(table, seat)
    if not table.speaking:
        of_the_count = 1 << signed(table.count)
        draw_among(table, of_the_count if match else ~of_the_count)
    _lay_out(table)
    for player in range(table.players):
        if table.playing[player] and player != seat and not table.speaking:
            for tick in range(table.tick + 1):
                table.glimpses[tick, player] = (1 if match else -1) + table.noise[player] * normal(table)
                table.evidence[player] += table.glimpses[tick, player]


@rule
def _lay_out(table: Table) -> None:
    """Draw the rest of the pile and the stacks. The first card drawn is the open one."""
    while table.drawn < table.in_play:
        draw(table)
    table.pile_first = 0
    table.pile_last = max(0, signed(table.pile) - 1)
    table.deck[0], table.deck[table.pile_last] = table.deck[table.pile_last], table.deck[0]
    for position in range(table.cards):
        table.under[position] = position + 1
    dealt = signed(table.pile)
    for player in range(table.players):
        table.top[player] = dealt
        table.bottom[player] = max(0, dealt + signed(table.stack[player]) - 1)
        dealt += signed(table.stack[player])


@rule
def _log_odds(table: Table, seat: int) -> float:
    """How far the seat's glimpses favour a match."""
    return float(2 * table.evidence[seat] / max(float(table.noise[seat]) ** 2, 1e-12))


@rule
def _matches(table: Table, seat: int) -> bool:
    """Whether the open card matches, with the chance that this seat's glimpses give it."""
    # Where a slap would have closed the window, its being open settles the matter.
    if table.slapped[seat] and (table.false_slap_penalty or table.remaining == 2):
        return bool(table.false_slap_penalty)
    chance = (below(table, 1 << 32) + 0.5) / (1 << 32)
    return bool(math.log(chance / (1 - chance)) < _log_odds(table, seat) - math.log(table.ranks - 1.0))


@rule
def retrace(table: Table, known: Table, seat: int, generators: Any) -> float:
    """Play the window again. It must stay open, and the seat's own glimpses weigh the deal."""
    _lay_out(table)
    if table.speaking:
        return 0.0
    table.tick = table.slapped[seat] = 0
    rules.glimpse(table)
    for tick in range(known.tick):
        table.steps = max(0, signed(known.steps) - signed(known.tick) + signed(tick))
        slaps = known.slapped[seat] and tick == generators[seat] % known.tick
        rules.step(table, ONE_SLAP[MAX_PLAYERS - seat if slaps else 0 :])
        if table.tick != tick + 1 or table.pile != known.pile or table.over:
            return 1.0
    table.steps = known.steps
    for tick in range(known.tick + 1):
        table.glimpses[tick, seat] = known.glimpses[tick, seat]
    table.evidence[seat] = known.evidence[seat]
    log_odds = _log_odds(table, seat) * (1 if rules.is_match(table) else -1)
    return 1 - math.exp(min(max(log_odds, MIN_LOG_ODDS), 0.0))
