"""The agents that one process serves, loaded once from the names on its command line."""

import os
import re
from collections.abc import Sequence

from trevite import agents
from trevite.agents.base import Agent
from trevite.common.errors import InputError, brief
from trevite.common.types import Json

LABELLED = re.compile(r"(?P<label>[\w-]+)=(?P<agent>.+)")


def load_roster(
    names: Sequence[str],
    game: str | None,
    players: int | None,
    rules: Json | None,
    seed: int | None,
    extrapolate: bool = False,
) -> dict[str, Agent]:
    """By the name that requests use: `label` for `label=AGENT`, and otherwise the name as given."""
    roster: dict[str, Agent] = {}
    for name in names:
        labelled = None if _is_path(name) else LABELLED.fullmatch(name)
        label = labelled["label"] if labelled else name
        source = labelled["agent"] if labelled else name
        if label in roster:
            raise InputError(f"two agents are called {brief(label)}: name one as LABEL=AGENT")
        roster[label] = agents.load(
            source, game, players, rules, seed, allow_code=True, extrapolate=extrapolate
        )
    return roster


def _is_path(name: str) -> bool:
    """Sweeps name their folders `lr=0.01`. Such a folder, or a path through it, holds no label."""
    first_part = re.split(r"[/\\@]", name)[0]
    return os.path.lexists(name) or os.path.lexists(first_part)
