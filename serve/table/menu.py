"""What was settled at start-up: the agents on offer, the first table, and the seed."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import Field

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.loading import choose_table, open_agent
from trevite.agents.wrappers.levels import FULL, split_level
from trevite.common.errors import FieldError, InputError, brief, suggest
from trevite.common.types import Json
from trevite.common.validation import StrictModel, Whole, parse
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.rulebook import COMMON, in_words, options_of
from trevite.envs.drawing.words import listed
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Game
from trevite.envs.registry import find, games
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.serve.faults import blaming
from trevite.serve.table.session import Match

MAX_SEATS = 30
FIRST_GAME = "stop"
ALWAYS_OFFERED = ("expert", "pretrained", "casual", "random")
ROLES = {"bots": "the bots", "adviser": "the hints"}  # by the field of a request


class NewGame(StrictModel):
    """A new game for the person and `players` - 1 bots."""

    game: str = Field(examples=[FIRST_GAME])
    players: Whole = Field(DEFAULT_PLAYERS, ge=2, le=MAX_SEATS)
    rules: Json = Field({}, description="Rule options.")
    bots: str | None = Field(None, description="One of the menu's agents. Default: the first.")
    level: Whole | None = Field(None, ge=1, le=FULL, description="The bots'. Default: their usual one.")
    adviser: str | None = Field(None, description="The agent that gives hints. Default: the menu's.")


class ChosenTable(NamedTuple):
    """The table that a request leads to."""

    spec: Spec
    notice: str = ""  # for the person, if its rules are not the ones that they would expect


class Menu:
    """The games and agents that the page offers. It deals each new game.

    :param names: agents besides `ALWAYS_OFFERED`. The first plays the bots. These names may run code.
    :param adviser: the agent that gives hints. Default: the bots' agent, without its level.
    :param game: with `players` and `rules`, the table that is proposed first
    :param seed: the k-th table gets game k of this seed
    :param level: of the bots, unless a request gives another
    :param extrapolate: let a network play larger tables than it was trained at
    """

    def __init__(
        self,
        names: Sequence[str] = (),
        adviser: str | None = None,
        game: str | None = None,
        players: int | None = None,
        rules: Mapping[str, object] | None = None,
        seed: int | None = None,
        level: int | None = None,
        extrapolate: bool = False,
    ) -> None:
        self._seed = None if seed is None else checked_seed(seed)
        self._game_indices = itertools.count()

        self.bots = names[0] if names else ALWAYS_OFFERED[0]
        offered = dict.fromkeys([*names, *ALWAYS_OFFERED, adviser or split_level(self.bots)[0]])
        self.agents = {name: open_agent(name, allow_code=True, extrapolate=extrapolate) for name in offered}

        first_agent = self.agents[self.bots]
        spec = choose_table([first_agent], game or (None if first_agent.spec else FIRST_GAME), players, rules)
        if spec.players > MAX_SEATS:
            raise FieldError("players", f"the table seats 2 to {MAX_SEATS}, not {spec.players}")
        if not names and self.bots not in built_in.names(spec.game):
            self.bots = "random"  # which plays any game
        self.adviser = adviser or split_level(self.bots)[0]
        self._game = spec.game

        # A rule that was given stays in the request even if it is standard, since the usual one may differ.
        given_rules = spec.rules.model_dump(mode="json", include={*spec.changed_rules, *(rules or ())})
        first = {"game": spec.game.name, "players": spec.players, "rules": given_rules, "level": level}
        self.first = parse(NewGame, first)
        try:  # what cannot be played is refused now, and not in the browser
            self._choose_table(spec.game, self.first, {"bots": self.bots, "adviser": self.adviser})
        except FieldError as error:
            raise InputError(error.problem) from None

    def warm_up(self) -> None:
        """Compile or load what the first table will need. It asks no agent of the user's own."""
        name = self.bots if self.bots in ALWAYS_OFFERED else "random"
        with contextlib.suppress(InputError):  # a real deal says why
            table = self._choose_table(self._game, self.first, dict.fromkeys(ROLES, name))
            bot = self._seated(name, table.spec)
            Match(table.spec, bot, bot).advance()

    def describe(self) -> Json:
        """All that the page's set-up dialog shows."""
        return {
            "games": [self._describe_game(find(game.name, self._game)) for game in games()],
            "agents": list(self.agents),
            "most_players": MAX_SEATS,
            "first": self.first.model_dump(exclude={"level"}) | {"bots": self.bots, "adviser": self.adviser},
        }

    def _describe_game(self, game: Game) -> Json:
        return {
            "name": game.name,
            "title": game.title,
            "summary": game.summary,
            "emblem": stage_for(game).emblem,
            # Only a common option means the same in every game that has one of its name.
            "options": [option | {"common": option["name"] in COMMON} for option in options_of(game)],
            "levels": {name: self._usual_level(game, name) for name in self.agents},
        }

    def deal(self, request: NewGame) -> Match:
        """Start the game that `request` asks for. A refusal speaks in the labels of the set-up dialog."""
        game = find(request.game, self._game)
        names = {"bots": request.bots or self.bots, "adviser": request.adviser or self.adviser}
        for field, name in names.items():
            if name not in self.agents:  # only a look-up: a request never loads a file, or runs code
                problem = f"{brief(name)} was not named at start-up; {suggest(name, self.agents)}"
                raise FieldError(field, problem)
        try:
            spec, notice = self._choose_table(game, request, names)
        except FieldError as error:
            raise FieldError(error.path, in_words(error.problem, game)) from None

        level = request.level or self._usual_level(game, names["bots"])
        bot = self._seated(names["bots"], spec)
        if level < FULL or split_level(names["bots"])[1] is not None:
            bot = bot.at_level(level).for_table(spec)
        adviser = self._seated(names["adviser"], spec)
        notice = in_words(notice, game)
        if bot.extrapolated:
            notice = f"{notice} The bots are {bot.name}.".lstrip()
        return Match(spec, bot, adviser, self._seed, next(self._game_indices), notice)

    def _usual_level(self, game: Game, name: str) -> int:
        """That of `--level`, or else the one in the name. An agent of the user's own plays as it is."""
        game_level = stage_for(game).usual_level if name in ALWAYS_OFFERED else None
        return self.first.level or split_level(name)[1] or game_level or FULL

    def _choose_table(self, game: Game, request: NewGame, names: Mapping[str, str]) -> ChosenTable:
        """The game's usual table for a person, or the standard one where an agent plays only that.

        :param names: the agents, by their field in `ROLES`
        """
        standard = Spec.of(game.id, request.players, request.rules)
        usual = Spec.of(
            game.id, request.players, stage_for(game).usual_rules(request.players) | request.rules
        )
        unfit = [name for name in names.values() if not self._plays(name, usual)]
        has_own_bots = split_level(names["bots"])[0] not in ALWAYS_OFFERED
        if not unfit and (usual == standard or not has_own_bots):
            return ChosenTable(usual)
        if all(self._plays(name, standard) for name in names.values()):
            return ChosenTable(standard, self._why_standard(unfit, names["bots"], standard, usual))
        if not unfit:
            return ChosenTable(usual)
        raise self._refusal(names, standard, usual)

    def _why_standard(self, unfit: list[str], bots: str, standard: Spec, usual: Spec) -> str:
        """Tell the person which rules are not the usual ones, and how to get those."""
        cause = f"{unfit[0]} does not play the usual short game" if unfit else f"With {bots} as the bots"
        cause += " under these rules, so" if unfit else ","
        settings = [
            f"{name}={value}" for name, value in standard.options.items() if value != usual.options[name]
        ]
        return (
            f"{cause} this game has the standard {listed(settings)}, and may last much longer. "
            f"For the short game, choose {self._who_plays(usual)} for the bots and the hints."
        )

    def _refusal(self, names: Mapping[str, str], standard: Spec, usual: Spec) -> FieldError:
        """Why an agent does not play at either table, and which of the others surely does."""
        unfit = {field: name for field, name in names.items() if not self._plays(name, standard)}
        field, name = next(iter(unfit.items()))
        try:
            self._seated(name, standard)
        except InputError as error:
            problem = _without_advice(str(error))
        # An agent that is left in place must play wherever the advised one does.
        to_replace = [
            ROLES[role] for role, agent in names.items() if not self._plays(agent, usual) or role in unfit
        ]
        return FieldError(field, f"{problem}. Choose {self._who_plays(usual)} for {listed(to_replace)}.")

    def _who_plays(self, spec: Spec) -> str:
        """Those of `ALWAYS_OFFERED` that play at a table, in words. `random` plays at any."""
        *others, last = [name for name in ALWAYS_OFFERED if self._plays(name, spec)]
        return f"{', '.join(others)} or {last}" if others else last

    def _plays(self, name: str, spec: Spec) -> bool:
        try:
            self._seated(name, spec)
        except InputError:
            return False
        return True

    def _seated(self, name: str, spec: Spec) -> Agent:
        with blaming(name):
            return self.agents[name].for_table(spec)


def _without_advice(refusal: str) -> str:
    """An agent's own advice may name agents that the page does not offer, or that do not play either."""
    for opening in (": use ", "; choose from ", "; did you mean ", ", or load it with "):
        refusal = refusal.partition(opening)[0]
    return refusal.rstrip(".")
