"""A scene says what is on show, not how it looks. Games write scenes, and every back end reads them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trevite.common.types import Json
from trevite.envs.spec import Spec

BACK = "##"  # the name of a card that lies face down

Tone = Literal["plain", "good", "bad", "bold"]
Spot = int | Literal["pot", "stock", "pile"]  # a number is a seat


@dataclass(frozen=True)
class Sight:
    """All that a game may draw from. A seat's has no table, so its scene cannot show what it has not seen."""

    spec: Spec
    seat: int | None  # None for a spectator
    view: Json  # a spectator's is that of the seat to move
    events: list[Json]  # the latest, oldest first
    table: Any  # a spectator's alone, and None for a seat

    def since_last(self, kind: str) -> list[Json]:
        """The last event of `kind` and those after it, or nothing if there is none."""
        for place in reversed(range(len(self.events))):
            if self.events[place]["type"] == kind:
                return self.events[place:]
        return []


@dataclass(frozen=True)
class Card:
    name: str
    caption: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Spread:
    """Cards in the middle of the table. Large ones lie side by side, and small ones in rows below them."""

    label: str
    cards: list[Card]
    large: bool = False


@dataclass
class Place:
    """One seat."""

    holding: int | None  # lives or cards
    playing: bool
    dealer: bool = False
    to_move: bool = False
    marked: bool = False  # it has just lost something
    card: str | None = None
    note: str = ""  # a word or two
    tone: Tone = "plain"  # of the note


@dataclass
class Middle:
    """What lies between the seats. A game leaves out what it does not have."""

    heading: str = ""
    note: str = ""
    pot: int | None = None
    stock: int | None = None
    pile: int | None = None
    card: str | None = None  # the one last turned


@dataclass(frozen=True)
class Flight:
    """Something that crosses the table as a scene opens."""

    what: Literal["card", "coin", "hand"]
    start: Spot
    end: Spot


@dataclass
class Scene:
    title: str
    status: str
    viewer: int | None
    faces: str
    king: int  # the highest rank
    unit: str  # what a place's `holding` counts
    places: list[Place]
    clockwise: bool = False  # play passes to the left
    spreads: list[Spread] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    result: str = ""
    middle: Middle = field(default_factory=Middle)
    text: str = ""  # what is happening, in a scene that is one of a sequence
    beats: float = 0  # how long such a scene stays; the viewer's pace gives the length of a beat
    flights: list[Flight] = field(default_factory=list)


@dataclass
class Choice:
    action: int
    label: str
    key: str
    legal: bool


@dataclass
class Prompt:
    """A person's move: one of `choices`, or else a slap within `window_ms` of seeing the scene."""

    scene: Scene
    hint: str = ""
    choices: list[Choice] = field(default_factory=list)
    window_ms: int | None = None
