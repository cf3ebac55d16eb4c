"""Manaccia by the clock: from a card and the count to the moment of an agent's slap."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool, field_validator

from trevite.agents.bot.moves import seated_for
from trevite.common.errors import FieldError, InputError, brief
from trevite.common.types import Json
from trevite.common.validation import StrictModel, Whole, must_be, parse
from trevite.envs.engine.cards import CODES, RE, CardName, rank
from trevite.envs.engine.game import Seat, check_length, check_seat
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.manaccia import GAME, has_slaps
from trevite.envs.manaccia.position import Cards
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS, ManacciaRules
from trevite.envs.registry import find
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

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
        if not has_slaps(find(name)):
            raise InputError(f"only {GAME.title} has slaps, not {brief(name)}")
        return name


def slap_delay(agent: Any, question: object, rng: np.random.Generator) -> int | None:
    """Milliseconds from the card to the slap, or None for no slap."""
    seated = seated_for(agent, _table(parse(TurnedCard, question), agent.spec))
    if seated.needs_events or seated.keeps_state:
        raise InputError(
            f"{seated.name} keeps a memory from card to card, which react cannot carry: use reaction"
        )
    delay: int | None = reaction(agent, question, rng, {})["delay_ms"]
    return delay


def reaction(agent: Any, question: object, rng: np.random.Generator, told: Json) -> Json:
    """What `Agent.reaction` returns. `told` holds any `events` and `memory`.

    The agent never sees the card. It gets glimpses drawn as the engine draws them, one more at each step
    of the window, so that it is as quick and as fallible here as in the games that it was measured in.
    """
    turned = parse(TurnedCard, question)
    spec = _table(turned, agent.spec)
    rules = spec.rules
    assert isinstance(rules, ManacciaRules)
    check_seat("seat", turned.seat, spec.players)
    for key, number in ("card", _rank_of(turned.card)), ("count", turned.count):
        if number > rules.ranks:
            raise FieldError(key, f"rules.ranks is {rules.ranks}, so there is no {number}")
    view = _view(turned, spec, rules.cards)
    noise = rules.noise[turned.seat] if isinstance(rules.noise, tuple) else rules.noise
    truth = 1 if _rank_of(turned.card) == turned.count else -1
    glimpses = (truth + noise * rng.standard_normal(rules.ticks)).tolist()
    if (seated := seated_for(agent, spec, **told)).needs_events:
        for key in "stacks", "pile", "turner":
            if getattr(turned, key) is None:
                raise FieldError(
                    key, f"is required: {seated.name} follows the game, so a default would mislead it"
                )
    delay, kept = None, dict[str, str]()
    for step, seed in enumerate(rng.integers(1 << 62, size=rules.ticks).tolist()):
        answer = agent.move({**view, "glimpses": glimpses[: step + 1]}, seed, **told)
        kept = {"memory": answer["memory"]} if "memory" in answer else {}
        told = kept and kept | {"events": []}
        if answer["action"] == SLAP:
            delay = FIRST_SLAP_MS + TICK_MS * step
            break
    return {"slap": delay is not None, "delay_ms": delay, **kept}


def _rank_of(card: str | int) -> int:
    return int(rank(CODES[card])) if isinstance(card, str) else card


def _table(turned: TurnedCard, usual: Spec | None) -> Spec:
    game, players, rules = find(turned.game), DEFAULT_PLAYERS, turned.rules
    if usual is not None and has_slaps(usual.game):
        game = find(turned.game, usual.game) if "game" in turned.model_fields_set else usual.game
        players, rules = usual.players, usual.changed_rules if rules is None else rules
    return Spec.of(game.id, turned.players or len(turned.stacks or turned.playing or ()) or players, rules)


def _view(turned: TurnedCard, spec: Spec, cards: int) -> Json:
    """The reacting seat's view, less its glimpses."""
    pile = turned.count if turned.pile is None else turned.pile
    stacks, playing = turned.stacks, turned.playing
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
    view = {"game": spec.game.id, "seat": turned.seat, "rules": spec.changed_rules, "turner": turned.turner}
    return view | {"stacks": stacks, "playing": playing, "pile": pile, "count": turned.count}
