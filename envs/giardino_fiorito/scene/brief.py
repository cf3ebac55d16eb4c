"""A position of Giardino fiorito in a few words, for a language model's brief prompt."""

from trevite.common.types import Json
from trevite.envs.engine.cards import CODES, PACK
from trevite.envs.giardino_fiorito.table import FLOWERS, POT, POT_CARDS, SET_ASIDE, SIDE, SIDE_CARDS


def in_brief(view: Json) -> str:
    """The players still in, from the seat to move on, and the unseen cards on each side."""
    players = len(view["lives"])
    seats = [(view["seat"] + position) % players for position in range(players)]
    living = [seat for seat in seats if view["lives"][seat]]
    next_dealer = min(living, key=lambda seat: (seat - view["dealer"] - 1) % players)
    # Only where a flower has fewer cards than players does it matter who has had a turn.
    owed_a_turn = view["yet_to_bet"] if players > PACK - SET_ASIDE else [False] * players

    in_turn = []
    for seat in living:
        lives = view["lives"][seat]
        text = f"you {lives}" if seat == view["seat"] else str(lives)
        if seat == next_dealer:
            text += " next dealer"
        if owed_a_turn[seat]:
            text += " yet to bet"
        in_turn.append(text)

    flower = FLOWERS.index(view["flower"])
    turned = [SIDE[CODES[card], flower] for card in view["turned"]]
    unseen = [f"{SIDE_CARDS - turned.count(side)} side {side}" for side in (0, 1)]
    unseen.append(f"{POT_CARDS - turned.count(POT)} pot")
    second_shuffle = " Second shuffle." if view["reshuffled"] else ""
    return f"Lives in turn: {', '.join(in_turn)}. Unseen: {', '.join(unseen)}.{second_shuffle}"
