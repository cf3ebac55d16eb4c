"""From a name to an agent at a table."""

import contextlib
import copy
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.imported import import_agent
from trevite.agents.kinds.any_table import AnyTable
from trevite.agents.kinds.chat import open_chat
from trevite.agents.kinds.onnx_model import read_onnx
from trevite.agents.kinds.player import Player, player_agent
from trevite.agents.protocol import TableTooLarge
from trevite.agents.stored.agent_file import read_agent
from trevite.agents.wrappers.levels import split_level
from trevite.common.errors import FieldError, InputError, brief, suggest, true_or_false
from trevite.envs.engine.chance import checked_seed
from trevite.envs.registry import find, games
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

Named = str | os.PathLike[str] | Agent | type[Player]
NamedLineUp = Named | Sequence[Named]  # one agent for all the other seats, or one for each

RUNS_CODE = ("py:", "sb3:", "chat:")  # or spends the user's key: no document may name these by itself


def load(
    agent: Named,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int | None = None,
    *,
    allow_code: bool = False,
    extrapolate: bool = False,
) -> Agent:
    """The agent called `agent`, ready for a table.

    :param agent: `random`, `casual`, `expert`, `pretrained`, `solved`, a run folder, a `.safetensors` file,
        `py:module:name`, `sb3:model.zip`, `chat:MODEL`, an `.onnx` file, an `Agent` or a `Player` class.
        A name may end in a level from 1 to 5, as in `expert@3`.
    :param game: a run folder or file supplies its own, with `players` and `rules`, as defaults.
        A built-in name without a game answers `move` for every game.
    :param players: the size of the table
    :param rules: the game's options, such as `{"lives": 1}`
    :param seed: of the moves that `act` and `move` sample
    :param allow_code: permit `py:` and `sb3:`, which run code from the file that they name, and `chat:`
    :param extrapolate: let a network play larger tables than it was trained at. It reads as many slots as
        it did in training, and at such a table its name says that it is extrapolated.
    """
    rng = np.random.default_rng(checked_seed(seed))
    opened = open_agent(agent, allow_code, extrapolate)
    waits_for_a_table = game is None and opened.spec is None and players is None and not rules
    if waits_for_a_table:
        loaded = opened
    else:
        spec = choose_table([opened], game, players, rules)
        loaded = opened.for_table(spec)
        if loaded is not opened or opened.spec != spec:
            loaded = copy.copy(loaded)  # others hold the original, with its own table and generator
        loaded.spec = spec.observed(loaded.observes)
    if seed is not None or not isinstance(agent, Agent):
        loaded.rng = rng
    return loaded


def resolve(agent: Named, spec: Spec, allow_code: bool = False, extrapolate: bool = False) -> Agent:
    """The agent to ask for `probabilities` at the table `spec`. It may be shared: do not change it."""
    return open_agent(agent, allow_code, extrapolate).for_table(spec)


def open_agent(agent: Named, allow_code: bool = False, extrapolate: bool = False) -> Agent:
    """The agent as it is stored, before a table is chosen."""
    opened = _open(agent, allow_code)
    return opened.extrapolating() if true_or_false("extrapolate", extrapolate) else opened


def open_line_up(named: NamedLineUp, allow_code: bool = False, extrapolate: bool = False) -> list[Agent]:
    """The agents of a list, or of names with commas between them. Any one agent is a line-up of one."""
    names: Any = split_line_up(named) if isinstance(named, str) else named
    if not isinstance(names, list | tuple):
        names = [names]
    if not names:
        raise InputError("a line-up needs at least one agent")
    opened = {_key(name): open_agent(name, allow_code, extrapolate) for name in names}
    return [opened[_key(name)] for name in names]


def opponents_at(
    named: NamedLineUp, spec: Spec, allow_code: bool = False, extrapolate: bool = False
) -> list[Agent]:
    """One agent for all the seats but one, or an agent for each of them."""
    opened = open_line_up(named, allow_code, extrapolate)
    if len(opened) not in (1, spec.players - 1):
        raise InputError(
            f"a line-up needs an agent for each of the {spec.players - 1} other seats, not {len(opened)}"
        )
    seated = {_key(agent): agent.for_table(spec) for agent in opened}
    return [seated[_key(agent)] for agent in opened]


@contextlib.contextmanager
def never_extrapolating() -> Iterator[None]:
    """For agents that a config names. A config has no way to extrapolate, so a refusal must not advise it."""
    try:
        yield
    except TableTooLarge as error:
        raise InputError(error.problem) from None


