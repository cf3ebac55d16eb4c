"""The cards that a seat remembers, followed from its events alone.

A remembered stack or pile is a list of ranks, first card first, with 0 for a card that was never shown.
"""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.engine.cards import CODES, rank
from trevite.envs.manaccia.table import Table

UNSEEN = 0


def recollect(table: Table, recalled: Sequence[Sequence[int]], events: Sequence[Json]) -> list[list[int]]:
    """Write what is known into a table that was made from a view, and return it: the stacks, then the pile.

    :param recalled: the last call's result, which `events` follow. If it is empty, no earlier card is known
    """
    shuffles = [index for index, event in enumerate(events) if event["type"] == "shuffle"]
    if shuffles:
        recalled = ()
        events = events[shuffles[-1] :]
    sizes = [*table.stack[: table.players].tolist(), int(table.pile)]
    if not recalled:
        recalled = [[UNSEEN] * size for size in _sizes_before(sizes, events)]
    *stacks, pile = [list(ranks) for ranks in recalled]
    if len(stacks) != table.players:
        raise FieldError("memory", f"is of a table of {len(stacks)}, not {table.players}")
    for event in events:
        if event["type"] == "turn" and stacks[event["seat"]]:
            pile.append(stacks[event["seat"]].pop(0))
        elif event["type"] == "card" and pile:
            pile[-1] = _rank_shown(event)
        elif event["type"] == "take" and event["cards"] == len(pile):
            stacks[event["seat"]] += pile
            pile = []
        elif event["type"] in ("turn", "card", "take"):
            raise _events_do_not_fit()
    if [*map(len, stacks), len(pile)] != sizes:
        raise _events_do_not_fit()
    _lay_out(table, stacks, pile)
    return [*stacks, pile]


def _rank_shown(event: Json) -> int:
    return int(rank(CODES[event["card"]]))


def _events_do_not_fit() -> FieldError:
    return FieldError("events", "do not lead to this view: send each event since the last answer, once")


def _sizes_before(sizes: list[int], events: Sequence[Json]) -> list[int]:
    """The sizes of the stacks and the pile before `events`, from those after them."""
    *stacks, pile = sizes
    for event in events:
        if event["type"] == "turn":
            stacks[event["seat"]] += 1
            pile -= 1
        elif event["type"] == "take":
            stacks[event["seat"]] -= event["cards"]
            pile += event["cards"]
    return [*stacks, pile]


def _lay_out(table: Table, stacks: list[list[int]], pile: list[int]) -> None:
    """Chain the remembered cards through `table.shown`, each stack after the last and then the pile."""
    ranks = list(itertools.chain(*stacks, pile))
    seen = [ranks.count(shown) for shown in range(1, int(table.ranks) + 1)]
    if sum(seen) + ranks.count(UNSEEN) != len(ranks) or max(seen) > table.cards // table.ranks:
        raise FieldError("events", "show cards that this game's deck does not hold")
    starts = list(itertools.accumulate(map(len, stacks), initial=0))
    table.top[: table.players] = starts[:-1]
    table.pile_first = starts[-1]
    table.pile_last = len(ranks) - 1
    table.shown[: len(ranks)] = ranks
    table.under[: len(ranks)] = np.arange(1, len(ranks) + 1)
    table.seen[: len(seen) + 1] = [sum(seen), *seen]


def misprediction(table: Table, events: list[Json]) -> str | None:
    """What happens in a whole game's `events` that the recall observation would get wrong, if anything.

    :param table: as it stood after the first deal
    """
    players = int(table.players)
    dealt = table.stack[:players].tolist()
    if table.pile:  # the first card has been turned already
        dealt[table.turner] += 1
    stacks = [collections.deque([UNSEEN] * size) for size in dealt]
    pile: list[int] = []
    ranks = int(table.ranks)
    due = int(table.turner)  # the next turner is the first from this seat on who has cards
    count = 0
    for event in events:
        if event["type"] == "turn":
            seat = event["seat"]
            from_due_on = (later % players for later in range(due, due + players))
            if seat != next((holder for holder in from_due_on if stacks[holder]), None):
                return "the players turn their cards in another order"
            pile.append(stacks[seat].popleft())
            count = event["count"]
            due = seat + 1
            if count != (len(pile) - 1) % ranks + 1:
                return "the count runs otherwise"
        elif event["type"] == "card" and pile:
            shown = _rank_shown(event)
            if pile[-1] not in (UNSEEN, shown):
                return "the cards do not come back in the order in which they were seen"
            if event["match"] != (shown == count):
                return "other cards match the count"
            pile[-1] = shown
        elif event["type"] == "take":
            if event["cards"] != len(pile):
                return "a player takes other cards than the pile"
            stacks[event["seat"]].extend(pile)
            pile = []
            due = event["seat"] + (event["reason"] != "slowest")
    return None
