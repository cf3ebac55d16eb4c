"""Chance that follows a script: stand-ins for `draw` and `below` that note what else could have come.

They work on a record with one more field, `script`. Play never uses them, so they cost it nothing.
"""

import functools
from typing import Any

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import clear, opaque
from trevite.envs.engine import cards, chance

MAX_POINTS = 64  # chance points in one step
CODES = 64  # a card's code is below this
UNSEEN = 128  # added to a card that was drawn and never looked at. Any later draw may still give it.

# Where a step is cut. From there on it takes a fixed course, so that its result tells of the cut alone.
NEVER, AT_SHUFFLE, AT_CHANCE = range(3)


@functools.cache
def with_script(record: np.dtype[np.void]) -> np.dtype[np.void]:
    """`record`, byte for byte, and then the field `script`."""
    fields = [
        ("chance", np.float64),  # of the outcomes so far
        ("ways", np.float64),  # the product of the numbers of outcomes that there were
        ("public", np.uint64),  # a hash of the events that all have seen
        ("private", np.uint64, record["playing"].shape),
        ("staying", np.uint64),  # a bit for each seat that was in the game at the cut
        ("given", np.int64),  # how many of `taken` to follow
        ("listed", np.int64),  # how many of the points are known to be as in the last run
        ("depth", np.int64),  # how many points have been met
        ("cut_at", np.int64),
        ("start", np.int64),  # cuts up to this depth are passed, and restart the chance and the hashes
        ("taken", np.int64, (MAX_POINTS,)),
        ("last", np.int64, (MAX_POINTS,)),  # the highest outcome at each point
        ("pool", np.int64, (MAX_POINTS,)),  # the cards that a draw could give, or 0 for `below`
        ("copies", np.uint8, (MAX_POINTS, CODES)),  # how many of them each outcome stands for
        ("places", np.uint16, (MAX_POINTS, CODES)),  # and where one lies in the deck
        ("random", np.bool_),  # past the given outcomes, take any one, and not the lowest
        ("cut", np.bool_),
        ("spilled", np.bool_),  # there were more points than fit
        ("alike", np.uint8, (CODES,)),  # the outcome that stands for each card
        ("faces", np.uint8, (CODES,)),  # the card that the rules get for each, to see if they can tell
        ("fixed_deck", np.uint8, record["deck"].shape),  # the order of the cards after a cut
    ]
    own: Any = {name: field[:2] for name, field in (record.fields or {}).items()}
    own["script"] = np.dtype(fields, align=True), record.itemsize
    longer: np.dtype[np.void] = np.dtype(own, align=True)
    return longer


@rule
def rewind(script: Any) -> None:
    """Before each run of a step."""
    script.depth, script.cut = 0, False
    _afresh(script)


@rule
def turn_to_next(script: Any, fixed: int) -> bool:
    """Go on to the next list of outcomes that begins with the same `fixed` ones, if there is one."""
    for point in range(script.depth - 1, fixed - 1, -1):
        if script.taken[point] < script.last[point]:
            script.taken[point] += 1
            script.given = script.listed = point + 1
            return True
    return False


@rule
def _afresh(script: Any) -> None:
    script.chance = script.ways = 1.0
    script.public = 0
    clear(script.private)


@rule
def _is_free(table: Any) -> bool:
    return bool(table.script.cut or table.script.spilled)


@rule
def seats_in(table: Any) -> Any:
    bits = np.uint64(0)
    for seat in range(table.players):
        bits |= np.uint64(table.playing[opaque(seat)]) << np.uint64(seat)
    return bits


@rule
def _reach_cut(table: Any) -> None:
    script = table.script
    if script.depth <= script.start:
        _afresh(script)
    elif not script.cut:
        script.cut, script.staying, table.rng = True, seats_in(table), 0
        for place in range(len(table.deck)):
            table.deck[place] = script.fixed_deck[place]
        table.stacked = table.cards


@rule
def _reach_point(table: Any) -> bool:
    """Whether the script decides here."""
    script = table.script
    if script.cut_at == AT_CHANCE and script.depth == 0:
        _reach_cut(table)
    if script.depth == MAX_POINTS:
        script.spilled = True
    return not _is_free(table)


@rule
def below(table: Any, bound: int) -> Any:
    if bound < 2 or not _reach_point(table):
        return chance.below(table, bound)
    script, point = table.script, table.script.depth
    if point >= script.given:
        script.taken[point] = signed(chance.below(table, bound)) if script.random else 0
    script.last[point], script.pool[point] = signed(bound) - 1, 0
    script.taken[point] = min(script.taken[point], script.last[point])
    script.chance /= bound
    script.ways *= bound
    script.depth += 1
    return np.uint64(script.taken[point])


@rule
def _list_cards(table: Any, point: int) -> None:
    script, pool, last = table.script, 0, 0
    clear(script.copies[point])
    for place in range(signed(table.cards)):
        card = table.deck[place]
        if place >= table.drawn or card >= UNSEEN:
            outcome = script.alike[card & np.uint8(CODES - 1)]
            script.copies[point, outcome] += 1
            script.places[point, outcome] = place
            pool, last = pool + 1, max(last, signed(outcome))
    script.pool[point], script.last[point] = pool, last


@rule
def _any_card(table: Any, point: int) -> int:
    script, outcomes = table.script, 0
    for outcome in range(CODES):
        outcomes += script.copies[point, outcome] > 0
    script.ways *= outcomes
    to_pass, outcome = signed(chance.below(table, outcomes)), 0
    while to_pass or not script.copies[point, outcome]:
        to_pass -= script.copies[point, outcome] > 0
        outcome += 1
    return outcome


@rule
def draw(table: Any) -> Any:
    script, top = table.script, table.drawn
    if top < table.stacked or top >= table.cards or not _reach_point(table):
        return script.faces[cards.draw(table) & np.uint8(CODES - 1)]
    point = script.depth
    if point >= script.listed:
        _list_cards(table, point)
    if point >= script.given:
        script.taken[point] = _any_card(table, point) if script.random else 0
    outcome = min(script.taken[point], script.last[point])
    while not script.copies[point, outcome]:
        outcome += 1
    script.taken[point] = outcome
    script.chance *= script.copies[point, outcome] / script.pool[point]
    script.depth += 1
    place = script.places[point, outcome]
    card = table.deck[place] & np.uint8(CODES - 1)
    table.deck[place] = table.deck[top] | table.deck[place] & np.uint8(UNSEEN)
    table.deck[top], table.drawn = card, top + 1
    return card if point < script.start else script.faces[card]


@rule
def burn(table: Any) -> None:
    """A `draw` whose card nothing looks at. It needs no outcome: the card stays among those to come."""
    if table.drawn < table.stacked or _is_free(table):
        cards.draw(table)
    else:
        table.deck[table.drawn] |= UNSEEN
        table.drawn += 1


@rule
def deal_round(table: Any, hands: Any) -> None:
    seat = table.dealer
    for _ in range(table.remaining):
        seat = table.after[seat]
        hands[seat] = draw(table)


@rule
def shuffle(table: Any) -> None:
    for place in range(table.drawn):
        table.deck[opaque(place)] &= CODES - 1
    cards.shuffle(table)
    if table.script.cut_at == AT_SHUFFLE:
        _reach_cut(table)
