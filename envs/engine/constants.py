"""Noticing that a number or an array which a game's rules read has changed, as it may in a notebook.

Compiled code keeps the values that it was made with. A variant has copies of them, so it goes on under its
old rules, and says so. Any other game would run old code beside new, so it is refused.
"""

import functools
import warnings
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType

from trevite.common.compute.cache import RuleConstant, constants_of, names_in
from trevite.common.errors import InputError
from trevite.envs.engine.bytecode import globals_read
from trevite.envs.engine.game import Game

Snapshot = dict[RuleConstant, object]  # the checksum of each

_copied_by_variants: dict[Game, Snapshot] = {}


def note_copied(variant: Game, sources: Iterable[Callable[..., object]]) -> None:
    """Remember the constants of the functions that `variant` has just been copied from."""
    _copied_by_variants[variant] = _snapshot(sources)


def check_constants(game: Game) -> None:
    """Warn or refuse if a constant has changed. It takes a microsecond or so for each."""
    if game in _copied_by_variants:
        if name := _first_changed(_copied_by_variants[game]):
            kept = f"{name} has changed, and {game.id} keeps the value that it was made with"
            warnings.warn(f"{kept}: call `variant` again to play by the new one", stacklevel=4)
    elif name := _first_changed(_at_first_use(game)):
        raise InputError(
            f"{name} has changed since {game.id} was first used, and its compiled rules keep the old value: "
            "run the code that defines and registers the game again"
        )


@functools.cache
def _at_first_use(game: Game) -> Snapshot:
    return _snapshot(game.rules_of_play)


def _snapshot(functions: Iterable[Callable[..., object]]) -> Snapshot:
    """Of the user's own constants. Those of trevite never change."""
    users = (constant for constant in constants_of(*functions) if not _is_ours(constant.holder))
    return {constant: constant.checksum() for constant in users if _is_read(constant)}


def _is_ours(holder: object) -> bool:
    module = holder.__name__ if isinstance(holder, ModuleType) else holder.__module__
    return str(module).partition(".")[0] == "trevite"


def _is_read(constant: RuleConstant) -> bool:
    """A script may loop over a global `players`, which is nothing to a rule that reads `table.players`."""
    if not isinstance(constant.holder, FunctionType):
        return True
    code = constant.holder.__code__
    return constant.name not in names_in(code) or constant.name in globals_read(code)


def _first_changed(snapshot: Snapshot) -> str | None:
    for constant, checksum in snapshot.items():
        if constant.checksum() != checksum:
            return constant.name
    return None
