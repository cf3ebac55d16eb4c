"""All that a port to another language needs: a network as ONNX, its input described, and test vectors."""

import itertools
import json

import numpy as np
import onnxruntime

from trevite.agents.base import Agent
from trevite.agents.stored.network import Network
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.serve.export.onnx_graph import MASK, OBSERVATION, PROBABILITIES, onnx_model
from trevite.serve.positions import real_positions
from trevite.serve.schemas import DIALECT, view_schema

FORMAT = 1
TOLERANCE = 1e-5
MOST_VECTORS = 20_000


def onnx_files(agent: Agent, vectors: int, seed: int) -> tuple[dict[str, bytes | str], Json]:
    """Four files by name, and a report of how near ONNX Runtime comes to the agent."""
    vectors = whole_number("--vectors", vectors, 1, MOST_VECTORS)
    spec = agent.spec
    if spec is None:
        raise InputError(f"name the game to export {agent.name} for, with --game")
    network = agent.for_table(spec)
    if not isinstance(network, Network):
        raise InputError(
            f"{agent.name} is not a network, so it has no ONNX form. Export pretrained, a run folder or a "
            ".safetensors file; any agent can be served with trevite bot or trevite serve"
        )

    about = _about(agent, spec)
    model = onnx_model(network, spec, {"trevite": json.dumps(about)}).SerializeToString()
    cases = [
        {"view": view, OBSERVATION: observation.tolist(), MASK: mask.tolist()}
        | {PROBABILITIES: agent.move(view, seed)[PROBABILITIES]}
        for view, observation, mask in itertools.islice(real_positions(spec, seed), vectors)
    ]
    difference = _largest_difference(model, cases)
    files: dict[str, bytes | str] = {
        "model.onnx": model,
        "view.schema.json": json.dumps({"$schema": DIALECT, **view_schema(spec.game)}, indent=2),
        "layout.json": json.dumps(about | _layout(spec), indent=2),
        "vectors.json": json.dumps(about | {"tolerance": TOLERANCE, "vectors": cases}),
    }
    return files, about | {"vectors": vectors, "difference": difference}


def _about(agent: Agent, spec: Spec) -> Json:
    table = {"game": spec.game.name, "version": spec.game.version, "players": spec.players}
    return {"format": FORMAT, "agent": agent.name, **table, "rules": spec.rules.model_dump(mode="json")}


def _layout(spec: Spec) -> Json:
    layout = spec.game.layout
    sizes = {"size": spec.size, "head_size": layout.head_size, "slot_size": layout.slot_size}
    return {**sizes, "slots": spec.slots, **layout.describe(), "moves": list(spec.moves)}


def _largest_difference(model: bytes, cases: list[Json]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = {
        OBSERVATION: np.array([case[OBSERVATION] for case in cases], np.float32),
        MASK: np.array([case[MASK] for case in cases], np.int8),
    }
    (given,) = session.run([PROBABILITIES], inputs)
    return float(np.abs(given - [case[PROBABILITIES] for case in cases]).max())
