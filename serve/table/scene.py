"""What the page is sent: pictures of the table and questions. It knows no rule, and draws only these."""

from dataclasses import dataclass, field
from typing import Literal

BACK = "back"  # in place of a card that the watcher may not see

Tone = Literal["plain", "good", "bad", "bold"]
Place = int | Literal["pot", "stock", "pile"]  # a number is a seat


@dataclass
class Seat:
    lives: int | None = None
    stack: int | None = None
    card: str | None = None
    says: str = ""
    tone: Tone = "plain"
    out: bool = False


@dataclass
class Middle:
    heading: str = ""
    note: str = ""
    pot: int | None = None
    stock: int | None = None
    pile: int | None = None
    card: str | None = None


@dataclass
class Flight:
    """Something that crosses the table as a scene opens."""

    what: Literal["card", "coin", "hand"]
    start: Place
    end: Place


@dataclass
class Scene:
    text: str
    beats: float  # how long it stays; the page's pace gives the length of a beat
    dealer: int
    active: int | None
    seats: list[Seat]
    middle: Middle
    flights: list[Flight] = field(default_factory=list)


@dataclass
class Choice:
    action: int
    label: str
    key: str
    legal: bool


@dataclass
class Prompt:
    """The person's move: one of `choices`, or else a slap within `window_ms` of seeing the scene."""

    scene: Scene
    hint: str
    choices: list[Choice] = field(default_factory=list)
    window_ms: int | None = None


@dataclass
class Act:
    """What happened since the last request, up to the person's next move or a limit on length."""

    scenes: list[Scene]
    prompt: Prompt | None
    over: bool
