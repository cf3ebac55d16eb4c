"""Checkpoints: all that a run needs to go on exactly, in one file without pickle.

It holds the networks, the optimiser, the games in progress, the decisions that await their outcome, and the
pool. Since format 2, some arrays are compressed, and the header's `zlib` gives their types and shapes. The
attributes of a user's algorithm are a JSON tree in `algorithm.tree`, with their arrays in `algorithm.data`.
"""

import zlib
from pathlib import Path
from typing import cast

import numpy as np
import torch

from trevite.agents.kinds.trained import Trained
from trevite.agents.stored.tensor_file import NewerFormat, Tensors, read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.common.progress import say
from trevite.common.types import Json
from trevite.train.learner import Learner
from trevite.train.networks.weights import weights_of
from trevite.train.runs.folder import checkpoint_files, checkpoint_path

FORMAT = 2
MAX_BYTES = 8 << 30
COMPRESSION_LEVEL = 1
FORMAT_1_NAMES = {
    "hall.game_index": "games",
    "buffer.chances": "buffer.probabilities",
    "hall.table.": "table.",
}


def save_checkpoint(learner: Learner, folder: Path, notes: Json) -> None:
    """Write the algorithm's state, the pool, the tables in mid-game, and the recorder's `notes`."""
    header, arrays = learner.algorithm.checkpoint_state(learner.collector)
    arrays |= {name: weights.cpu().numpy() for name, weights in _pool_weights(learner).items()}
    # The tables and a replay buffer's bytes are mostly zeros and repeats. A buffer such as an attention
    # mask is compressed because its infinities would otherwise pass for damage.
    compressed = learner.collector.state() | {
        name: values for name, values in arrays.items() if values.dtype == np.uint8 or np.isinf(values).any()
    }
    for name, values in compressed.items():
        arrays[name] = np.frombuffer(zlib.compress(values.tobytes(), COMPRESSION_LEVEL), np.uint8)
    header |= {
        "steps": learner.steps,
        "pool": len(learner.collector.opponents.pool),
        "zlib": {name: [values.dtype.str, values.shape] for name, values in compressed.items()},
        "notes": header.get("notes", {}) | notes,
    }
    if (size := sum(values.nbytes for values in compressed.values())) > MAX_BYTES:
        raise InputError(f"a checkpoint of {size:,} bytes passes the limit of 8 GB: keep a smaller state")
    write_tensors(checkpoint_path(folder, learner.steps), "checkpoint", FORMAT, header, arrays)


def load_checkpoint(learner: Learner, folder: Path) -> Json:
    """Restore the newest whole checkpoint of the run in `folder`, if there is one, and return its notes."""
    paths = checkpoint_files(folder)
    for path in paths:
        try:
            header, arrays = read_tensors(path, "checkpoint", FORMAT, MAX_BYTES)
        except NewerFormat:
            raise
        except InputError as error:
            if path == paths[-1]:
                advice = "restore a checkpoint, or go on in a new run, with start_from"
                raise InputError(f"{error}, and the run has no whole checkpoint: {advice}") from None
            say(f"warning: {error}; going back to the checkpoint before it")
            continue
        try:
            _restore(learner, header, _decompressed(header, arrays))
            return dict(header["notes"])
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, AttributeError, RuntimeError, zlib.error) as error:
            owner = type(learner.algorithm).__name__ if learner.config.has_own_algorithm else "config"
            raise InputError(f"{path} does not belong to a run with this {owner}") from error
    return {}


def _pool_weights(learner: Learner) -> dict[str, torch.Tensor]:
    """They share the memory of the agents in the pool."""
    return {
        f"pool.{index}.{name}": weights
        for index, agent in enumerate(learner.collector.opponents.pool)
        for name, weights in weights_of(cast(Trained, agent)).items()
    }


def _decompressed(header: Json, arrays: Tensors) -> Tensors:
    for name, (dtype, shape) in header.get("zlib", {}).items():
        content = zlib.decompressobj().decompress(arrays[name].data, MAX_BYTES)
        arrays[name] = np.frombuffer(content, dtype).reshape(shape)
    for old, new in FORMAT_1_NAMES.items():
        arrays = {name.replace(old, new): values for name, values in arrays.items()}
    return arrays


def _restore(learner: Learner, header: Json, arrays: Tensors) -> None:
    collector = learner.collector
    collector.steps = header["steps"]
    learner.algorithm.restore_checkpoint(collector, header, arrays)
    collector.opponents.pool = [learner.algorithm.frozen_agent() for _ in range(header["pool"])]
    for name, weights in _pool_weights(learner).items():
        if arrays[name].shape != weights.shape:
            raise ValueError(name)
        weights.copy_(torch.tensor(arrays[name]))
    learner.seat_explorer()
    collector.restore(arrays)
