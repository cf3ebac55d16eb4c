"""Manaccia by the clock: the moment of an agent's slap, and how a lower level delays it."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool, field_validator

from trevite.agents.base import Agent
from trevite.agents.bot.moves import seated_for
from trevite.agents.reflexes import Reflexes, reflexes_of
from trevite.common.errors import FieldError, InputError, brief
from trevite.common.types import Doubles, Floats, Json
from trevite.common.validation import StrictModel, Whole, must_be, parse
from trevite.envs.engine.cards import CODES, RE, CardName, rank
from trevite.envs.engine.game import Seat, check_length, check_seat
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.manaccia import GAME
from trevite.envs.manaccia.observation import LAST_TICK, TICK, TICKS_UNIT
from trevite.envs.manaccia.position import Cards
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS, WAIT, ManacciaRules
from trevite.envs.registry import find
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

# By level and step of a window, the chance that a slap which the agent wants does land. From there on, and
# on a window's last step, it always does. Level 2 is tuned to be even with a person who takes half a second.
READINESS = {
    1: (0.0, 0.0, 0.15, 0.4, 0.7),
    2: (0.0, 0.1, 0.3, 0.55, 0.85),
    3: (0.1, 0.25, 0.5, 0.75, 0.9),
    4: (0.3, 0.5, 0.75, 0.9),
    5: (),
}

Rank = Annotated[Whole, Field(ge=1, le=RE)]
Card = Annotated[CardName | Rank, must_be(f"a card such as '10D', or a rank from 1 to {RE}")]


class TurnedCard(StrictModel):
    """A Manaccia card that has just been turned, and as much of the table as the caller cares to tell."""

    card: Card = Field(description='The card, as in "10D", or its rank alone.')
    count: Rank = Field(description="The number said for this card.")
    game: str = GAME.name
    seat: Seat = Field(0, description="The seat that reacts.")
    players: Annotated[Whole, Field(ge=2, le=MAX_PLAYERS)] | None = Field(
        None, description="Default: the length of `stacks`, or the agent's own table, or 4."
    )
    rules: dict[str, Any] | None = Field(None, description="Rule options. Default: the agent's own.")
    stacks: list[Cards] | None = Field(
        None, min_length=2, max_length=MAX_PLAYERS, description="Stack sizes by seat. Default: even stacks."
    )
    pile: Cards | None = Field(None, description="The pile's size, with this card. Default: the count.")
    playing: list[StrictBool] | None = Field(
        None, min_length=2, max_length=MAX_PLAYERS, description="By seat, who is in the game."
    )
    turner: Seat | None = Field(None, description="Whose card this is.")

    @field_validator("game")
    @classmethod
    def _has_slaps(cls, name: str) -> str:
        if reflexes_of(find(name)) is not REFLEXES:
            raise InputError(f"only {GAME.title} has slaps, not {brief(name)}")
        return name


def slow_down(probabilities: Doubles, observations: Floats, level: int) -> None:
    """Turn some of each row's chance to slap into waiting, by `READINESS`."""
    ticks = np.rint(observations[:, TICK] * TICKS_UNIT).astype(np.intp)
    readiness = np.take((*READINESS[level], 1.0), ticks, mode="clip")
    readiness = np.where(observations[:, LAST_TICK] > 0, 1, readiness)
    held_back = probabilities[:, SLAP] * (1 - readiness)
    probabilities[:, WAIT] += held_back
    probabilities[:, SLAP] -= held_back


def slap_delay(agent: Agent, question: object, rng: np.random.Generator) -> int | None:
    """Milliseconds from the card to the slap, or None for no slap."""
    seated = seated_for(agent, _table(parse(TurnedCard, question), agent.spec))
    if seated.needs_events or seated.keeps_state:
        raise InputError(
            f"{seated.name} keeps a memory from card to card, which react cannot carry: use reaction"
        )
    delay: int | None = reaction(agent, question, rng, {})["delay_ms"]
    return delay


