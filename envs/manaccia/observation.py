"""What a Manaccia player observes. It leaves out the order of past piles, which `recall` holds."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import PACK
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_hot, one_if
from trevite.envs.manaccia.table import MAX_DECKS, MAX_NOISE, MAX_TICKS, Table

CLIP = 64.0  # far beyond any doubt at usable noise
TICKS_UNIT = 4
PILE_UNIT = 10

LAYOUT = Layout("cards, with an equal part of the pile,")
GLIMPSE = LAYOUT.head("glimpse", f"The latest glimpse, clipped to {CLIP:.0f}.", low=-CLIP, high=CLIP)
EVIDENCE = LAYOUT.head("evidence", "The sum of this window's glimpses, clipped alike.", low=-CLIP, high=CLIP)
TICK = LAYOUT.head("tick", f"The step in the window, from 0, / {TICKS_UNIT}.", high=MAX_TICKS / TICKS_UNIT)
FIRST_TICK = LAYOUT.head("first_tick", "1 on the window's first step.")
LAST_TICK = LAYOUT.head("last_tick", "1 on the window's last step.")
SLAPPED = LAYOUT.head("slapped", "1 once this player has slapped in this window.")
NOISE = LAYOUT.head("noise", "This player's `noise`.", high=MAX_NOISE)
PILE = LAYOUT.head("pile", f"Cards in the pile / {PILE_UNIT}.", high=MAX_DECKS * PACK / PILE_UNIT)
SPEAKING = LAYOUT.head("speaking", "1 in a speaking step.")
COUNT = LAYOUT.head("count", "The last number said, one-hot from 1 to 10. Zeros if there is none.", size=10)
PRESENT = LAYOUT.slot("present", "1 for a player in the game.")
STACK = LAYOUT.slot("stack", f"Cards in the stack / {PACK}.", high=MAX_DECKS)
TURNER = LAYOUT.slot("turner", "1 for the player whose card this is.")
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe(table: Table, seat: int, features: Floats) -> None:
    """Write what `seat` observes into `features`, which are zeros."""
    part_of_pile = table.pile / table.remaining if table.playing[seat] else 0.0
    observe_standing(table, table.stack[seat] + part_of_pile, table.in_play, features)
    if table.playing[seat] and not (table.speaking or table.over):
        features[GLIMPSE] = min(max(table.glimpses[table.tick, seat], -CLIP), CLIP)
        features[EVIDENCE] = min(max(table.evidence[seat], -CLIP), CLIP)
        features[TICK] = table.tick * (1 / TICKS_UNIT)
        features[FIRST_TICK] = one_if(table.tick == 0)
        features[LAST_TICK] = one_if(table.tick + 1 == table.ticks)
        features[SLAPPED] = one_if(table.slapped[seat] > 0)
    features[NOISE] = table.noise[seat]
    features[PILE] = table.pile / PILE_UNIT
    features[SPEAKING] = table.speaking
    one_hot(features, COUNT, table.count)
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        features[start + PRESENT] = 1
        features[start + STACK] = table.stack[player] * (1 / PACK)
        features[start + TURNER] = one_if(player == table.turner)
        player = table.after[player]