def split_line_up(text: str, folder: Path = Path()) -> list[str]:
    """The names in `text`. A file or folder may have a comma in its own name, and be relative to `folder`."""

    def exists(name: str) -> bool:
        path = name[3:].rpartition(":")[0] if name.startswith("py:") else name.removeprefix("sb3:")
        return os.path.lexists(folder / path) or os.path.lexists(path)

    def names_an_agent(name: str) -> bool:
        is_built_in = split_level(name)[0].lower() in built_in.names()
        return is_built_in or name.startswith(RUNS_CODE) or Path(name).is_absolute() or exists(name)

    names = _split_at_commas(text)
    if len(names) == 1 or exists(text):
        return [text]
    # A stored config's paths are all absolute, and may have gone since.
    is_a_lost_path = Path(text).is_absolute() and not all(map(names_an_agent, names))
    return [text] if is_a_lost_path else names


def choose_table(
    agents: list[Agent], game: str | None, players: int | None, rules: Mapping[str, Any] | None
) -> Spec:
    """The table asked for. What is left open comes from the first of `agents` made for that game."""
    specs = [agent.spec for agent in agents if agent.spec is not None]
    first_game = specs[0].game if specs else None
    chosen = first_game if game is None else find(game, first_game)
    if chosen is None:
        raise FieldError(
            "game", f"is required here; choose from {', '.join(known.name for known in games())}"
        )
    default = next((spec for spec in specs if spec.game is chosen), None)
    if default is None:
        return Spec.of(chosen.id, DEFAULT_PLAYERS if players is None else players, rules)
    if rules is None or isinstance(rules, Mapping):  # `Spec.of` refuses anything else
        rules = {**default.changed_rules, **(rules or {})}
    return Spec.of(chosen.id, default.players if players is None else players, rules)


def _open(agent: Named, allow_code: bool) -> Agent:
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, str):
        return _open_name(agent, allow_code)
    if isinstance(agent, os.PathLike):
        return _open_path(os.fspath(agent))
    if players := player_agent(agent):
        return players
    if isinstance(agent, type) and issubclass(agent, Agent):
        raise InputError(f"give an agent, not its class: {agent.__name__}()")
    raise InputError(
        f"an agent is a name, a path, a trevite.agents.Agent or a Player class, not {brief(agent)}"
    )


def _open_name(text: str, allow_code: bool) -> Agent:
    name = text.strip().lower()
    versions = built_in.names()
    if name in versions:
        return AnyTable(versions[name], functools.partial(built_in.build, name))
    without_level, level = split_level(text)
    if level is not None:
        return _open_name(without_level, allow_code).at_level(level)
    if text.startswith(RUNS_CODE):
        return _run_code(text, allow_code)
    if text and (any(mark in text for mark in "./\\") or os.path.lexists(text)):
        return _open_path(text)
    suggested = [known for known in versions if "-v" in name or known != versions[known]]
    raise InputError(f"no agent, run folder or file is called {brief(text)}; {suggest(name, suggested)}")


def _open_path(path: str) -> Agent:
    if path.lower().endswith(".onnx"):
        return read_onnx(Path(path), path)
    return read_agent(path, _load_built_in)


def _load_built_in(name: str, spec: Spec) -> Agent:
    return load(built_in.build(name, spec), spec.game.id, spec.players, spec.options, seed=0)


def _run_code(name: str, allow_code: bool) -> Agent:
    kind, _, target = name.partition(":")
    if not allow_code:
        effect = "call a server with your key" if kind == "chat" else "run code"
        raise InputError(
            f"{kind}: agents {effect}, which needs --allow-code, or allow_code=True in Python: {brief(name)}"
        )
    if kind == "chat":
        return open_chat(target)
    if kind == "py":
        return import_agent(target)
    from trevite.agents.kinds.sb3_model import read_model

    return read_model(Path(target))


def _key(agent: object) -> object:
    """An agent that is named twice in a line-up is one agent, with one draw if it draws `together`."""
    return agent if isinstance(agent, str) else id(agent)


def _split_at_commas(text: str) -> list[str]:
    """Except those within brackets or braces, since the options of a `chat:` agent may hold JSON."""
    names = [""]
    depth = 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|.', text, re.DOTALL):  # a JSON string, or one character
        if token == "," and not depth:
            names.append("")
            continue
        if names[-1].lstrip().startswith("chat:"):
            depth = max(0, depth + (token in ("[", "{")) - (token in ("]", "}")))
        names[-1] += token
    return [name.strip() for name in names]
