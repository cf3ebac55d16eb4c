"""Giardino fiorito's raw observation: the cards turned since the player's last bet, and no unseen count."""

from typing import Any

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.events import SHUFFLED
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import MAX_PLAYERS, Layout, first_slot, observe_standing, one_if
from trevite.envs.engine.lives import LIVES_UNIT, MOST_LIVES
from trevite.envs.giardino_fiorito.observation import STEPS
from trevite.envs.giardino_fiorito.table import BET, MOST_STAKE, POT, SIDE_CARDS, TURNED

LAYOUT = Layout("lives")
SEEN = LAYOUT.head(
    "turned",
    "Cards turned since this player's last bet, or since a later shuffle: on side 0, on side 1, for the pot.",
    size=3,
    high=SIDE_CARDS,
)
FRESH = LAYOUT.head("shuffled", "1 if the deck has been shuffled since this player's last bet.")
DEALS = LAYOUT.head("deals", "1 if this player is the dealer.")
OWN = LAYOUT.head("own_lives", f"1 for having at least 2, 3, ... {STEPS} lives.", size=STEPS - 1)
OPPONENT = LAYOUT.head("opponent_lives", "The same for the next living player.", size=STEPS - 1)
LIVES = LAYOUT.slot("lives", f"Lives / {LIVES_UNIT}.", high=MOST_LIVES / LIVES_UNIT)
NEXT_DEALER = LAYOUT.slot("next_dealer", "1 for the next living player after the dealer.")
STAKED = LAYOUT.slot("staked", f"The stake bet since then / {MOST_STAKE}.")
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size

# The news: the cards turned by side, whether there was a shuffle, and the stakes by seat.
SHUFFLE = POT + 1
STAKES = POT + 2


@rule
def witness(news: Any, kind: int, seat: int, _: int, value: int) -> None:
    """Note one public event in a seat's news."""
    if kind == TURNED:
        news[value] += 1
    elif kind == BET:
        news[STAKES + seat] = value
    elif kind == SHUFFLED:
        news[0] = news[1] = news[POT] = 0
        news[SHUFFLE] = 1


@rule
def observe_raw(table: Any, seat: int, features: Floats) -> None:
    """Write the lives, and the features that come from the seat's news."""
    observe_standing(table, table.lives[seat], table.lives_in_play, features)
    news = table.news[seat]
    for side in range(POT + 1):
        features[SEEN + side] = news[side]
    features[FRESH] = news[SHUFFLE]
    features[DEALS] = one_if(seat == table.dealer)
    for step in range(STEPS - 1):
        features[OWN + step] = one_if(table.lives[seat] >= step + 2)
        features[OPPONENT + step] = one_if(table.lives[table.after[seat]] >= step + 2)
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        features[start + LIVES] = table.lives[player] * (1 / LIVES_UNIT)
        features[start + NEXT_DEALER] = one_if(player == table.after[table.dealer])
        features[start + STAKED] = news[STAKES + player] * (1 / MOST_STAKE)
        player = table.after[player]


RAW = Observer(LAYOUT, observe_raw, witness, news=STAKES + MAX_PLAYERS)
