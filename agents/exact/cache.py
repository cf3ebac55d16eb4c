"""What has been worked out about a table, on disk. A file that cannot be trusted is ignored."""

import contextlib
import os
from pathlib import Path

import platformdirs

from trevite.agents.stored.tensor_file import Tensors, read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec

FORMAT = 2  # raise it with any change to a method's results that the rules' hash does not show
MAX_BYTES = 1 << 30


def cache_folder() -> Path:
    chosen = os.environ.get("TREVITE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("trevite", appauthor=False)


def path_of(kind: str, spec: Spec, rules_hash: str | None) -> Path:
    """A solver written for one version of a game needs no hash."""
    told = rules_hash or "-".join(f"{name}={value}" for name, value in sorted(spec.rules.of_play().items()))
    return (
        cache_folder()
        / f"{kind}s"
        / f"{spec.game.id}-players={spec.players}-{told}.format{FORMAT}.safetensors"
    )


def read(kind: str, spec: Spec, rules_hash: str | None) -> tuple[Json, Tensors] | None:
    path = path_of(kind, spec, rules_hash)
    try:
        header, tensors = read_tensors(path, kind, FORMAT, MAX_BYTES)
    except InputError:
        return None
    return (header, tensors) if header.pop("table", None) == path.name else None


def write(kind: str, spec: Spec, rules_hash: str | None, header: Json, tensors: Tensors) -> None:
    path = path_of(kind, spec, rules_hash)
    with contextlib.suppress(InputError):  # without a writable folder, the next process works it out again
        write_tensors(path, kind, FORMAT, {"table": path.name, **header}, tensors)
