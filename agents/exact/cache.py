"""Solutions on disk: one safetensors file for each table. A file that cannot be trusted is ignored."""

import contextlib
import os
from pathlib import Path

import platformdirs

from trevite.agents.exact.method import Outcome
from trevite.agents.stored.tensor_file import read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.envs.spec import Spec

FORMAT = 2  # raise it with any change to a solver's results, or to the layout of a strategy
MOST_BYTES = 256 << 20


def cache_folder() -> Path:
    chosen = os.environ.get("TREVITE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("trevite", appauthor=False)


def file_name(spec: Spec) -> str:
    options = "".join(f"-{name}={value}" for name, value in sorted(spec.rules.of_play().items()))
    return f"{spec.game.id}-players={spec.players}{options}.format{FORMAT}.safetensors"


def read_solution(spec: Spec) -> Outcome | None:
    path = cache_folder() / "solutions" / file_name(spec)
    try:
        header, tensors = read_tensors(path, "solution", FORMAT, MOST_BYTES)
    except InputError:
        return None
    if header.get("table") != path.name:
        return None
    strategy, wins = tensors.pop("strategy"), tensors.pop("win_by_position")
    return Outcome(strategy, wins, {name: float(value) for name, value in tensors.items()})


def write_solution(spec: Spec, outcome: Outcome) -> None:
    path = cache_folder() / "solutions" / file_name(spec)
    tensors = {**outcome.facts, "strategy": outcome.strategy, "win_by_position": outcome.win_by_position}
    with contextlib.suppress(InputError):  # without a writable folder, the next process solves again
        write_tensors(path, "solution", FORMAT, {"table": path.name}, tensors)
