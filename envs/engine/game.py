"""What a game declares about itself. The engine and all its interfaces know games only through this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictBool

from trevite.common.compute.jit import Function, rule
from trevite.common.errors import FieldError
from trevite.common.types import Floats, Integers, Json
from trevite.common.validation import StrictModel, Whole
from trevite.envs.engine.cards import CardName, checked_cards, stack_deck
from trevite.envs.engine.events import COMMON, Events
from trevite.envs.engine.layout import MAX_PLAYERS, Layout, Observe
from trevite.envs.engine.tracking import Tracker

Seat = Annotated[Whole, Field(ge=0, lt=MAX_PLAYERS)]


class Rules(StrictModel):
    """The options that every game has."""

    max_steps: Whole = Field(
        1_000_000,
        ge=1,
        le=2_000_000_000,
        description="Steps after which those still in share the win or loss.",
    )
    faces: Literal["italian", "french"] = Field("italian", description="Which cards are drawn in pictures.")

    def at_table(self, players: int) -> Self:
        """These rules with any default that depends on the table filled in, refused if they do not fit."""
        return self

    def of_play(self) -> Json:
        """The options that can change the best move."""
        return self.model_dump(mode="json", exclude={"max_steps", "faces"})


class Setup(StrictModel):
    """The `options` of a reset."""

    dealer: Seat | None = None
    deck: list[CardName] = Field([], description="The top of the first shuffle, top card first.")


class View(StrictModel):
    """What one player knows now."""

    game: str
    seat: Seat = Field(description="Whose view this is. Seats are numbered in playing order from 0.")
    version: Whole | None = Field(None, description="The game's version. Default: the newest.")
    rules: dict[str, Any] | None = Field(
        None, description="Rule options. Default: the agent's own, or else standard."
    )
    turn: Seat | None = Field(None, description="The seat to move. Default: this seat.")
    over: StrictBool = False
    legal: list[Whole] | None = Field(None, description="This seat's legal actions. Ignored on input.")

    @property
    def players(self) -> int:
        return len(getattr(self, self.by_seat()))

    @classmethod
    def by_seat(cls) -> str:
        """The field whose length is the size of the table."""
        return "lives"


def check_seat(field: str, seat: int, players: int) -> None:
    if seat >= players:
        raise FieldError(field, f"there is no seat {seat} at a table of {players} (seats count from 0)")


def check_length(field: str, values: list[Any], players: int) -> None:
    if len(values) != players:
        raise FieldError(field, f"needs one entry for each of the {players} seats, not {len(values)}")


def own_rules_only(check: Function) -> Function:
    """Mark a part of `restore` that holds under the game's own rules alone. A variant skips it."""
    vars(check)["own_rules_only"] = True
    return check


@rule
def allowed(table: Any, seat: int, action: int) -> int:
    """`action` if it is legal, or else the legal one to play in its place. By default all are legal."""
    return action


@rule
def _nothing_to_count(table: Any) -> None:
    return


@rule
def only_the_deck(table: Any, seat: int) -> None:
    """`Game.deal_hidden` for a game that hides only the order of the undrawn cards, which `draw` mixes."""


def set_up_deal(table: Any, setup: Setup) -> None:
    """`Game.set_up` for a `Setup` with no further keys."""
    if setup.dealer is not None:
        check_seat("dealer", setup.dealer, table.players)
        table.dealer = setup.dealer
    stack_deck(table, checked_cards("deck", setup.deck, table))


Observed = Literal["summary", "raw", "recall"]  # what a player may be given


@dataclass(frozen=True)
class Observer:
    """One way to write a table as numbers."""

    layout: Layout
    observe: Observe
    # For a raw observation, a rule that notes a public event in a seat's `news`: (news, kind, a, b, c).
    # `observe` reads them as `table.news[seat]`. They are bytes, and zeroed at each decision of that seat.
    witness: Callable[[Any, int, int, int, int], None] | None = None
    news: int = 1
    # For a recall observation of a view, plain Python: (table, its last result or [], the events since). It
    # writes what the seat remembers into the table, and returns that.
    recollect: Callable[[Any, list[list[int]], list[Json]], list[list[int]]] | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Game:
    """One version of one game. Every callable takes the game's own table first."""

    name: str
    version: int = 0
    title: str = ""  # by default, from the name
    summary: str = ""
    most_players: int
    simultaneous: bool = False  # everyone in the game moves in each step
    last_wins: bool = True  # or else the last player left is the loser
    has_decisions: bool = True
    # Of a variant: the names of the rules that it replaces, and what to tell a player of them.
    replaced: frozenset[str] = frozenset()
    house_rules: tuple[str, ...] = ()

    table: type
    rules: type[Rules] = Rules
    setup: type[Setup] = Setup
    view: type[View]
    layout: Layout
    events: Events = COMMON
    moves: Callable[[Any], tuple[str, ...]]  # a name for each action, given the rules
    name_move: Callable[[Any, int], str] | None = None  # where the name depends on the position

    # Compiled rules.
    prepare: Callable[[Any], None]  # the position before the first deal, which a set-up may then change
    recount: Callable[[Any], None] = _nothing_to_count  # work out the fields that only summarise others
    begin: Callable[[Any], None]  # the first deal
    allowed: Callable[[Any, int, int], int] = allowed  # (seat, action): itself if legal, or its fallback
    step: Callable[[Any, Integers], None]  # one action for each mover, to be passed through `allowed`
    observe: Callable[[Any, int, Floats], None]  # (seat, a zeroed observation)
    deal_hidden: Callable[[Any, int], None] = only_the_deck  # (seat): invent what a view hides
    # A variant's way to do that: (the table that `restore` wrote, seat, luck). With a deck on trial, it runs
    # the rules from the last shuffle to that position, setting `rng` to `luck[mover]` before each move. It
    # returns the misfit: how many things in the seat's view differ, or else the chance to pass the deal over.
    retrace: Callable[[Any, Any, int, Any], float] | None = None

    raw: Observer | None = None  # for `observation="raw"`
    recall: Observer | None = None  # for `observation="recall"`: with what a perfect memory would know
    state: Observer | None = None  # the whole table, for a centralised critic

    # A kernel over (records, actions, totals by table and seat), called before a step. It adds what chance is
    # about to do to each seat's prospects, which must average to 0 whatever is played.
    add_luck: Callable[[Any, Integers, Any], None] | None = None

    # A rule: (seat). Just after a shuffle, a guess at the seat's chance to win. The agent `search` then looks
    # no further than the end of a round. Without it, it plays each game out.
    prospects: Callable[[Any, int], float] | None = None

    # Plain Python.
    configure: Callable[[Any, Any], None]  # write the rule options into a blank table
    set_up: Callable[[Any, Any], None] = set_up_deal  # apply a set-up to a prepared table
    write_view: Callable[[Any, int], Json]  # the game's own keys of a seat's view
    restore: Callable[[Any, Any], None]  # check a view, and write it into a prepared table
    tracker: Tracker | None = None  # lets a bot refuse events that do not lead to its view

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name.replace("_", " ").capitalize())

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def observations(self) -> list[Observed]:
        """The kinds that its players may be given."""
        return [kind for kind in get_args(Observed) if kind == "summary" or getattr(self, kind)]

    def observer(self, kind: str) -> Observer:
        """For "summary", "raw", "recall" or "state"."""
        found = Observer(self.layout, self.observe) if kind == "summary" else getattr(self, kind)
        if found is None:
            raise FieldError("observation", f"{self.title} declares no {kind!r} observation")
        return found

    def __repr__(self) -> str:
        return f"<Game {self.id}>"
