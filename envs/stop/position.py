"""Stop positions from outside: set-ups and views."""

from collections import Counter
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field

from trevite.common.compute.jit import rule, signed
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.common.validation import Whole
from trevite.envs.engine import lives
from trevite.envs.engine.cards import draw, draw_among, rank
from trevite.envs.engine.game import check_length, own_rules_only
from trevite.envs.stop import rules
from trevite.envs.stop.retracing import ACTIONS
from trevite.envs.stop.table import CALLS, KEPT, NO_CALL, STOPPED, SWAPPED, Table


class StopView(lives.LivesView):
    held: list[Annotated[Whole, Field(ge=1, le=13)]] = Field(
        max_length=3, description="Ranks held this round, one more for each exchange, the current one last."
    )
    calls: list[Literal["keep", "swap", "stop"] | None] = Field(
        description='Calls by seat in this round. A swap that was stopped is still "swap".'
    )


def _check_lives(table: Table, over: bool = False) -> None:
    if table.lives.max() > lives.MAX_STARTING_LIVES:
        raise FieldError("lives", f"nobody in Stop has more than {lives.MAX_STARTING_LIVES}")
    if not over and not table.lives[table.dealer]:
        raise FieldError("dealer", f"seat {table.dealer} has no lives, and cannot deal")


def set_up(table: Table, setup: lives.LivesSetup) -> None:
    """Apply a reset's options, within Stop's limit on lives."""
    lives.set_up_living(table, setup)
    _check_lives(table)


