"""The `memory` in a bot's answer: a seat's state, and enough to refuse it in the wrong place."""

import base64
import zlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from trevite.agents.protocol import Policy
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.common.validation import Real, StrictModel, Whole
from trevite.envs.engine.tracking import Tracker
from trevite.envs.spec import Spec

LAST_ANSWER = "send the text from this agent's last answer for this seat in this game"
FROM_HERE = 'For the seat to start here, without its past, send the memory ""'
SET_UP_KEYS = (
    "lives",
    "stacks",
)  # of a standing. A set-up may change them, so their first values are unknown.


class MemoryToken(StrictModel):
    """As text it is JSON in base64. For an agent that reads events, all so far follow it, after a dot."""

    format: Literal[2]
    agent: Whole  # a checksum of its identity
    game: str
    table: list[Any]  # the players, and the value of each rule of play
    seat: Whole
    standing: dict[str, Any] = Field({})  # as the game's tracker had it at this answer
    state: dict[str, list[Annotated[Real, Field(ge=-1e30, le=1e30)]]] = Field({})
    events: list[Any] = Field([])  # since the seat's last decision
    recalled: list[list[Whole]] = Field([])  # what its recall observation knew at that decision
    views: Whole = 0  # a checksum of those so far

    @classmethod
    def new(cls, agent: Policy, spec: Spec, seat: int) -> "MemoryToken":
        """The token of a seat that has not been asked yet."""
        table = [spec.players, *(spec.options[option] for option in spec.rules.of_play())]
        return cls.model_construct(format=2, agent=checksum(agent), game=spec.game.id, table=table, seat=seat)

    def read(self, text: str) -> Self:
        """The token in `text`, which must be for the same agent, table and seat as this one."""
        try:
            token = self.model_validate_json(base64.b64decode(text, validate=True))
        except ValueError:
            raise damaged() from None
        for key in "game", "table", "seat", "agent":
            if getattr(token, key) != getattr(self, key):
                raise FieldError("memory", f"is from another {key}: {LAST_ANSWER}")
        return token

    def __str__(self) -> str:
        return base64.b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode()


def checksum(agent: Policy) -> int:
    """The same at every level, so that the level may change in mid-game."""
    return zlib.crc32(agent.full.identity.encode())


def damaged() -> FieldError:
    return FieldError("memory", f"is damaged, or from an earlier trevite: {LAST_ANSWER}")


def check_first(tracker: Tracker, view: Json, events: list[Json] | None, catches_up: bool) -> None:
    """Refuse a request without a token, if it cannot be the seat's first.

    :param catches_up: the agent can hear the whole game at once
    """
    if not catches_up and tracker.has_moved(view, events or []):
        raise FieldError("memory", f"is required, as this seat has moved before: {LAST_ANSWER}. {FROM_HERE}")
    if events is None:
        return
    kinds = [event["type"] for event in events if event["type"] == "shuffle" or "seat" in event]
    if kinds[:1] != ["shuffle"]:
        raise FieldError("events", f"must begin with the game, or else {LAST_ANSWER} as memory. {FROM_HERE}")
    _check_events(tracker, tracker.standing(view) | {"open": 0}, events, view, unknown=SET_UP_KEYS)


def check_next(tracker: Tracker, before: Json, view: Json, events: list[Json] | None) -> None:
    """Refuse a request that does not follow on from the standing `before`, which it uses up."""
    try:
        if events is not None:
            _check_events(tracker, before, events, view)
        elif sum(view.get("lives", ())) > sum(before.get("lives", ())):
            raise FieldError("memory", f"is from another game, or a later move: {LAST_ANSWER}")
    except (LookupError, TypeError, AttributeError):
        raise damaged() from None


def _check_events(
    tracker: Tracker, standing: Json, events: list[Json], view: Json, unknown: tuple[str, ...] = ()
) -> None:
    """Move `standing` on by the events, and refuse them unless it then is that of the view."""
    in_order = all(tracker.follow(standing, event) for event in events)
    now = tracker.standing(view)
    wrong = [key for key in now if key not in (*unknown, "open") and standing[key] != now[key]]
    if not in_order or wrong or standing["open"] != now["open"]:
        what = f"this view's {wrong[0]}" if in_order and wrong else "this view"
        raise FieldError(
            "events",
            f"do not lead to {what}: some are missing or "
            "sent twice, or the memory is from another move or game. Send the memory from this seat's last "
            "answer, and each event that the seat has seen since",
        )
