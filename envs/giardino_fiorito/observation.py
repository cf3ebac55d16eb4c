"""What a Giardino fiorito player observes. The three unseen counts are all that turned cards tell."""

from trevite.common.compute.jit import rule, signed
from trevite.common.types import Floats
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_if
from trevite.envs.engine.lives import LIVES_UNIT, MOST_LIVES
from trevite.envs.engine.seats import next_player
from trevite.envs.giardino_fiorito.table import POT, POT_CARDS, SET_ASIDE, SIDE_CARDS, Table

EDGE_UNIT = 0.25
STEPS = 5  # lives up to this many also have a feature each, since the first few matter most

LAYOUT = Layout("lives")
UNSEEN = LAYOUT.head("unseen", f"Unseen cards on side 0 and on side 1, / {SIDE_CARDS}.", size=2)
UNSEEN_POT = LAYOUT.head("unseen_pot", f"Unseen pot cards / {POT_CARDS}.")
LEAD = LAYOUT.head("lead", "1 for the side with more unseen cards. Zeros if they are level.", size=2)
EDGE = LAYOUT.head(
    "edge", f"Expected gain for each life staked on the better side / {EDGE_UNIT}.", low=-4, high=4
)
POT_RISK = LAYOUT.head("pot_risk", f"The chance of a pot card / {EDGE_UNIT}.", high=4)
OWN = LAYOUT.head("own_lives", f"1 for having at least 2, 3, ... {STEPS} lives.", size=STEPS - 1)
OPPONENT = LAYOUT.head("opponent_lives", "The same for the next living player.", size=STEPS - 1)
LIVES = LAYOUT.slot("lives", f"Lives / {LIVES_UNIT}.", high=MOST_LIVES / LIVES_UNIT)
NEXT_DEALER = LAYOUT.slot("next_dealer", "1 for the next living player after the dealer.")
LAST_CARD = LAYOUT.slot(
    "last_card", "1 for who bets on the 35th card, were slot 0 to bet now and none go out."
)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe(table: Table, seat: int, features: Floats) -> None:
    """Write what `seat` observes into `features`, which are zeros."""
    observe_standing(table, table.lives[seat], table.lives_in_play, features)
    first = signed(table.unseen[0])
    second = signed(table.unseen[1])
    pot = signed(table.unseen[POT])
    unseen = first + second + pot
    features[UNSEEN] = first * (1 / SIDE_CARDS)
    features[UNSEEN + 1] = second * (1 / SIDE_CARDS)
    features[UNSEEN_POT] = pot * (1 / POT_CARDS)
    features[LEAD] = first > second
    features[LEAD + 1] = second > first
    features[EDGE] = (abs(first - second) - pot) / (unseen * EDGE_UNIT)
    features[POT_RISK] = pot / (unseen * EDGE_UNIT)
    for step in range(STEPS - 1):
        features[OWN + step] = one_if(table.lives[seat] >= step + 2)
        features[OPPONENT + step] = one_if(table.lives[table.after[seat]] >= step + 2)
    player = first_slot(table, seat)
    next_dealer = table.after[table.dealer]
    last_card = (unseen - SET_ASIDE - 1) % signed(table.remaining)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        features[start + LIVES] = table.lives[player] * (1 / LIVES_UNIT)
        features[start + NEXT_DEALER] = one_if(player == next_dealer)
        features[start + LAST_CARD] = one_if(signed(slot) == last_card)
        player = next_player(table, player)
