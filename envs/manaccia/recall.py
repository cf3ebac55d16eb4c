"""Manaccia's recall observation: the summary, and what a perfect memory knows of the cards to come.

It reads ranks from `table.shown` alone, and never from the deck, so it cannot hold an unseen card.
"""

from trevite.common.compute.jit import rule, signed
from trevite.common.types import Floats
from trevite.envs.engine.cards import RE
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import first_slot, one_if, widened
from trevite.envs.manaccia import observation
from trevite.envs.manaccia.observation import PILE_UNIT
from trevite.envs.manaccia.recollection import misprediction, recollect
from trevite.envs.manaccia.table import MAX_CARDS, Table

# Cards of each stack, and of the pile. At this depth no size of the observation is one of a summary's or a
# raw one's, so a model that does not name its observation is still understood.
DEPTH = 24
MAX_RUN = MAX_CARDS / PILE_UNIT

LAYOUT = observation.LAYOUT.copy()
UNSEEN = LAYOUT.head("unseen", "The share of the deck that has never been shown.")
CHANCE = LAYOUT.head("chance", "That the open card matches, by the cards seen and before any glimpse.")
SURE_MATCH = LAYOUT.head("sure_match", "1 if `chance` is 1.")
SURE_MISS = LAYOUT.head("sure_miss", "1 if `chance` is 0.")


def _declare_run(name: str, after: str) -> int:
    """Declare the features of a run: the cards up to the first that is unknown, a match, or a last one."""
    first = LAYOUT.head(
        f"{name}_cards",
        f"{after}: the cards up to one that is unknown, a match or a player's last, / {PILE_UNIT}.",
        high=MAX_RUN,
    )
    LAYOUT.head(f"{name}_held", f"This player's stack after them / {PILE_UNIT}.", high=MAX_RUN)
    LAYOUT.head(f"{name}_end", "How they end, one-hot: a match, own last card, another's last card.", size=3)
    return first


CARDS, HELD, MATCH, OWN_LAST, OTHER_LAST = range(5)  # within a run
UNKNOWN = -1
IF_PASSED = _declare_run("passed", "If the open card passes")
IF_TAKEN = _declare_run("taken", "If this player takes the pile now as a penalty")
IN_PILE = LAYOUT.head("in_pile", f"The ranks of the pile's first {DEPTH} cards / {RE}, or 0.", size=DEPTH)
COMING = LAYOUT.slot("coming", f"The ranks of his next {DEPTH} cards / {RE}, or 0 where unseen.", size=DEPTH)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe_recall(table: Table, seat: int, features: Floats) -> None:
    """Write the features that come from the cards seen."""
    features[UNSEEN] = 1 - table.seen[0] / table.cards
    if table.playing[seat] and not (table.speaking or table.over):
        chance = features[CHANCE] = chance_of_match(table)
        features[SURE_MATCH] = one_if(chance == 1)
        features[SURE_MISS] = one_if(chance == 0)
        write_run(table, seat, False, features[IF_PASSED:])
        write_run(table, seat, True, features[IF_TAKEN:])
    write_ranks(table, table.pile_first, table.pile, features[IN_PILE:])
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        write_ranks(table, table.top[player], table.stack[player], features[HEAD + SLOT * slot + COMING :])
        player = table.after[player]


@rule
def chance_of_match(table: Table) -> float:
    """The probability that the open card matches, by the cards seen and before any glimpse."""
    if table.shown[table.pile_last]:
        return 1.0 if table.shown[table.pile_last] == table.count else 0.0
    matching = signed(table.cards // table.ranks) - signed(table.seen[table.count])
    return float(matching / (signed(table.cards) - signed(table.seen[0])))


@rule
def write_ranks(table: Table, position: int, cards: int, features: Floats) -> None:
    """Write the remembered ranks of a chain of `cards` that begins at `position`."""
    for depth in range(min(signed(cards), DEPTH)):
        features[depth] = table.shown[position] * (1 / RE)
        position = table.under[position]


@rule
def write_run(table: Table, seat: int, taken: bool, features: Floats) -> None:
    """Write how the known cards would run from here, if the open card passes or if `seat` takes the pile.

    Nobody runs out before a run ends, so each stack's cards come at equal gaps. The stacks are therefore read
    one by one, and each shortens the run to its first card that would end it.
    """
    players = signed(table.remaining)
    count_before = 0 if taken else signed(table.count)
    player = table.after[seat if taken else table.turner]
    length = MAX_CARDS + MAX_CARDS
    end = UNKNOWN
    seat_cards = 0
    seat_turn = 0
    for turn in range(players):
        stack = signed(table.stack[player])
        cards = stack + signed(table.pile) if taken and player == seat else stack
        runs_out = OWN_LAST if player == seat else OTHER_LAST
        if player == seat:
            seat_cards = cards
            seat_turn = turn
        if not cards and (length or player == seat):
            length = 0
            end = runs_out
        position = table.top[player]
        number = turn + 1  # of the card in the run, from 1
        depth = 0
        while number < length:
            position = table.pile_first if depth == stack else position
            known = table.shown[position]
            depth += 1
            match = known == (count_before + number - 1) % signed(table.ranks) + 1
            if match or not known or depth == cards:
                length = number
                end = MATCH if match else runs_out if known else UNKNOWN
            position = table.under[position]
            number += players
        player = table.after[player]
    turned_by_seat = (length - seat_turn + players - 1) // players
    features[CARDS] = length * (1 / PILE_UNIT)
    features[HELD] = (seat_cards - turned_by_seat) * (1 / PILE_UNIT)
    if end != UNKNOWN:
        features[end] = 1


_observe = widened(observation.observe, observation.LAYOUT, LAYOUT, observe_recall)
RECALL = Observer(LAYOUT, _observe, recollect=recollect, misprediction=misprediction)
