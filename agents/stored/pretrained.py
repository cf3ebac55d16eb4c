"""The shipped agents. `<game id>-<players>.safetensors` plays tables up to that size.

Version 0 lies in a game's folder of weights, and each later one in a folder within it: `v1`. A further
`-<word>` in a name tells apart networks for other rules. After version 1, a folder holds only what is new,
and the version before it plays the other tables.
"""

import copy
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trevite.agents import baselines
from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import UnfamiliarRules
from trevite.agents.protocol import Contents, TableTooLarge
from trevite.agents.stored.agent_file import read_agent
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.engine.game import Game
from trevite.envs.registry import part
from trevite.envs.spec import Spec

WEIGHTS = Path(__file__).parent / "weights"
PREFIX = "pretrained-v"


class WeightsFile(NamedTuple):
    max_players: int
    path: Path


class Recalling(Network):
    """A network that reads more than a view. Given a view or a summary alone, `for_summaries` plays."""

    def __init__(self, network: Network, for_summaries: Network, spec: Spec) -> None:
        super().__init__(
            network.trained_for, network.layers, network.activation, network.name, variants=network.variants
        )
        self._version = network.name
        self._for_summaries = for_summaries
        self._table = spec.observed("summary", spec.players)

    compiled = Network.compiled

    def for_table(self, spec: Spec) -> Agent:  # type: ignore[override]
        """Another table may call for other networks of the same version."""
        is_same = spec.observed("summary", spec.players) == self._table
        return self if is_same else pretrained_agent(self._version, spec)

    def for_views(self) -> Agent:
        return self._for_summaries

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        is_summary = self._table.layout.slots_in(np.shape(observations)[-1]) >= 0
        if is_summary:
            return self._for_summaries.probabilities(observations, masks)
        return super().probabilities(observations, masks)

    def _check_size(self, players: int) -> None:
        self._for_summaries._check_size(players)

    @functools.cached_property
    def identity(self) -> str:
        return self._version

    def contents(self) -> Contents:
        """Its name, which stands for both networks."""
        return Contents(self._table.observed(self.observes), {"holds": "name", "name": self._version}, {})


@functools.cache
def versions(game: Game) -> dict[str, list[WeightsFile]]:
    """The files of each version, from the smallest table up."""
    files: dict[str, list[WeightsFile]] = {f"{PREFIX}0": []}
    folder = part(game, "weights")
    if folder is None:
        return files
    pattern = f"{game.id}-[0-9]*.safetensors"
    for path in (*folder.glob(pattern), *folder.glob(f"v[0-9]*/{pattern}")):
        version = "v0" if path.parent == folder else path.parent.name
        max_players = int(path.stem.removeprefix(game.id).split("-")[1])
        files.setdefault(f"pretrained-{version}", []).append(WeightsFile(max_players, path))
    for of_version in files.values():
        of_version.sort(key=lambda file: (file.max_players, file.path.stem))
    return files


@functools.lru_cache(maxsize=256)
def pretrained_agent(name: str, spec: Spec) -> Agent:
    """The first network of the version `name` that plays `spec`. Callers share it.

    If that one reads more than a summary, it is paired with the first that does not.
    """
    first = None
    refusals: list[InputError] = []
    for network in map(copy.copy, _networks(name, spec)):
        network.name = name
        try:
            seated = network.for_table(spec)
        except InputError as error:
            refusals.append(error)
            continue
        if seated.observes != "summary":
            first = first or seated
        elif isinstance(first, Network) and isinstance(seated, Network):
            return Recalling(first, seated, spec)
        else:
            return seated
    if first is None:
        raise _refusal(spec, refusals)
    return first


def _refusal(spec: Spec, refusals: list[InputError]) -> InputError:
    """Why no network plays `spec`, in the words of the one that comes nearest, and which agent does."""
    about_rules = [error for error in refusals if isinstance(error, UnfamiliarRules)]
    if about_rules:
        problem = str(min(about_rules, key=lambda error: error.count))
    elif refusals and isinstance(refusals[-1], TableTooLarge):
        return refusals[-1]
    elif refusals:
        problem = str(refusals[-1])
    else:
        problem = f"there is no pretrained agent for {spec.game.title}"
        problem += "" if spec.game.has_decisions else ", which has no decisions"
    has_expert = any(name.startswith("expert-") for name in baselines.makers(spec.game))
    return InputError(f"{problem}: use {'expert' if has_expert else 'random'}")


def _networks(name: str, spec: Spec) -> Iterator[Agent]:
    """The newest first, and within a version those that were trained for the fewest other tables."""
    newest = int(name.removeprefix(PREFIX))
    for number in range(newest, 0, -1) or [0]:
        files = versions(spec.game).get(f"{PREFIX}{number}", [])
        # If none is large enough, the largest gives the refusal.
        candidates = [file for file in files if file.max_players >= spec.players] or files[-1:]
        networks = [_read(file.path) for file in candidates]
        yield from sorted(networks, key=lambda network: len(getattr(network, "variants", ())))


_read = functools.cache(read_agent)
