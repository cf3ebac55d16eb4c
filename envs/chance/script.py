"""Chance that follows a script: stand-ins for `draw`, `below` and `shuffle`.

Each call of `draw` or `below` within a step is a *chance node*. The script says which outcome to take at the
first nodes, and the stand-ins note what else could have come and how likely each outcome is. Running the step
again with `next_outcomes` therefore lists every way in which it can go, like the digits of an odometer.

A step can be told to *stop* at its shuffle or at its first chance node, where a new subgame begins. A rule
cannot be left halfway, so the step still runs to its end, but on a fixed deck and with no further nodes.
The table that results then tells of the position at the stop, and of nothing after it.

The stand-ins work on a record with one more field, `script`. Play never uses them, so they cost it nothing.
"""

import functools
from typing import Any

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import clear, copy, opaque
from trevite.envs.engine import cards, chance

MAX_NODES = 64  # chance nodes in one step
MAX_SHUFFLES = 8  # in one step, whose decks are kept
CODES = 64  # a card's code is below this
UNSEEN = 128  # added to a card that was drawn and never looked at. Any later draw may still give it.

NEVER, AT_SHUFFLE, AT_CHANCE = range(3)  # where a step stops
FACE_UP, PRIVATE = range(2)  # the rows of `card_labels`

ScriptedTable = Any  # a game's table with the field `script`
Script = Any  # that field


@functools.cache
def with_script(record: np.dtype[np.void]) -> np.dtype[np.void]:
    """`record`, byte for byte, and then the field `script`."""
    fields = [
        # What one run of a step leaves behind.
        ("probability", np.float64),  # of the outcomes taken
        ("branching", np.float64),  # the product of the numbers of outcomes, when `sampling`
        ("public_events", np.uint64),  # a hash of the events that all have seen
        ("private_events", np.uint64, record["playing"].shape),  # and of those that each seat alone has
        ("seats_at_stop", np.uint64),  # a bit for each seat that was in the game
        ("leavers", np.uint64),  # and for each that left it in this step
        ("nodes", np.int64),  # how many chance nodes were met
        ("shuffles", np.int64),  # and how many shuffles, up to MAX_SHUFFLES
        ("gathered", np.uint8, (MAX_SHUFFLES, *record["deck"].shape)),  # the deck as each of them found it
        ("stopped", np.bool_),
        ("overflowed", np.bool_),  # there were more than MAX_NODES
        ("unscripted", np.bool_),  # a rule took chance from the table's generator by some other way
        # What the caller asks for.
        ("sampling", np.bool_),  # past the given outcomes take a random one, and not the lowest
        ("rng", np.uint64),  # for those
        ("given", np.int64),  # how many of `outcomes` to follow
        ("listed", np.int64),  # how many of the nodes are known to be as in the last run
        ("stop_at", np.int64),
        ("resume_at", np.int64),  # stops up to this node are passed, and restart the probability and hashes
        # By chance node.
        ("outcomes", np.int64, (MAX_NODES,)),
        ("last_outcomes", np.int64, (MAX_NODES,)),  # the highest that there is
        ("pool_sizes", np.int64, (MAX_NODES,)),  # how many cards a draw could give, or 0 for `below`
        ("card_counts", np.uint8, (MAX_NODES, CODES)),  # how many of them each outcome stands for
        ("deck_indices", np.uint16, (MAX_NODES, CODES)),  # and where one of those lies in the deck
        # By card.
        ("representatives", np.uint8, (CODES,)),  # the outcome that stands for it, among isomorphic cards
        ("relabelled", np.uint8, (CODES,)),  # the card that the rules get for it, to see if they can tell
        ("card_labels", np.uint8, (2, CODES)),  # what a player makes of it in an event: FACE_UP or PRIVATE
        ("fixed_deck", np.uint8, record["deck"].shape),  # the order of the cards after a stop
    ]
    layout: Any = {name: field[:2] for name, field in (record.fields or {}).items()}
    layout["script"] = (np.dtype(fields, align=True), record.itemsize)
    longer: np.dtype[np.void] = np.dtype(layout, align=True)
    return longer


@rule
def rewind(table: ScriptedTable) -> None:
    """Call it before each run of a step."""
    table.rng = 0
    table.script.leavers = 0
    table.script.nodes = 0
    table.script.shuffles = 0
    table.script.stopped = False
    _restart_totals(table.script)


@rule
def notice_unscripted_chance(table: ScriptedTable) -> None:
    """Until a step stops, no stand-in uses the table's generator. If it has moved, something else did."""
    if table.rng and not _runs_freely(table.script):
        table.script.unscripted = True


@rule
def next_outcomes(script: Script, fixed: int) -> bool:
    """Set the script to the next list of outcomes that has the same first `fixed` ones, if there is one."""
    for node in range(script.nodes - 1, fixed - 1, -1):
        if script.outcomes[node] < script.last_outcomes[node]:
            script.outcomes[node] += 1
            script.given = node + 1
            script.listed = node + 1
            return True
    return False


@rule
def seats_in_game(table: ScriptedTable) -> np.uint64:
    """A bit for each seat that is playing. If the last ones have just left together, they share the win."""
    bits = np.uint64(0)
    for seat in range(table.players):
        bits |= np.uint64(table.playing[opaque(seat)]) << np.uint64(seat)
    return bits if bits else np.uint64(table.leavers | table.script.leavers)


