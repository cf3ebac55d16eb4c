"""House rules: a new game, made from another by replacing some of its rules."""

import dataclasses
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, cast

from pydantic import Field, StrictBool, create_model

from trevite.common.errors import FieldError, suggest
from trevite.common.types import Json
from trevite.envs.engine.bytecode import attributes_assigned, names_used
from trevite.envs.engine.constants import note_copied
from trevite.envs.engine.copying import Copier
from trevite.envs.engine.game import Game, check_length
from trevite.envs.engine.lives import LivesView
from trevite.envs.engine.table import declared_fields
from trevite.envs.registry import Part, find, share_parts
from trevite.envs.versions import register

# What a variant inherits. A game's own solver and weights fit its own rules alone.
INHERITED_PARTS: tuple[Part, ...] = ("baselines", "drawing", "chart")


def variant(
    game: str,
    name: str,
    *,
    version: int = 0,
    title: str = "",
    summary: str = "",
    **rules: Callable[..., Any],
) -> ModuleType:
    """Register `name` as `game` with other rules, and return its module, as `register` does.

    It keeps the baselines, the drawing and the chart. It has no `pretrained`. The numbers and arrays that
    the rules read are copied now: after a change to one, call `variant` again.

    :param game: the game that it is made from, which may be a variant itself
    :param name: the new game's name
    :param version: the new game's version
    :param title: what players see it called; by default, from the name
    :param summary: what players are told of the house rules; by default, the replacements' docstrings
    :param rules: each takes the place of the game's function of that name, such as `penalty` in Stop's
        `rules.py`, wherever the game calls it. It may itself call the function that it replaces.
    """
    original = find(game)
    copied = _with_rules_replaced(original, rules)
    if "deal_hidden" in rules and "retrace" not in rules:
        copied = dataclasses.replace(copied, retrace=None)
    if rules and issubclass(copied.view, LivesView) and "playing" not in copied.view.model_fields:
        copied = _with_playing_in_views(copied, name)
    house_rules = (summary,) if summary else tuple(_in_words(*replaced) for replaced in rules.items())
    new = dataclasses.replace(
        copied,
        name=name,
        version=version,
        title=title,
        summary=summary or " ".join([f"{original.title}, with house rules.", *house_rules]),
        replaced=original.replaced.union(rules),
        house_rules=original.house_rules + house_rules,
        repurposed_fields=original.repurposed_fields | _repurposed_fields(original, copied),
    )
    note_copied(new, [*original.rules_of_play, *rules.values()])
    module = register(new)
    share_parts(original, new, INHERITED_PARTS)
    return module


def _with_rules_replaced(game: Game, rules: dict[str, Callable[..., Any]]) -> Game:
    """A copy of `game`, without the parts that restate its rules. Each name must fit exactly one function."""
    copier = Copier(rules)
    copied = copier.copy(dataclasses.replace(game, add_luck=None, tracker=None))
    for name, replacement in rules.items():
        # One replacement may call another, which is then met under the name that it replaces.
        functions = copier.originals[name] - {replacement} or copier.originals[name]
        if not functions:
            raise FieldError(name, f"{game.title} has no such rule; {suggest(name, copier.rule_names())}")
        if len(functions) > 1:
            modules = " and ".join(sorted(function.__module__ for function in functions))
            raise FieldError(name, f"is the name of a function in {modules}: replace one that calls it")
    return copied


def _repurposed_fields(original: Game, copied: Game) -> set[str]:
    """The fields that only the new rules assign, and `entrants` if they read it, since no view tells that."""
    assigned = attributes_assigned(*copied.rules_of_play) - attributes_assigned(*original.rules_of_play)
    read = names_used(*copied.rules_of_play) & {"entrants"}
    return (assigned | read) & declared_fields(copied.table).keys() - {"rng", "steps"}


def _with_playing_in_views(game: Game, name: str) -> Game:
    """A house rule may keep a player with no lives, or put one out. Views then have the key `playing`."""
    usual_view = cast(type[LivesView], game.view)
    write_usual_view = game.write_view
    restore_usual_view = game.restore

    def write_view(table: Any, seat: int) -> Json:
        view = write_usual_view(table, seat)
        playing = (table.playing[: table.players] > 0).tolist()
        as_lives_tell = usual_view.model_construct(**view).in_game()
        return view if playing == as_lives_tell else view | {"playing": playing}

    def restore(table: Any, view: Any) -> None:
        restore_usual_view(table, view)
        if view.playing is not None:
            check_length("playing", view.playing, view.players)
            table.playing[: view.players] = view.playing
        if not view.over and (table.playing.sum() < 2 or not table.playing[table.turn]):
            problem = f"seat {table.turn} is to move, so it and another must be in the game"
            raise FieldError("lives" if view.playing is None else "playing", problem)

    field = Field(None, description="By seat, who is in the game. Default: as the lives tell.")
    model = create_model(f"{name}_view", __base__=usual_view, playing=(list[StrictBool] | None, field))
    return dataclasses.replace(
        game, view=cast(type[LivesView], model), write_view=write_view, restore=restore
    )


def _in_words(name: str, replacement: Callable[..., Any]) -> str:
    """The first paragraph of the replacement's docstring, or else what the two names tell."""
    if docstring := inspect.getdoc(replacement):
        return " ".join(docstring.partition("\n\n")[0].split())
    new_name = replacement.__name__.strip("_")
    change = f'replaced by "{new_name}"' if new_name.isidentifier() and new_name != name else "changed"
    return f'The rule "{name}" is {change}.'.replace("_", " ")
