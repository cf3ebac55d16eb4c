"""The agents that have a name of their own. A plain name stands for its newest version."""

import functools
import pkgutil

from trevite.agents import baselines
from trevite.agents.base import Agent
from trevite.agents.stored.pretrained import pretrained_agent, versions
from trevite.common.errors import InputError, brief, suggest
from trevite.envs.engine.game import Game
from trevite.envs.registry import games
from trevite.envs.spec import Spec


def _solved(spec: Spec) -> Agent:
    from trevite.agents.exact.solutions import solved_agent

    return solved_agent(spec)


def _search(spec: Spec) -> Agent:
    """Its class is looked up by name, since that in turn opens agents by their names."""
    search: Agent = pkgutil.resolve_name("trevite.agents.search:Search")(build("expert-v0", spec))
    return search.for_table(spec)


def _makers(game: Game) -> dict[str, baselines.Maker]:
    shipped = {name: functools.partial(pretrained_agent, name) for name in versions(game)}
    makers = baselines.makers(game) | shipped | {"solved-v0": _solved}
    can_search = "expert-v0" in makers and game.has_decisions and not game.simultaneous
    return makers | ({"search-v0": _search} if can_search else {})


def names(game: Game | None = None) -> dict[str, str]:
    """The versioned name behind each name that `game` knows, or that any game knows."""
    asked = [game] if game else games()
    versioned = {name: name for known in asked for name in _makers(known)}
    oldest_first = sorted(versioned, key=lambda name: int(name.rpartition("-v")[2]))
    newest = {name.rpartition("-v")[0]: name for name in oldest_first}
    return newest | versioned


@functools.lru_cache(maxsize=64)
def build(name: str, spec: Spec) -> Agent:
    """The agent called `name` at a table. Callers share it, so copy it before changing it."""
    known = names(spec.game)
    if name not in known:
        raise InputError(f"{spec.game.title} has no agent {brief(name)}; {suggest(name, known)}")
    agent = _makers(spec.game)[known[name]](spec)
    agent.name = known[name]
    agent.built_in = True
    return agent