@rule
def _restart_totals(script: Script) -> None:
    script.probability = 1.0
    script.branching = 1.0
    script.public_events = 0
    clear(script.private_events)


@rule
def _runs_freely(script: Script) -> bool:
    return bool(script.stopped or script.overflowed)


@rule
def _reach_stop(table: ScriptedTable) -> None:
    script = table.script
    if script.nodes <= script.resume_at:
        _restart_totals(script)
    elif not script.stopped:
        notice_unscripted_chance(table)
        script.stopped = True
        script.seats_at_stop = seats_in_game(table)
        table.rng = 0
        for index in range(len(table.deck)):
            table.deck[index] = script.fixed_deck[index]
        table.stacked = table.cards


@rule
def _reach_node(table: ScriptedTable) -> bool:
    """Whether the script decides at this call of `draw` or `below`."""
    script = table.script
    if script.stop_at == AT_CHANCE and script.nodes == 0:
        _reach_stop(table)
    if script.nodes == MAX_NODES:
        script.overflowed = True
    return not _runs_freely(script)


@rule
def below(table: ScriptedTable, bound: int) -> Any:
    """Stands in for `chance.below`."""
    if bound < 2:
        return np.uint64(0)
    if not _reach_node(table):
        return chance.below(table, bound)
    script = table.script
    node = script.nodes
    if node >= script.given:
        script.outcomes[node] = signed(chance.below(script, bound)) if script.sampling else 0
    script.last_outcomes[node] = signed(bound) - 1
    script.pool_sizes[node] = 0
    script.outcomes[node] = min(script.outcomes[node], script.last_outcomes[node])
    script.probability /= bound
    script.branching *= bound
    script.nodes += 1
    return np.uint64(script.outcomes[node])


@rule
def _list_cards(table: ScriptedTable, node: int) -> None:
    """Note the outcomes of a draw: the undrawn cards, and those set aside unseen."""
    script = table.script
    pool_size = 0
    last_outcome = 0
    clear(script.card_counts[node])
    for index in range(signed(table.cards)):
        card = table.deck[index]
        if index >= table.drawn or card >= UNSEEN:
            outcome = script.representatives[card & np.uint8(CODES - 1)]
            script.card_counts[node, outcome] += 1
            script.deck_indices[node, outcome] = index
            pool_size += 1
            last_outcome = max(last_outcome, signed(outcome))
    script.pool_sizes[node] = pool_size
    script.last_outcomes[node] = last_outcome


@rule
def _sample_outcome(script: Script, node: int) -> int:
    """One of a draw's outcomes, each as likely however many cards it stands for."""
    count = 0
    for outcome in range(CODES):
        count += script.card_counts[node, opaque(outcome)] > 0
    script.branching *= count
    to_pass = signed(chance.below(script, count))
    chosen = 0
    while to_pass or not script.card_counts[node, chosen]:
        to_pass -= script.card_counts[node, chosen] > 0
        chosen += 1
    return chosen


@rule
def draw(table: ScriptedTable) -> Any:
    """Stands in for `cards.draw`."""
    script = table.script
    top = table.drawn
    if top < table.stacked or top >= table.cards or not _reach_node(table):
        return script.relabelled[cards.draw(table) & np.uint8(CODES - 1)]
    node = script.nodes
    if node >= script.listed:
        _list_cards(table, node)
    if node >= script.given:
        script.outcomes[node] = _sample_outcome(script, node) if script.sampling else 0
    outcome = min(script.outcomes[node], script.last_outcomes[node])
    while not script.card_counts[node, outcome]:
        outcome += 1
    script.outcomes[node] = outcome
    script.probability *= script.card_counts[node, outcome] / script.pool_sizes[node]
    script.nodes += 1

    index = script.deck_indices[node, outcome]
    card = table.deck[index] & np.uint8(CODES - 1)
    table.deck[index] = table.deck[top] | table.deck[index] & np.uint8(UNSEEN)
    table.deck[top] = card
    table.drawn = top + 1
    return card if node < script.resume_at else script.relabelled[card]


@rule
def burn(table: ScriptedTable) -> None:
    """Stands in for a `draw` whose card nothing looks at. It needs no node: the card may still come later."""
    if table.drawn < table.stacked or _runs_freely(table.script):
        cards.draw(table)
    else:
        table.deck[table.drawn] |= UNSEEN
        table.drawn += 1


@rule
def deal_round(table: ScriptedTable, hands: Any) -> None:
    """Stands in for `cards.deal_round`."""
    seat = table.dealer
    for _ in range(table.remaining):
        seat = table.after[seat]
        hands[seat] = draw(table)


@rule
def shuffle(table: ScriptedTable) -> None:
    """Stands in for `cards.shuffle`."""
    for index in range(table.drawn):
        table.deck[opaque(index)] &= CODES - 1
    cards.shuffle(table)
    script = table.script
    if script.stop_at == AT_SHUFFLE:
        _reach_stop(table)
    elif script.shuffles < MAX_SHUFFLES:
        copy(table.deck, script.gathered[script.shuffles])
        script.shuffles += 1
