"""What was settled at start-up: the agents on offer, the first table, and the seed."""

import contextlib
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any

from pydantic import Field

from trevite.agents.base import Agent
from trevite.agents.loading import choose_table, open_agent
from trevite.agents.wrappers.levels import FULL
from trevite.common.errors import FieldError, InputError, brief, suggest
from trevite.common.types import Json
from trevite.common.validation import StrictModel, Whole, parse
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.rulebook import in_words, options_of
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Game
from trevite.envs.registry import find, games, parts
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.serve.table.session import Match

MAX_SEATS = 30
FIRST_GAME = "stop"
ALWAYS_OFFERED = ("expert", "pretrained", "casual", "random")


class NewGame(StrictModel):
    """A new game for the person and `players` - 1 bots."""

    game: str = Field(examples=[FIRST_GAME])
    players: Whole = Field(DEFAULT_PLAYERS, ge=2, le=MAX_SEATS)
    rules: dict[str, Any] = Field({}, description="Rule options.")
    bots: str | None = Field(None, description="One of the menu's agents. Default: the first.")
    level: Whole | None = Field(None, ge=1, le=FULL, description="The bots'. Default: the game's usual one.")
    adviser: str | None = Field(None, description="The agent that gives hints. Default: the menu's.")


class Menu:
    """The first of `names` plays the bots unless a request names another. Names here may run code."""

    def __init__(
        self,
        names: Sequence[str] = (),
        adviser: str | None = None,
        game: str | None = None,
        players: int | None = None,
        rules: Mapping[str, Any] | None = None,
        seed: int | None = None,
        level: int | None = None,
    ) -> None:
        offered = dict.fromkeys([*names, *ALWAYS_OFFERED, *filter(None, [adviser])])
        self.agents = {name: open_agent(name, allow_code=True) for name in offered}
        bots = next(iter(offered))
        own = self.agents[bots]
        spec = choose_table([own], game or (None if own.spec else FIRST_GAME), players, rules)
        if spec.players > MAX_SEATS:
            raise FieldError("players", f"the table seats 2 to {MAX_SEATS}, not {spec.players}")
        if not names and not any(name.startswith("expert") for name in chain(*parts(spec.game, "baselines"))):
            bots = "random"  # which plays any game
        self.bots, self.adviser, self._game = bots, adviser or bots, spec.game
        # A rule that was given stays in the request even if it is standard, since the usual one may differ.
        given = spec.rules.model_dump(mode="json", include={*spec.changed_rules, *(rules or ())})
        first = {"game": spec.game.name, "players": spec.players, "rules": given, "level": level}
        self.first = parse(NewGame, first)
        self._seed, self._dealt = None if seed is None else checked_seed(seed), count()
        # What cannot be played is refused now, and not in the browser.
        for name in (self.bots, self.adviser):
            self.agents[name].for_table(spec)

    def describe(self) -> Json:
        shown = [
            {"name": game.name, "title": game.title, "summary": game.summary}
            | {"emblem": stage_for(game).emblem, "options": options_of(game)}
            | {"level": self.first.level or self._usual_level(game, self.bots)}
            for game in (find(each.name, self._game) for each in games())
        ]
        first = self.first.model_dump(exclude={"level"}) | {"bots": self.bots, "adviser": self.adviser}
        return {"games": shown, "agents": list(self.agents), "most_players": MAX_SEATS, "first": first}

    def deal(self, request: NewGame) -> Match:
        game, bots = find(request.game, self._game), request.bots or self.bots
        spec = Spec.of(game.id, request.players, request.rules)
        names = {"bots": bots, "adviser": request.adviser or self.adviser}
        usual = stage_for(game).usual_rules(spec.players)
        if usual and all(name in ALWAYS_OFFERED for name in names.values()):
            as_usual = Spec.of(game.id, request.players, usual | request.rules)
            with contextlib.suppress(InputError):  # `pretrained` may not know that mix of rules
                for name in names.values():
                    self.agents[name].for_table(as_usual)
                spec = as_usual
        bot, adviser = (self._agent(field, name, spec) for field, name in names.items())
        level = request.level or self.first.level or self._usual_level(game, bots)
        if level < FULL:
            bot = bot.at_level(level).for_table(spec)
        return Match(spec, bot, adviser, self._seed, next(self._dealt))

    def _usual_level(self, game: Game, bots: str) -> int:
        """An agent of the user's own plays as it is."""
        return (stage_for(game).usual_level if bots in ALWAYS_OFFERED else None) or FULL

    def _agent(self, field: str, name: str, spec: Spec) -> Agent:
        """Only a look-up: a request never loads a file, or runs code."""
        if name not in self.agents:
            raise FieldError(field, f"{brief(name)} was not named at start-up; {suggest(name, self.agents)}")
        try:
            return self.agents[name].for_table(spec)
        except InputError as error:
            raise FieldError(field, in_words(str(error), spec.game)) from None
