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
from trevite.envs.manaccia.recollection import recollect
from trevite.envs.manaccia.table import MAX_CARDS, Table

# Cards of each stack, and of the pile. At this depth no size of the observation is one of a summary's or a
# raw one's, so a model that does not name its observation is still understood.
DEPTH = 24
MOST = MAX_CARDS / PILE_UNIT

LAYOUT = observation.LAYOUT.copy()
UNSEEN = LAYOUT.head("unseen", "The share of the deck that has never been shown.")
CHANCE = LAYOUT.head("chance", "That the open card matches, by the cards seen and before any glimpse.")
SURE_MATCH = LAYOUT.head("sure_match", "1 if `chance` is 1.")
SURE_MISS = LAYOUT.head("sure_miss", "1 if `chance` is 0.")


def _run(name: str, after: str) -> int:
    """Declare the features of a run: the cards up to the first that is unknown, a match, or a last one."""
    first = LAYOUT.head(
        f"{name}_cards",
        f"{after}: the cards up to one that is unknown, a match or a player's last, / {PILE_UNIT}.",
        high=MOST,
    )
    LAYOUT.head(f"{name}_held", f"This player's stack after them / {PILE_UNIT}.", high=MOST)
    LAYOUT.head(f"{name}_end", "How they end, one-hot: a match, own last card, another's last card.", size=3)
    return first


CARDS, HELD, MATCH, OWN_LAST, OTHER_LAST = range(5)  # within a run
UNKNOWN = -1
IF_PASSED = _run("passed", "If the open card passes")
IF_TAKEN = _run("taken", "If this player takes the pile now as a penalty")
IN_PILE = LAYOUT.head("in_pile", f"The ranks of the pile's first {DEPTH} cards / {RE}, or 0.", size=DEPTH)
COMING = LAYOUT.slot("coming", f"The ranks of his next {DEPTH} cards / {RE}, or 0 where unseen.", size=DEPTH)
HEAD, SLOT = LAYOUT.head_size, LAYOUT.slot_size


@rule
def observe_recall(table: Table, seat: int, out: Floats) -> None:
    out[UNSEEN] = 1 - table.seen[0] / table.cards
    if table.playing[seat] and not (table.speaking or table.over):
        chance = out[CHANCE] = chance_of_match(table)
        out[SURE_MATCH], out[SURE_MISS] = one_if(chance == 1), one_if(chance == 0)
        write_run(table, seat, False, out[IF_PASSED:])
        write_run(table, seat, True, out[IF_TAKEN:])
    write_ranks(table, table.pile_first, table.pile, out[IN_PILE:])
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        write_ranks(table, table.top[player], table.stack[player], out[HEAD + SLOT * slot + COMING :])
        player = table.after[player]


@rule
def chance_of_match(table: Table) -> float:
    if table.shown[table.pile_last]:
        return 1.0 if table.shown[table.pile_last] == table.count else 0.0
    matching = signed(table.cards // table.ranks) - signed(table.seen[table.count])
    return float(matching / (signed(table.cards) - signed(table.seen[0])))


@rule
def write_ranks(table: Table, place: int, cards: int, out: Floats) -> None:
    for depth in range(min(signed(cards), DEPTH)):
        out[depth] = table.shown[place] * (1 / RE)
        place = table.under[place]


@rule
def write_run(table: Table, seat: int, taken: bool, out: Floats) -> None:
    """Nobody runs out before a run ends, so each stack's cards come at equal gaps, and are read apart."""
    players, before = signed(table.remaining), 0 if taken else signed(table.count)
    player = table.after[seat if taken else table.turner]
    length, end, own, own_turn = MAX_CARDS + MAX_CARDS, UNKNOWN, 0, 0
    for turn in range(players):
        stack = signed(table.stack[player])
        cards = stack + signed(table.pile) if taken and player == seat else stack
        last = OWN_LAST if player == seat else OTHER_LAST
        if player == seat:
            own, own_turn = cards, turn
        if not cards and (length or player == seat):
            length, end = 0, last
        place, number, depth = table.top[player], turn + 1, 0
        while number < length:
            place = table.pile_first if depth == stack else place
            known, depth = table.shown[place], depth + 1
            match = known == (before + number - 1) % signed(table.ranks) + 1
            if match or not known or depth == cards:
                length, end = number, MATCH if match else last if known else UNKNOWN
            place, number = table.under[place], number + players
        player = table.after[player]
    out[CARDS] = length * (1 / PILE_UNIT)
    out[HELD] = (own - (length - own_turn + players - 1) // players) * (1 / PILE_UNIT)
    if end != UNKNOWN:
        out[end] = 1


_observe = widened(observation.observe, observation.LAYOUT, LAYOUT, observe_recall)
RECALL = Observer(LAYOUT, _observe, recollect=recollect)
