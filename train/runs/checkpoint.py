"""Checkpoints: all that a run needs to go on exactly, in one file without pickle."""

import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trevite.agents.stored.tensor_file import NewerFormat, Tensors, read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.train.networks.weights import weights_of
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.runs.folder import CHECKPOINTS, STEP_DIGITS, checkpoint_files

FORMAT = 2
MAX_BYTES = 8 << 30
FORMAT_1_NAMES = {
    "hall.game_index": "games",
    "buffer.chances": "buffer.probabilities",
    "hall.table.": "table.",
}


def _weights(model: SelfPlayPPO) -> dict[str, torch.Tensor]:
    """They share the model's memory."""
    parts = {"policy": model.policy.state_dict(), "magnet": weights_of(model.magnet)}
    parts |= {f"pool.{place}": weights_of(past) for place, past in enumerate(model.collector.opponents.pool)}
    return {f"{part}.{name}": values for part, named in parts.items() for name, values in named.items()}


def save_checkpoint(model: SelfPlayPPO, folder: Path, notes: Json) -> None:
    named = _weights(model)
    for name, parameter in model.policy.named_parameters():
        for key, value in model.policy.optimizer.state.get(parameter, {}).items():
            named[f"adam.{key}.{name}"] = torch.as_tensor(value)
    tensors = {name: values.cpu().numpy() for name, values in named.items()}
    play = model.collector.state()  # mostly zeros and repeats
    # Packed too are buffers such as an attention mask, whose infinities would pass for damage.
    play |= {name: values for name, values in tensors.items() if np.isinf(values).any()}
    tensors |= {
        name: np.frombuffer(zlib.compress(values.tobytes(), 3), np.uint8) for name, values in play.items()
    }
    header = {
        "steps": model.num_timesteps,
        "updates": model._n_updates,
        "pool": len(model.collector.opponents.pool),
        "policy_kwargs": model.own_options,
        "zlib": {name: [values.dtype.str, values.shape] for name, values in play.items()},
        "notes": notes,
    }
    path = folder / CHECKPOINTS / f"{model.num_timesteps:0{STEP_DIGITS}}.safetensors"
    write_tensors(path, "checkpoint", FORMAT, header, tensors)


def _unpacked(header: Json, tensors: Tensors) -> Tensors:
    for name, (kind, shape) in header.get("zlib", {}).items():
        content = zlib.decompressobj().decompress(tensors[name], MAX_BYTES)
        tensors[name] = np.frombuffer(content, kind).reshape(shape)
    for old, new in FORMAT_1_NAMES.items():
        tensors = {name.replace(old, new): values for name, values in tensors.items()}
    return tensors


def _restore(model: SelfPlayPPO, header: Json, tensors: Tensors) -> None:
    model.num_timesteps, model._n_updates = header["steps"], header.get("updates", 0)
    model.collector.opponents.pool = [model.snapshot() for _ in range(header["pool"])]
    for name, values in _weights(model).items():
        if tensors[name].shape != values.shape:
            raise ValueError(name)
        values.copy_(torch.tensor(tensors[name]))
    optimizer: dict[str, Any] = model.policy.optimizer.state_dict()
    places = {name: place for place, (name, _) in enumerate(model.policy.named_parameters())}
    for _, key, name in (each.split(".", 2) for each in tensors if each.startswith("adam.")):
        optimizer["state"].setdefault(places[name], {})[key] = torch.tensor(tensors[f"adam.{key}.{name}"])
    model.policy.optimizer.load_state_dict(optimizer)
    model.collector.seat(model.snapshot())
    model.collector.restore(tensors)


def load_checkpoint(model: SelfPlayPPO, folder: Path) -> Json:
    """Restore the newest whole checkpoint of the run in `folder`, if there is one, and return its notes."""
    paths = checkpoint_files(folder)
    for path in paths:
        try:
            header, tensors = read_tensors(path, "checkpoint", FORMAT, MAX_BYTES)
        except NewerFormat:
            raise
        except InputError as error:
            if path == paths[-1]:
                advice = "restore a checkpoint, or go on in a new run, with start_from"
                raise InputError(f"{error}, and the run has no whole checkpoint: {advice}") from None
            print(f"warning: {error}; going back to the checkpoint before it", file=sys.stderr)
            continue
        if (options := header.get("policy_kwargs", "{}")) != model.own_options:
            raise InputError(
                f"{folder} was started with policy_kwargs={options}: give the same to train, in Python"
            )
        try:
            _restore(model, header, _unpacked(header, tensors))
            return dict(header["notes"])
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, RuntimeError, zlib.error):
            raise InputError(f"{path} does not belong to a run with this config") from None
    return {}
