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
    """All that a game may draw from. A seat's has no table, so its scene cannot show what it has not seen.

    :param seat: the viewer, or None for a spectator
    :param view: the viewer's. A spectator's is that of the seat to move.
    :param events: the latest that the viewer saw, oldest first
    :param table: for a spectator, the game's own table with its hidden cards. None for a seat.
    """

    spec: Spec
    seat: int | None
    view: Json
    events: list[Json]
    table: Any

    def since_last(self, kind: str) -> list[Json]:
        """The last event of the type `kind` and those after it, or nothing if there is none."""
        for index in reversed(range(len(self.events))):
            if self.events[index]["type"] == kind:
                return self.events[index:]
        return []


@dataclass(frozen=True)
class Card:
    """A card in a spread.

    :param name: a code such as "10D", or "##" for one that lies face down
    :param caption: is written below it. A number stands for that seat.
    :param marked: draw attention to it
    """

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
    """One seat, as it is shown.

    :param holding: its lives or cards, if the game counts any
    :param marked: it has just lost something
    :param card: the one that lies before it
    :param note: a word or two, in the colour that `tone` gives
    """

    holding: int | None
    playing: bool
    dealer: bool = False
    to_move: bool = False
    marked: bool = False
    card: str | None = None
    note: str = ""
    tone: Tone = "plain"


@dataclass
class Middle:
    """What lies between the seats. A game leaves out what it does not have.

    :param pot: in lives. `stock` and `pile` are in cards.
    :param card: the one last turned
    """

    heading: str = ""
    note: str = ""
    pot: int | None = None
    stock: int | None = None
    pile: int | None = None
    card: str | None = None


@dataclass(frozen=True)
class Flight:
    """Something that crosses the table as a scene opens, between seats, "pot", "stock" and "pile"."""

    what: Literal["card", "coin", "hand"]
    start: Spot
    end: Spot


@dataclass
class Scene:
    """One picture of the table: a still, or one of the sequence that a person watches.

    :param viewer: the seat whose knowledge it shows, or None for a spectator
    :param faces: "italian" or "french"
    :param king: the highest rank
    :param unit: what a place's `holding` counts
    :param places: one for each seat
    :param clockwise: play passes to the left
    :param lines: sentences below the spreads of a still
    :param result: how the game ended, if it has
    :param text: what is happening, in a scene of a sequence
    :param beats: how long such a scene stays. The viewer's pace gives the length of a beat.
    """

    title: str
    status: str
    viewer: int | None
    faces: str
    king: int
    unit: str
    places: list[Place]
    clockwise: bool = False
    spreads: list[Spread] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    result: str = ""
    middle: Middle = field(default_factory=Middle)
    text: str = ""
    beats: float = 0
    flights: list[Flight] = field(default_factory=list)


@dataclass
class Choice:
    """A button for one action, with the key that presses it."""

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
