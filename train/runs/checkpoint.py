"""Checkpoints: all that a run needs to go on exactly, in one file without pickle."""

import sys
from pathlib import Path
from typing import Any

import torch

from trevite.agents.stored.agent_file import layer_tensors, tensor_layers
from trevite.agents.stored.tensor_file import NewerFormat, Tensors, read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.runs.folder import CHECKPOINTS, STEP_DIGITS, checkpoint_files

FORMAT = 1
MOST_BYTES = 8 << 30
ADAM = ("step", "exp_avg", "exp_avg_sq")


def _arrays(model: SelfPlayPPO) -> Tensors:
    """The parts of the state that are NumPy arrays, sharing memory with the model."""
    parts = {"hall": model.collector.hall.state(), "buffer": model.collector.buffer.state()}
    named = {f"{part}.{name}": values for part, state in parts.items() for name, values in state.items()}
    return named | layer_tensors(model.magnet.layers, "magnet.")


def save_checkpoint(model: SelfPlayPPO, folder: Path, notes: Json) -> None:
    tensors, pool = _arrays(model), model.collector.opponents.pool
    for name, parameter in model.policy.named_parameters():
        tensors[f"policy.{name}"] = parameter.detach().cpu().numpy()
        for key, value in model.policy.optimizer.state.get(parameter, {}).items():
            tensors[f"adam.{key}.{name}"] = value.cpu().numpy()
    for place, past in enumerate(pool):
        tensors |= layer_tensors(past.layers, f"pool.{place}.")
    header = {"steps": model.num_timesteps, "pool": len(pool), "notes": notes}
    write_tensors(
        folder / CHECKPOINTS / f"{model.num_timesteps:0{STEP_DIGITS}}.safetensors",
        "checkpoint",
        FORMAT,
        header,
        tensors,
    )


def _restore(model: SelfPlayPPO, header: Json, tensors: Tensors) -> None:
    model.num_timesteps = header["steps"]
    model.collector.buffer.size = len(tensors["buffer.actions"])
    for name, values in _arrays(model).items():
        values[...] = tensors[name]
    names = [name for name, _ in model.policy.named_parameters()]
    model.policy.load_state_dict({name: torch.tensor(tensors[f"policy.{name}"]) for name in names})
    adam: dict[str, Any] = model.policy.optimizer.state_dict()
    adam["state"] = {
        place: {key: torch.tensor(tensors[f"adam.{key}.{name}"]) for key in ADAM}
        for place, name in enumerate(names)
        if f"adam.step.{name}" in tensors
    }
    model.policy.optimizer.load_state_dict(adam)
    pool = [model.network(tensor_layers(tensors, f"pool.{place}.")) for place in range(header["pool"])]
    model.collector.opponents.pool = pool


def load_checkpoint(model: SelfPlayPPO, folder: Path) -> Json:
    """Restore the newest whole checkpoint of the run in `folder`, if there is one, and return its notes."""
    paths = checkpoint_files(folder)
    for path in paths:
        try:
            header, tensors = read_tensors(path, "checkpoint", FORMAT, MOST_BYTES)
        except NewerFormat:
            raise
        except InputError as error:
            if path == paths[-1]:
                advice = "restore a checkpoint, or go on in a new run, with start_from"
                raise InputError(f"{error}, and the run has no whole checkpoint: {advice}") from None
            print(f"warning: {error}; going back to the checkpoint before it", file=sys.stderr)
            continue
        try:
            _restore(model, header, tensors)
            return dict(header["notes"])
        except (KeyError, ValueError, TypeError, RuntimeError):
            raise InputError(f"{path} does not belong to a run with this config") from None
    return {}
