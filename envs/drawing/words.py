"""Events as sentences: those that games share, and a plain form for any other."""

from collections.abc import Callable, Mapping

from trevite.common.types import Json
from trevite.envs.drawing.scene import counted

# By an event's type: a template over its fields, or a function of it.
Phrases = Mapping[str, str | Callable[[Json], str]]


def _payment(event: Json) -> str:
    receiver = "the pot" if event["to"] is None else f"seat {event['to']}"
    return f"Seat {event['seat']} pays {counted(event['amount'], 'life', 'lives')} to {receiver}."


SHARED: Phrases = {
    "shuffle": "Seat {dealer} shuffles.",
    "out": "Seat {seat} leaves the game.",
    "end": lambda event: "The game is cut short." if event["truncated"] else "The game is over.",
    "lives": _payment,
}


def tell(event: Json, phrases: Phrases) -> str:
    phrase = phrases.get(event["type"]) or SHARED.get(event["type"])
    if phrase is None:
        fields = ", ".join(f"{name} {value}" for name, value in event.items() if name != "type")
        return f"{event['type']}: {fields}" if fields else str(event["type"])
    return phrase.format_map(event) if isinstance(phrase, str) else phrase(event)
