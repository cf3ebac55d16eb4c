"""Agents from the user's own Python: `py:module:name`."""

import importlib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from trevite.agents.base import Agent
from trevite.agents.kinds.player import player_agent
from trevite.common.errors import InputError, brief, suggest


def import_agent(target: str) -> Agent:
    """`target` names an agent, a class or function that makes one, or a `Player` class."""
    _, _, name = target.rpartition(":")
    agent = import_name(target)
    if players := player_agent(agent):
        return players
    if inspect.isabstract(agent):
        raise InputError(f"{name} must define {', '.join(sorted(agent.__abstractmethods__))}")
    if callable(agent) and not isinstance(agent, Agent):
        try:
            inspect.signature(agent).bind()
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must make an agent without arguments ({error})") from None
        agent = agent()
    if not isinstance(agent, Agent):
        raise InputError(
            f"py:{target} gives {brief(agent)}, which is not a trevite.agents.Agent or a Player class"
        )
    ways_to_decide = "probabilities", "answer", "for_table"
    if all(getattr(type(agent), method) is getattr(Agent, method) for method in ways_to_decide):
        raise InputError(f"{name} must define probabilities")
    return agent


def import_name(target: str) -> Any:
    """What `module:name` or `file.py:name` stands for."""
    where, _, name = target.rpartition(":")
    if not where or not name:
        raise InputError(f"write py:module:name, as in py:my_agent:MyAgent, not {brief('py:' + target)}")
    module = _import(where)
    if not hasattr(module, name):
        public = [member for member in vars(module) if not member.startswith("_")]
        raise InputError(f"{where} has no {brief(name)}" + (f"; {suggest(name, public)}" if public else ""))
    return getattr(module, name)


def _import(where: str) -> ModuleType:
    """Like `python -m`, look in the working folder too. A file's own folder comes before all others."""
    folder = Path.cwd()
    name = where
    file = None
    if where.endswith(".py"):
        file = Path(where).resolve()
        if not file.is_file():
            raise InputError(f"there is no file {where}")
        folder = file.parent
        name = file.stem
    if not all(name.split(".")):
        raise InputError(f"{brief(where)} is not the name of a module")
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {where}: {error}") from None
    finally:
        sys.path.remove(str(folder))
    if file is not None and Path(getattr(module, "__file__", None) or "").resolve() != file:
        raise InputError(f"another module is already called {name}: rename {where}")
    return module