def write_view(table: Table, seat: int) -> Json:
    """The game's own keys of the view of `seat`."""
    held = table.gave.item(seat), table.passed.item(seat), table.card.item(seat)
    view = lives.write_lives(table)
    view["held"] = [card // 4 for card in held if card]
    view["calls"] = [CALLS[call] for call in table.call.tobytes()[: table.players]]
    return view


def round_of(view: StopView) -> list[int]:
    """The seats in this round, in the order of their calls. A final view includes those just put out."""
    seats = [*range(view.dealer + 1, view.players), *range(view.dealer + 1)]
    return [seat for seat in seats if view.lives[seat] or view.calls[seat]]


def _exchanges(view: StopView) -> list[tuple[int, int]]:
    """Each swap between two players that went through, in order."""
    pairs = pairwise(round_of(view))
    return [
        (seat, other) for seat, other in pairs if view.calls[seat] == "swap" and view.calls[other] != "stop"
    ]


def _check_calls(view: StopView, turn: int) -> None:
    """Refuse calls that do not fit whose turn it is."""
    previous = None
    reached_turn = False
    for seat in round_of(view):
        call = view.calls[seat]
        reached_turn = reached_turn or seat == turn
        if not view.lives[seat]:
            raise FieldError(("calls", seat), "this seat has no lives, so it makes no call")
        if reached_turn and call:
            raise FieldError(
                ("calls", seat), f"must be null: seat {turn} is to move, so it has not called yet"
            )
        if not reached_turn and not call:
            raise FieldError(
                ("calls", seat), f"is missing: this seat calls before seat {turn}, who is to move"
            )
        if call == "stop" and previous != "swap":
            raise FieldError(("calls", seat), "a stop can only follow the previous player's swap")
        previous = call


def dealt_ranks(view: StopView, king: int) -> tuple[dict[int, int], set[int]]:
    """By seat, the dealt ranks that the view gives away; and the seats that were not dealt a King."""
    holds = {seat: seat for seat in round_of(view)}  # whose dealt card each seat has now
    seen = [view.seat] if view.seat in holds else []
    exchanges = _exchanges(view)
    for seat, other in exchanges:
        holds[seat], holds[other] = holds[other], holds[seat]
        if view.seat in (seat, other):
            seen.append(holds[view.seat])
    if len(seen) != len(view.held):
        raise FieldError(
            "held", f"after these calls the seat has held {len(seen)} cards, not {len(view.held)}"
        )
    known = dict(zip(seen, view.held, strict=True))
    no_king = {other for _, other in exchanges}
    for seat in holds:
        if view.calls[seat] == "stop" and known.setdefault(seat, king) != king:
            raise FieldError("held", "this seat called stop, so it holds a King")
        if seat in no_king and known.get(seat) == king:
            raise FieldError("held", "a King cannot be taken in a swap: its holder calls stop")
    counts = Counter(known.values())
    if counts[king] > 4:
        raise FieldError("calls", f"these calls and `held` need {counts[king]} Kings")
    if len(no_king | known.keys()) - counts[king] > 4 * (king - 1):
        raise FieldError("calls", "so many swaps cannot all go through without meeting a King")
    return known, no_king


@own_rules_only
def _check_round(table: Table, view: StopView) -> None:
    _check_lives(table, view.over)
    if not view.over:
        _check_calls(view, int(table.turn))
        dealt_ranks(view, int(table.king))


def restore(table: Table, view: StopView) -> None:
    """Check `view`, and write it into a prepared table."""
    king = int(table.king)
    lives.restore_lives(table, view)
    lives.seat_the_living(table)
    check_length("calls", view.calls, view.players)
    if max(view.held, default=0) > king:
        raise FieldError("held", f"ranks run from 1 to {king}; for the French pack, set rules.ranks to 13")
    _check_round(table, view)
    table.call[: view.players] = [CALLS.index(call) for call in view.calls]
    earlier = [4 * rank for rank in view.held]
    if earlier:
        table.card[view.seat] = earlier.pop()
    if earlier[1:] or (earlier and any(other == view.seat for _, other in _exchanges(view))):
        table.gave[view.seat] = earlier.pop(0)
    if earlier:
        table.passed[view.seat] = earlier.pop()


@rule
def deal_hidden(table: Table, seat: int) -> None:
    """Deal cards that agree with the view, each such deal being as likely, and play its calls again."""
    gave = rank(table.gave[seat])
    passed = rank(table.passed[seat])
    held = rank(table.card[seat])
    # Rules cannot allocate, so until the deal these two fields serve as scratch space.
    known = table.gave  # by seat, the rank that it was dealt, or 0
    taken = table.passed  # by seat, whether its card was taken in a swap
    swaps = moves = 0  # the calls so far, a bit each
    player = first_of_run = giver = table.after[table.dealer]
    previous = NO_CALL
    for _ in range(table.remaining):
        call = signed(table.call[player])
        known[player] = table.king if call == STOPPED else 0
        taken[player] = previous == SWAPPED and call != STOPPED
        if not taken[player]:
            first_of_run = player  # a run of swaps hands on the card of its first player
        if player == seat:
            giver = first_of_run
        if call in (KEPT, SWAPPED):
            swaps |= signed(call == SWAPPED) << moves
            moves += 1
        player = table.after[player]
        previous = call
    known[seat] = gave or passed or held
    if gave:
        known[giver] = passed or held
    if passed:
        known[table.after[seat]] = held
    _stack_hands(table, known, taken)
    rules.deal(table)
    for move in range(moves):
        rules.step(table, ACTIONS[swaps >> move & 1])


@rule
def _stack_hands(table: Table, known: Any, taken: Any) -> None:
    """Put each player's card on top of the deck. The narrowest choices come first, to avoid a bias."""
    for player in range(table.players):
        if table.playing[player] and known[player]:
            table.card[player] = draw_among(table, 1 << signed(known[player]))
    for player in range(table.players):
        if table.playing[player] and taken[player] and not known[player]:
            table.card[player] = draw_among(table, ~(1 << signed(table.king)))
    for player in range(table.players):
        if table.playing[player] and not (taken[player] or known[player]):
            table.card[player] = draw(table)
    seat = table.dealer
    for position in range(table.remaining):
        seat = table.after[seat]
        table.deck[position] = table.card[seat]
    table.drawn = 0
    table.stacked = table.remaining
