"""What a game declares about itself. The engine and all its interfaces know games only through this."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictBool

from trevite.common.compute.cache import functions_used
from trevite.common.compute.jit import Function, rule
from trevite.common.errors import FieldError
from trevite.common.types import Floats, Integers, Json
from trevite.common.validation import StrictModel, Whole
from trevite.envs.engine.bytecode import names_used, uses_a_library_generator
from trevite.envs.engine.cards import CardName, checked_cards, stack_deck
from trevite.envs.engine.events import COMMON, Events
from trevite.envs.engine.layout import MAX_PLAYERS, Layout, Observe
from trevite.envs.engine.tracking import Tracker

MAX_STEPS = 2_000_000_000

Seat = Annotated[Whole, Field(ge=0, lt=MAX_PLAYERS)]


class Rules(StrictModel):
    """The options that every game has."""

    max_steps: Whole = Field(
        1_000_000,
        ge=1,
        le=MAX_STEPS,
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
    steps: Whole | None = Field(
        None, ge=0, le=MAX_STEPS, description="The steps played so far. Needed only where a rule reads them."
    )

    @property
    def players(self) -> int:
        """The size of the table."""
        return len(getattr(self, self.by_seat()))

    @classmethod
    def by_seat(cls) -> str:
        """The field whose length is the size of the table."""
        return "lives"


def check_seat(field: str, seat: int, players: int) -> None:
    """Refuse a seat that is not at the table, and blame `field`."""
    if seat >= players:
        raise FieldError(field, f"there is no seat {seat} at a table of {players} (seats count from 0)")


def check_length(field: str, values: list[Any], players: int) -> None:
    """Refuse a list that has not one entry for each seat, and blame `field`."""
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

    #: The features that it writes.
    layout: Layout
    #: A rule, `(table, seat, observation)`: write what the seat knows into zeros.
    observe: Observe
    #: For a raw observation, a rule, `(news, kind, a, b, c)`: note a public event in a seat's news, which
    #: `observe` reads as `table.news[seat]`. The news are bytes, zeroed at each decision of that seat.
    witness: Callable[[Any, int, int, int, int], None] | None = None
    #: The length of a seat's news.
    news: int = 1
    #: For a recall observation of a view, plain Python, `(table, its last result or [], the events since)`:
    #: write what the seat remembers into the table, and return that.
    recollect: Callable[[Any, list[list[int]], list[Json]], list[list[int]]] | None = None
    #: For an observation that predicts from the rules, plain Python, `(table as dealt, the game's events)`:
    #: say what happened that it would have got wrong, or return None. Such a variant is refused it.
    misprediction: Callable[[Any, list[Json]], str | None] | None = None


@dataclass(frozen=True)
class Situations:
    """A game's kinds of move, by which a review groups its mistakes.

    :param names: of each kind, such as "Keeping a 3"
    :param classify: from summary observations (n, size) and the actions played (n,) to indices into `names`
    """

    names: tuple[str, ...]
    classify: Callable[[Floats, Integers], Integers]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Identity:
    """What the game is called, and who can play it."""

    #: Its name in ids, such as "stop".
    name: str
    #: Any change to the rules, the observation or the order of random draws needs a new version.
    version: int = 0
    #: Its name in sentences. By default it is made from `name`.
    title: str = ""
    #: The game in a sentence or two.
    summary: str = ""
    #: The largest table, up to 64.
    most_players: int
    #: Whether everyone in the game moves in each step, and not by turns.
    simultaneous: bool = False
    #: Whether the last player left wins. If not, that player is the one loser.
    last_wins: bool = True
    #: False for a game of pure chance.
    has_decisions: bool = True
    #: Of a variant: the names of the rules that it replaces.
    replaced: frozenset[str] = frozenset()
    #: Of a variant: what to tell a player about each house rule.
    house_rules: tuple[str, ...] = ()
    #: Of a variant: the fields of the table that only its house rules assign. Views may not tell them.
    repurposed_fields: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Options:
    """What a user may choose for a table, and for one game at it. These are plain Python."""

    #: The model of the rule options.
    rules: type[Rules] = Rules
    #: `(table, rules)`: write the options and the size of the deck into a blank table.
    configure: Callable[[Any, Any], None]
    #: The model of a reset's `options`.
    setup: type[Setup] = Setup
    #: `(table, setup)`: apply those to a prepared table.
    set_up: Callable[[Any, Any], None] = set_up_deal


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Dynamics:
    """The state, the actions, and the rules that lead from one state to the next."""

    #: The declaration of the state: a `Protocol` that extends `Table`.
    table: type
    #: Plain Python, `(rules)`: the name of each action.
    moves: Callable[[Any], tuple[str, ...]]
    #: Plain Python, `(table, action)`: its name, where that depends on the position.
    name_move: Callable[[Any, int], str] | None = None
    #: The kinds of event that the rules `note`.
    events: Events = COMMON
    #: A rule, `(table)`: the position before the first deal, which a set-up may then change. The dealer is
    #: already drawn, and `new_deck` fills the deck.
    prepare: Callable[[Any], None]
    #: A rule, `(table)`: work out the fields that only summarise others.
    recount: Callable[[Any], None] = _nothing_to_count
    #: A rule, `(table)`: the first deal.
    begin: Callable[[Any], None]
    #: A rule, `(table, seat, action)`: the action if it is legal, or else its fallback. Masks come from it.
    allowed: Callable[[Any, int, int], int] = allowed
    #: A rule, `(table, actions)`: pass each mover's action through `allowed`, and play it.
    step: Callable[[Any, Integers], None]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Observations:
    """What agents are given, as numbers."""

    #: The features of the default observation, the "summary".
    layout: Layout
    #: A rule, `(table, seat, observation)`: write the summary into zeros.
    observe: Observe
    #: For `observation="raw"`: what has just happened, for an agent with a memory.
    raw: Observer | None = None
    #: For `observation="recall"`: with what a perfect memory would know.
    recall: Observer | None = None
    #: The whole table, hidden cards included, for a centralised critic.
    state: Observer | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Views:
    """What one seat knows as JSON, and the way from there back to a table."""

    #: The model of a view.
    view: type[View]
    #: Plain Python, `(table, seat)`: the game's own keys of that seat's view.
    write_view: Callable[[Any, int], Json]
    #: Plain Python, `(table, view)`: check a view, and write it into a prepared table. Checks that a house
    #: rule could overturn go in a function marked `@own_rules_only`.
    restore: Callable[[Any, Any], None]
    #: A rule, `(table, seat)`: after `restore`, invent what the view hides. With private cards, stack the
    #: deck and play the round again by `begin` and `step`. By default only the undrawn cards are hidden.
    deal_hidden: Callable[[Any, int], None] = only_the_deck
    #: A variant's `deal_hidden`. It is a rule, `(table, the table that restore wrote, seat, generators)`.
    #: With a deck on trial, it runs the rules from the last shuffle to that position, and sets `table.rng`
    #: to `generators[mover]` before each move. It returns how many things in the seat's view differ or,
    #: below 1, the probability with which to reject the deal. Stop's `retracing.py` is a model. Without one,
    #: a variant repeats `deal_hidden` until the turn and the seat's observation are as they were.
    retrace: Callable[[Any, Any, int, Any], float] | None = None
    #: Lets a bot refuse events that do not lead to its view.
    tracker: Tracker | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Estimates:
    """Optional knowledge of the game, which makes estimates cheaper or less noisy."""

    #: A control variate. It is a kernel, `(records, actions, totals by table and seat)`, called before a
    #: step. It adds what chance is about to do to each seat's prospects, which must have a mean of 0.
    add_luck: Callable[[Any, Integers, Any], None] | None = None
    #: A rule, `(table, seat)`: just after a shuffle, a guess at the seat's chance to win. The agent `search`
    #: then looks no further than the end of a round. Without it, it plays each game out.
    prospects: Callable[[Any, int], float] | None = None
    #: The kinds of move by which a review groups its mistakes. Without them, it groups them by action.
    situations: Situations | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Game(_Estimates, _Views, _Observations, _Dynamics, _Options, _Identity):
    """One version of one game. Give its fields as keywords; its base classes only group them by purpose."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name.replace("_", " ").capitalize())

    @property
    def id(self) -> str:
        """Its name and version, such as "stop-v0"."""
        return f"{self.name}-v{self.version}"

    @property
    def observations(self) -> list[Observed]:
        """The kinds of observation that its players may be given."""
        return [kind for kind in get_args(Observed) if kind == "summary" or getattr(self, kind)]

    def observer(self, kind: str) -> Observer:
        """The observer for "summary", "raw", "recall" or "state"."""
        observer = Observer(self.layout, self.observe) if kind == "summary" else getattr(self, kind)
        if observer is None:
            raise FieldError("observation", f"{self.title} declares no {kind!r} observation")
        return observer

    @property
    def rules_of_play(self) -> tuple[Callable[..., Any], ...]:
        """The rules from which all the others that play or observe a game are called."""
        return self.prepare, self.recount, self.begin, self.allowed, self.step, self.observe

    @functools.cached_property
    def why_not_repeatable(self) -> str | None:
        """The reason that a seed and the moves do not give the same game again, or None."""
        if not any(map(uses_a_library_generator, functions_used(*self.rules_of_play))):
            return None
        return f"a rule of {self.title} takes chance from NumPy or `random`, and not from `draw` or `below`"

    @functools.cached_property
    def reads_steps(self) -> bool:
        """Whether its rules read `table.steps`. Its views then have the key `steps`."""
        return "steps" in names_used(self.begin, self.allowed, self.step, self.observe)

    def __repr__(self) -> str:
        return f"<Game {self.id}>"
