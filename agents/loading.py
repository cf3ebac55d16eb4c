"""From a name to an agent at a table."""

import copy
import functools
import os
from collections.abc import Mapping, Sequence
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
from trevite.agents.stored.agent_file import read_agent
from trevite.agents.wrappers.levels import split_level
from trevite.common.errors import FieldError, InputError, brief, suggest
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
) -> Agent:
    """The agent called `agent`, ready for a table.

    :param agent: `random`, `casual`, `expert`, `pretrained`, `solved`, a run folder, a `.safetensors` file,
        `py:module:name`, `sb3:model.zip`, `chat:MODEL`, an `.onnx` file, an `Agent` or a `Player` class.
        A name may end in a level from 1 to 5, as in `expert@3`.
    :param game: a run folder or file supplies its own, with `players` and `rules`, as defaults.
        A built-in name without a game answers `move` for every game.
    :param seed: of the moves that `act` and `move` sample
    :param allow_code: permit `py:` and `sb3:`, which run code from the file that they name, and `chat:`
    """
    rng = np.random.default_rng(checked_seed(seed))
    found = open_agent(agent, allow_code)
    if game is None and found.spec is None and players is None and not rules:
        loaded = found
    else:
        spec = choose_table([found], game, players, rules)
        loaded = found.for_table(spec)
        if loaded is not found or found.spec != spec:
            loaded = copy.copy(loaded)  # others hold the original, with its own table and generator
        loaded.spec = spec.observed(loaded.observes)
    if seed is not None or not isinstance(agent, Agent):
        loaded.rng = rng
    return loaded


def resolve(agent: Named, spec: Spec, allow_code: bool = False) -> Agent:
    """The agent to ask for `probabilities` at the table `spec`. It may be shared: do not change it."""
    return open_agent(agent, allow_code).for_table(spec)


def open_agent(agent: Named, allow_code: bool = False) -> Agent:
    """The agent as it is stored, before a table is chosen."""
    if isinstance(agent, Agent):
        return agent
    if players := player_agent(agent):
        return players
    if isinstance(agent, type) and issubclass(agent, Agent):
        raise InputError(f"give an agent, not its class: {agent.__name__}()")
    if not isinstance(agent, str | os.PathLike):
        raise InputError(
            f"an agent is a name, a path, a trevite.agents.Agent or a Player class, not {brief(agent)}"
        )
    if isinstance(agent, str):
        name, known = agent.strip().lower(), built_in.names()
        if name in known:
            return AnyTable(known[name], functools.partial(built_in.build, name))
        own, level = split_level(agent)
        if level is not None:
            return open_agent(own, allow_code).at_level(level)
        if agent.startswith(RUNS_CODE):
            return _run_code(agent, allow_code)
        if not _is_path(agent):
            plain = [each for each in known if "-v" in name or each != known[each]]
            raise InputError(f"no agent, run folder or file is called {brief(agent)}; {suggest(name, plain)}")
    path = os.fspath(agent)
    return read_onnx(Path(path), path) if path.lower().endswith(".onnx") else read_agent(path, _built_in)


def _built_in(name: str, spec: Spec) -> Agent:
    return load(built_in.build(name, spec), spec.game.id, spec.players, spec.options, seed=0)


def open_line_up(named: Any, allow_code: bool = False) -> list[Agent]:
    """The agents of a list, or of names with commas between them. Any one agent is a line-up of one."""
    names = split_line_up(named) if isinstance(named, str) else named
    names = names if isinstance(names, list | tuple) else [names]
    if not names:
        raise InputError("a line-up needs at least one agent")
    opened = {_same(name): open_agent(name, allow_code) for name in names}
    return [opened[_same(name)] for name in names]


def opponents_at(named: Any, spec: Spec, allow_code: bool = False) -> list[Agent]:
    """One agent for all the seats but one, or an agent for each of them."""
    opened = open_line_up(named, allow_code)
    if len(opened) not in (1, spec.players - 1):
        raise InputError(
            f"a line-up needs an agent for each of the {spec.players - 1} other seats, not {len(opened)}"
        )
    seated = {_same(agent): agent.for_table(spec) for agent in opened}
    return [seated[_same(agent)] for agent in opened]


def _same(agent: object) -> object:
    """An agent that is named twice in a line-up is one agent, with one draw if it draws `together`."""
    return agent if isinstance(agent, str) else id(agent)


def split_line_up(name: str, folder: Path = Path()) -> list[str]:
    """A file or folder may have a comma in its own name. Paths may be relative to `folder`."""

    def is_there(part: str) -> bool:
        path = part[3:].rpartition(":")[0] if part.startswith("py:") else part.removeprefix("sb3:")
        return os.path.lexists(folder / path) or os.path.lexists(path)

    def is_named(part: str) -> bool:
        known = split_level(part)[0].lower() in built_in.names() or part.startswith(RUNS_CODE)
        return known or Path(part).is_absolute() or is_there(part)

    parts = [part.strip() for part in name.split(",")]
    # A stored config's paths are all absolute, and may have gone since.
    is_one = len(parts) == 1 or is_there(name) or (Path(name).is_absolute() and not all(map(is_named, parts)))
    return [name] if is_one else parts


def choose_table(
    agents: list[Agent], game: str | None, players: int | None, rules: Mapping[str, Any] | None
) -> Spec:
    """The table asked for. What is left open comes from the first of `agents` made for that game."""
    own = [agent.spec for agent in agents if agent.spec is not None]
    if game is None and not own:
        raise FieldError("game", f"is required here; choose from {', '.join(each.name for each in games())}")
    chosen = own[0].game if game is None else find(game, own[0].game if own else None)
    usual = next((spec for spec in own if spec.game is chosen), None)
    if usual is None:
        return Spec.of(chosen.id, DEFAULT_PLAYERS if players is None else players, rules)
    if rules is None or isinstance(rules, Mapping):  # `Spec.of` refuses anything else
        rules = {**usual.changed_rules, **(rules or {})}
    return Spec.of(chosen.id, usual.players if players is None else players, rules)


def _is_path(name: str) -> bool:
    return bool(name) and (any(mark in name for mark in "./\\") or os.path.lexists(name))


def _run_code(name: str, allow_code: bool) -> Agent:
    kind, _, target = name.partition(":")
    if not allow_code:
        does = "call a server with your key" if kind == "chat" else "run code"
        raise InputError(
            f"{kind}: agents {does}, which needs --allow-code, or allow_code=True in Python: " + brief(name)
        )
    if kind == "chat":
        return open_chat(target)
    if kind == "py":
        return import_agent(target)
    from trevite.agents.kinds.sb3_model import read_model

    return read_model(Path(target))
