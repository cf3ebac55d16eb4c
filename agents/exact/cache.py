"""Solutions on disk: one safetensors file for each table. A file that cannot be trusted is ignored."""

import contextlib
import hashlib
import os
from pathlib import Path

import numpy as np
import safetensors.numpy

from trevite.agents.exact.method import Outcome, Strategy
from trevite.common.errors import InputError
from trevite.common.files import read_bytes, write_atomically
from trevite.envs.spec import Spec

FORMAT = 1  # raise it with any change to a solver's results, or to the layout of a strategy
MOST_BYTES = 256 << 20
FACT = "fact."


def cache_folder() -> Path:
    if chosen := os.environ.get("TREVITE_CACHE"):
        return Path(chosen).expanduser()
    usual = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(usual or os.path.expanduser("~/.cache")) / "trevite"  # noqa: PTH111 (Path raises without a home)


def file_name(spec: Spec) -> str:
    options = "".join(f"-{name}={value}" for name, value in sorted(spec.rules.of_play().items()))
    return f"{spec.game.id}-players={spec.players}{options}.format{FORMAT}.safetensors"


def _checksum(spec: Spec, tensors: dict[str, Strategy]) -> Strategy:
    """Of the contents and of the table that they are for."""
    digest = hashlib.sha256(file_name(spec).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode() + tensor.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def read_solution(spec: Spec) -> Outcome | None:
    try:
        content = read_bytes(cache_folder() / "solutions" / file_name(spec), "solution", MOST_BYTES)
        tensors = safetensors.numpy.load(content)
    except (InputError, KeyError, safetensors.SafetensorError):  # KeyError: a type that NumPy lacks
        return None
    if not np.array_equal(tensors.pop("sha256", ()), _checksum(spec, tensors)):
        return None
    facts = {
        name.removeprefix(FACT): float(value[0]) for name, value in tensors.items() if name.startswith(FACT)
    }
    return Outcome(tensors["strategy"], tensors["win_by_position"], facts)


def write_solution(spec: Spec, outcome: Outcome) -> None:
    tensors = {FACT + name: np.array([value]) for name, value in outcome.facts.items()}
    tensors |= {"strategy": outcome.strategy, "win_by_position": outcome.win_by_position}
    content = safetensors.numpy.save({**tensors, "sha256": _checksum(spec, tensors)}, {"format": str(FORMAT)})
    with contextlib.suppress(InputError):  # without a writable folder, the next process solves again
        write_atomically(cache_folder() / "solutions" / file_name(spec), content)
