"""A position of Stop in a few words, for a language model's brief prompt."""

from trevite.common.types import Json


def in_brief(view: Json) -> str:
    """The players still in, in the order of their calls so that the dealer is last, and the seat's ranks."""
    players = len(view["lives"])
    seats = [(view["dealer"] + 1 + position) % players for position in range(players)]
    in_turn = [_player(view, seat) for seat in seats if view["lives"][seat]]
    *given, held = view["held"]
    hand = f"You gave {given[0]} and hold {held}." if given else f"You hold {held}."
    return f"Lives in turn: {', '.join(in_turn)}. {hand}"


def _player(view: Json, seat: int) -> str:
    lives = view["lives"][seat]
    if seat == view["seat"]:
        return f"you {lives}"
    call = view["calls"][seat]
    return f"{lives} {call}" if call else str(lives)
