"""The shipped agents. `<game id>-<players>.safetensors` plays tables up to that size.

Version 0 lies in a game's folder of weights, and each later one in a folder within it: `v1`. A further
`-<word>` in a name tells apart networks for other rules. After version 1, a folder holds only what is new,
and the version before it plays the other tables.
"""

import copy
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trevite.agents import baselines
from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import UnfamiliarRules
from trevite.agents.protocol import Contents
from trevite.agents.stored.agent_file import read_agent
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.engine.game import Game
from trevite.envs.registry import part
from trevite.envs.spec import Spec

WEIGHTS = Path(__file__).parent / "weights"
PREFIX = "pretrained-v"


class Recalling(Network):
    """A network that reads more than a view. Given a view or a summary alone, `other` plays for it."""

    def __init__(self, own: Network, other: Network, spec: Spec) -> None:
        super().__init__(own.trained_for, own.layers, own.activation, own.name, variants=own.variants)
        self._version, self._other = own.name, other
        self._seated = spec.observed("summary", spec.players)

    def for_table(self, spec: Spec) -> Agent:  # type: ignore[override]
        same = spec.observed("summary", spec.players) == self._seated
        return self if same else pretrained_agent(self._version, spec)

    compiled = Network.compiled

    def for_views(self) -> Agent:
        return self._other

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        is_summary = self._seated.layout.slots_in(np.shape(observations)[-1]) >= 0
        return (self._other.probabilities if is_summary else super().probabilities)(observations, masks)

    def _check_size(self, players: int) -> None:
        self._other._check_size(players)

    @functools.cached_property
    def identity(self) -> str:
        return self._version

    def contents(self) -> Contents:
        """Its name, which stands for both networks."""
        return Contents(self._seated.observed(self.observes), {"holds": "name", "name": self._version}, {})


@functools.cache
def versions(game: Game) -> dict[str, list[tuple[int, Path]]]:
    """The files of each version, with their sizes, from the smallest table up."""
    found: dict[str, list[tuple[int, Path]]] = {f"{PREFIX}0": []}
    folder, pattern = part(game, "weights"), f"{game.id}-[0-9]*.safetensors"
    for path in (*folder.glob(pattern), *folder.glob(f"v[0-9]*/{pattern}")) if folder else ():
        name = f"pretrained-{'v0' if path.parent == folder else path.parent.name}"
        found.setdefault(name, []).append((int(path.stem.removeprefix(game.id).split("-")[1]), path))
    return {name: sorted(files, key=lambda file: (file[0], file[1].stem)) for name, files in found.items()}


@functools.lru_cache(maxsize=256)
def pretrained_agent(name: str, spec: Spec) -> Agent:
    """The first network of the version `name` that plays `spec`. Callers share it."""
    first = None
    refusals: list[InputError] = []
    for network in map(copy.copy, _networks(name, spec)):
        network.name = name
        try:
            seated = network.for_table(spec)
        except InputError as error:
            refusals.append(error)
            continue
        if isinstance(first, Network) and isinstance(seated, Network) and seated.observes == "summary":
            return Recalling(first, seated, spec)
        if seated.observes == "summary":
            return seated
        first = first or seated
    if first is None:
        raise InputError(_refusal(spec, refusals))
    return first


def _refusal(spec: Spec, refusals: list[InputError]) -> str:
    """Why no network plays `spec`, in the words of the one that comes nearest, and which agent does."""
    about_rules = [error for error in refusals if isinstance(error, UnfamiliarRules)]
    if about_rules:
        problem = str(min(about_rules, key=lambda error: error.count))
    elif refusals:
        problem = str(refusals[-1])
    else:
        problem = f"there is no pretrained agent for {spec.game.title}"
        problem += "" if spec.game.has_decisions else ", which has no decisions"
    has_expert = any(name.startswith("expert-") for name in baselines.makers(spec.game))
    return f"{problem}: use {'expert' if has_expert else 'random'}"


def _networks(name: str, spec: Spec) -> Iterator[Agent]:
    """The newest first, and within a version those that were trained for the fewest other tables."""
    newest = int(name.removeprefix(PREFIX))
    for number in range(newest, 0, -1) or [0]:
        files = versions(spec.game).get(f"{PREFIX}{number}", [])
        large_enough = [file for file in files if file[0] >= spec.players] or files[-1:]
        networks = [_read(path) for _, path in large_enough]
        yield from sorted(networks, key=lambda each: len(getattr(each, "variants", ())))


_read = functools.cache(read_agent)
