"""Conformance tests for a game or a house rule, which any package can import."""

import contextlib
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from trevite.common.errors import InputError, whole_number
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Game
from trevite.envs.registry import find
from trevite.envs.spec import Spec
from trevite.testing import knowledge, repeating, soundness
from trevite.testing.moments import SampleGames

__all__ = ["check_game"]

SIZES = 2, 3, 5
DEFAULT_MAX_STEPS = 200  # steps in a game, unless `max_steps` is given

EVERY_STEP = soundness.conservation, soundness.masks, soundness.observations
SOME_STEPS = (
    repeating.copies,
    *EVERY_STEP,
    repeating.again,
    soundness.fallbacks,
    knowledge.undrawn,
    knowledge.private,
    knowledge.views,
    knowledge.tracker,
)


def check_game(game: str, players: int | None = None, *, games: int = 3, seed: int = 0, **rules: Any) -> None:
    """Play a registered game at random, and raise `AssertionError` with the first fault and where it shows.

    Each game is played for up to 200 steps, unless `max_steps` is given. These must hold:

    - The deck keeps its cards, lives and pot keep their sum, payoffs sum to 0, and `recount` changes nothing.
    - The mover is in the game and has a legal action. A masked action is played as its legal fallback.
    - Every feature stays within the bounds that the layout declares.
    - The same seed and moves give the same game again, in a copy, and in a batch that reuses its record.
    - A view is plain JSON, and a position made from it gives back that view, its observation and its mask.
    - A seat's view, observations and drawing depend neither on the order of the undrawn cards nor on a card
      that was noted privately for another seat. A card that is in every view, and is never noted privately,
      counts as public.
    - If the game has a `tracker`, its events lead from each view to the next.

    :param players: by default 2, 3, 5 and the most that the game seats
    :param games: how many to play at each table
    :param rules: by default the standard ones, and then each other value of an option that lists its values
    """
    checked = find(game)
    games = whole_number("games", games, 1, 1_000_000)
    seed = checked_seed(seed)
    for spec in _tables(checked, players, rules):
        trial = SampleGames(spec, seed, games)
        for moment in trial.moments():
            with _blamed(spec, str(moment)):
                for check in SOME_STEPS if moment.looked_at_closely else EVERY_STEP:
                    check(moment)
        with _blamed(spec, f"seed {seed}"):
            repeating.batch(trial)
            knowledge.batch(trial)


@contextlib.contextmanager
def _blamed(spec: Spec, where: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as fault:
        raise AssertionError(f"{fault}\nThis shows at {spec}; {where}.") from fault.__cause__


def _tables(game: Game, players: int | None, rules: dict[str, Any]) -> list[Spec]:
    """The tables to check: each size with `rules`, and without any rules each listed value of an option."""
    default_sizes = {min(size, game.most_players) for size in (*SIZES, game.most_players)}
    sizes = sorted(default_sizes) if players is None else [players]
    options = {"max_steps": DEFAULT_MAX_STEPS} | rules
    tables = [Spec.of(game.id, size, options) for size in sizes]
    if not rules:
        small_size = sizes[1] if len(sizes) > 1 else sizes[0]
        for name, value in _other_values(game):
            with contextlib.suppress(InputError):  # it need not fit every table
                tables.append(Spec.of(game.id, small_size, options | {name: value}))
    return tables


def _other_values(game: Game) -> Iterator[tuple[str, object]]:
    """Each value but the default of each option that is a flag or lists its values."""
    for name, field in game.rules.model_fields.items():
        listed = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        for value in (False, True) if field.annotation is bool else listed:
            if value != field.default and name != "faces":
                yield name, value
