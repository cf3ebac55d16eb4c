"""What lets a bot tell that it has been told of every event, and of each only once."""

from collections.abc import Callable
from typing import NamedTuple

from trevite.common.types import Json


class Tracker(NamedTuple):
    """How a game's events lead from one view to the next.

    A *standing* is the part of a view that events change. Its key `open` counts what they have yet to settle.
    """

    standing: Callable[[Json], Json]  # of a view, in new lists
    follow: Callable[[Json, Json], bool]  # move a standing on by one event; False if that cannot come next
    has_moved: Callable[[Json, list[Json]], bool]  # by a view and events: the seat has surely decided before


def follow_lives(standing: Json, event: Json) -> bool:
    """`Tracker.follow`, for the events that all games with lives share."""
    if event["type"] == "shuffle":
        standing["dealer"] = event["dealer"]
        return not standing["open"]
    if event["type"] == "lives":
        standing["lives"][event["seat"]] -= event["amount"]
        if event["to"] is not None:
            standing["lives"][event["to"]] += event["amount"]
    return True
