"""Safetensors files with a JSON header and a checksum: the container of agents and checkpoints."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from trevite.common.errors import InputError
from trevite.common.files import read_bytes, write_atomically
from trevite.common.types import Json

Tensors = dict[str, NDArray[Any]]
KEY = "trevite"  # of the header, in the file's metadata


class NewerFormat(InputError):
    """The file may be whole, but a later release wrote it."""


def checksum(tensors: Tensors) -> str:
    """The SHA-256 of the tensors' names and bytes."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, kind: str, version: int, header: Json, tensors: Tensors) -> None:
    """Write a file of this `kind`, in the format `version`, atomically."""
    tensors = {name: np.array(values, order="C") for name, values in tensors.items()}
    header = {"kind": kind, "format": version, "sha256": checksum(tensors), **header}
    write_atomically(path, safetensors.numpy.save(tensors, {KEY: json.dumps(header)}))


def read_tensors(path: Path, kind: str, version: int, limit: int) -> tuple[Json, Tensors]:
    """The header and tensors of a whole, finite file of this `kind`, in a format up to `version`."""
    content = read_bytes(path, f"{kind} file", limit)
    try:
        tensors = safetensors.numpy.load(content)
        # The library reads the metadata only from a path. It is JSON, after its length in 8 bytes.
        length = int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8 : 8 + length]).get("__metadata__") or {}
        header = json.loads(metadata.get(KEY, "null"))
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is truncated or damaged, or is no safetensors file") from None
    if not isinstance(header, dict) or header.pop("kind", None) != kind:
        raise InputError(f"{path} is a safetensors file, but no trevite {kind}")
    stored = header.pop("format", None)
    if stored not in range(1, version + 1):
        raise NewerFormat(f"{path} has format {stored}, and this trevite reads up to {version}: upgrade it")
    for name, values in tensors.items():
        if not np.isfinite(values).all():
            raise InputError(f"{path} has NaN or infinite weights in {name}")
    if header.pop("sha256", None) != checksum(tensors):
        raise InputError(f"{path} is damaged: its checksum does not match")
    return header, tensors