def reaction(agent: Agent, question: object, rng: np.random.Generator, past: Json) -> Json:
    """What `Agent.reaction` returns.

    The agent never sees the card. It gets glimpses drawn as the engine draws them, one more at each step
    of the window, so that it is as quick and as fallible here as in the games that it was measured in.

    :param past: any `events` and `memory`, as `Agent.move` takes them
    """
    turned = parse(TurnedCard, question)
    spec = _table(turned, agent.spec)
    rules = spec.rules
    assert isinstance(rules, ManacciaRules)
    _check_fit(turned, spec, rules)
    view = _view(turned, spec, rules.cards)
    seated = seated_for(agent, spec, **past)
    if seated.needs_events:
        for key in "stacks", "pile", "turner":
            if getattr(turned, key) is None:
                raise FieldError(
                    key, f"is required: {seated.name} follows the game, so a default would mislead it"
                )

    glimpses = _glimpses(turned, rules, rng)
    seeds = rng.integers(1 << 62, size=rules.ticks).tolist()
    memory: Json = {}
    for tick, seed in enumerate(seeds):
        answer = agent.move({**view, "glimpses": glimpses[: tick + 1]}, seed, **past)
        memory = {"memory": answer["memory"]} if "memory" in answer else {}
        if answer["action"] == SLAP:
            return {"slap": True, "delay_ms": FIRST_SLAP_MS + TICK_MS * tick, **memory}
        past = {**memory, "events": []} if memory else {}
    return {"slap": False, "delay_ms": None, **memory}


def _rank_of(card: str | int) -> int:
    return int(rank(CODES[card])) if isinstance(card, str) else card


def _table(turned: TurnedCard, agents_table: Spec | None) -> Spec:
    """The table that is asked about. What the question leaves open comes from the agent's own."""
    game = find(turned.game)
    players = DEFAULT_PLAYERS
    rules = turned.rules
    if agents_table is not None and reflexes_of(agents_table.game) is REFLEXES:
        names_game = "game" in turned.model_fields_set
        game = find(turned.game, agents_table.game) if names_game else agents_table.game
        players = agents_table.players
        rules = agents_table.changed_rules if rules is None else rules
    seats_listed = len(turned.stacks or turned.playing or ())
    return Spec.of(game.id, turned.players or seats_listed or players, rules)


def _check_fit(turned: TurnedCard, spec: Spec, rules: ManacciaRules) -> None:
    check_seat("seat", turned.seat, spec.players)
    for key, number in ("card", _rank_of(turned.card)), ("count", turned.count):
        if number > rules.ranks:
            raise FieldError(key, f"rules.ranks is {rules.ranks}, so there is no {number}")


def _glimpses(turned: TurnedCard, rules: ManacciaRules, rng: np.random.Generator) -> list[float]:
    """One for each step of the window: 1 for a match and -1 for none, plus the seat's noise."""
    noise = rules.noise[turned.seat] if isinstance(rules.noise, tuple) else rules.noise
    truth = 1 if _rank_of(turned.card) == turned.count else -1
    glimpses: list[float] = (truth + noise * rng.standard_normal(rules.ticks)).tolist()
    return glimpses


def _view(turned: TurnedCard, spec: Spec, cards: int) -> Json:
    """The reacting seat's view, less its glimpses."""
    pile = turned.count if turned.pile is None else turned.pile
    stacks = turned.stacks
    playing = turned.playing
    if playing is not None:
        check_length("playing", playing, spec.players)
        if not playing[turned.seat]:
            raise FieldError(("playing", turned.seat), "a player who has left the game does not slap")
    if stacks is None:
        if pile > cards:
            raise FieldError("pile", f"rules.decks gives {cards} cards, so it cannot hold {pile}")
        playing = playing or [True] * spec.players
        stacks = [(cards - pile) // sum(playing) if plays else 0 for plays in playing]
    check_length("stacks", stacks, spec.players)
    return {
        "game": spec.game.id,
        "seat": turned.seat,
        "rules": spec.changed_rules,
        "turner": turned.turner,
        "stacks": stacks,
        "playing": playing,
        "pile": pile,
        "count": turned.count,
    }


REFLEXES = Reflexes(slow_down, slap_delay, reaction)
