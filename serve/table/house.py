"""What was settled at start-up: the agents on offer, the first table, and the seed."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from trevite.agents.base import Agent
from trevite.agents.loading import choose_table, open_agent
from trevite.common.errors import Checked, FieldError, InputError, Whole, brief, suggest
from trevite.common.types import Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.registry import find, games
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.serve.table.rulebook import options_of
from trevite.serve.table.sitting import Match
from trevite.serve.table.stages import stage_for

MOST_SEATS = 30
FIRST_GAME = "stop"
ALWAYS_OFFERED = ("expert", "pretrained", "casual", "random")


class Order(Checked):
    """A new game for the person and `players` - 1 bots."""

    game: str = Field(examples=[FIRST_GAME])
    players: Whole = Field(DEFAULT_PLAYERS, ge=2, le=MOST_SEATS)
    rules: dict[str, Any] = Field({}, description="Rule options.")
    bots: str | None = Field(None, description="One of the menu's agents. Default: the first.")
    adviser: str | None = Field(None, description="The agent that gives hints. Default: the menu's.")


class House:
    """The first of `names` plays the bots unless an order names another. Names here may run code."""

    def __init__(
        self,
        names: Sequence[str] = (),
        adviser: str | None = None,
        game: str | None = None,
        players: int | None = None,
        rules: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        offered = dict.fromkeys([*names, *ALWAYS_OFFERED, *filter(None, [adviser])])
        self.agents = {name: open_agent(name, allow_code=True) for name in offered}
        bots = next(iter(offered))
        own = self.agents[bots]
        spec = choose_table([own], game or (None if own.spec else FIRST_GAME), players, rules)
        if spec.players > MOST_SEATS:
            raise FieldError("players", f"the table seats 2 to {MOST_SEATS}, not {spec.players}")
        self.bots, self.adviser, self._game = bots, adviser or bots, spec.game
        self.first = Order(game=spec.game.name, players=spec.players, rules=spec.changed_rules)
        self._seed, self._dealt = None if seed is None else checked_seed(seed), itertools.count()
        # What cannot be played is refused now, and not in the browser.
        for name in (self.bots, self.adviser):
            self.agents[name].for_table(spec)

    def menu(self) -> Json:
        shown = [
            {"name": game.name, "title": game.title, "summary": game.summary}
            | {"emblem": stage_for(game).emblem, "options": options_of(game)}
            for game in games()
        ]
        first = self.first.model_dump() | {"bots": self.bots, "adviser": self.adviser}
        return {"games": shown, "agents": list(self.agents), "most_players": MOST_SEATS, "first": first}

    def deal(self, order: Order) -> Match:
        spec = Spec.of(find(order.game, self._game).id, order.players, order.rules)
        bot = self._agent("bots", order.bots or self.bots, spec)
        adviser = self._agent("adviser", order.adviser or self.adviser, spec)
        return Match(spec, bot, adviser, self._seed, next(self._dealt))

    def _agent(self, field: str, name: str, spec: Spec) -> Agent:
        """Only a look-up: a request never loads a file, or runs code."""
        if name not in self.agents:
            raise FieldError(field, f"{brief(name)} was not named at start-up; {suggest(name, self.agents)}")
        try:
            return self.agents[name].for_table(spec)
        except InputError as error:
            raise FieldError(field, str(error)) from None
