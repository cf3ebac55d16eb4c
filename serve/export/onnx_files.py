"""All that a port to another language needs: a network as ONNX, its input described, and test vectors."""

import json

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.onnx_model import Graph, OnnxAgent
from trevite.agents.protocol import legal_probabilities
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Doubles, Json
from trevite.envs.engine.table import first_table
from trevite.envs.spec import Spec
from trevite.envs.views import read_view
from trevite.serve.export.bundle import Bundle
from trevite.serve.export.onnx_graph import MASK, MEMORY, NEXT_MEMORY, OBSERVATION, PROBABILITIES, onnx_model
from trevite.serve.positions import real_positions
from trevite.serve.schemas import DIALECT, view_schema

PLAIN_FORMAT = 1
FORMAT = 2  # adds other observations and a memory, and is used only for those
TOLERANCE = 1e-5
MAX_VECTORS = 20_000


def onnx_files(agent: Agent, spec: Spec, vectors: int = 200, seed: int = 0) -> Bundle:
    """The model and three JSON files. The report says how near ONNX Runtime comes to the agent.

    :param vectors: how many test vectors to write
    :param seed: of the games that they come from
    """
    vectors = whole_number("--vectors", vectors, 1, MAX_VECTORS)
    agent = agent.for_table(spec).for_views()
    if not isinstance(agent, Network | OnnxAgent):
        raise InputError(
            f"{agent.name} is not a network at full strength, so it has no ONNX form. Export pretrained, a "
            "run folder or an agent file; any agent can be served with trevite bot or trevite serve"
        )
    spec = spec.observed(agent.observes)
    about = _about(agent, spec)
    model = onnx_model(agent, spec, {"trevite": json.dumps(about)}).SerializeToString()
    cases = _test_vectors(agent, spec, vectors, seed)
    files: dict[str, bytes | str] = {
        "model.onnx": model,
        "view.schema.json": json.dumps({"$schema": DIALECT, **view_schema(spec.game)}, indent=2),
        "layout.json": json.dumps(about | _layout(spec), indent=2),
        "vectors.json": json.dumps(about | {"tolerance": TOLERANCE, "vectors": cases}),
    }
    difference = _largest_difference(Graph(model, agent.name), cases)
    return Bundle(files, about | {"vectors": vectors, "difference": difference})


def _about(agent: Agent, spec: Spec) -> Json:
    about: Json = {
        "format": PLAIN_FORMAT,
        "agent": agent.name,
        "game": spec.game.name,
        "version": spec.game.version,
        "players": spec.players,
        "rules": spec.options,
    }
    if agent.observes != "summary" or agent.seat_memory:
        about |= {"format": FORMAT, "observation": agent.observes, "memory_size": agent.seat_memory}
    return about


def _layout(spec: Spec) -> Json:
    sizes = {"size": spec.size, "head_size": spec.layout.head_size, "slot_size": spec.layout.slot_size}
    return {**sizes, "slots": spec.slots, **spec.layout.describe(), "moves": list(spec.moves)}


def _test_vectors(agent: Agent, spec: Spec, count: int, seed: int) -> list[Json]:
    """Real positions with the agent's answers. Each begins with the memory that the one before it left."""
    memory = np.zeros((1, agent.seat_memory), np.float32) if agent.seat_memory else None
    recollect = spec.game.observer(agent.observes).recollect
    cases = []
    for view, observation, mask, events in real_positions(spec, count, seed):
        case: Json = {"view": view}
        if agent.observes == "raw":
            case["events"] = events
        if recollect:  # far shorter than a game's events
            case["recalled"] = recollect(first_table(read_view(view).records), [], events)
        case[OBSERVATION] = observation.tolist()
        case[MASK] = mask.tolist()
        if memory is not None:
            case[MEMORY] = memory[0].tolist()
        case[PROBABILITIES] = legal_probabilities(agent, observation[None], mask[None], memory)[0].tolist()
        if memory is not None:
            case[NEXT_MEMORY] = memory[0].tolist()
        cases.append(case)
    return cases


def _largest_difference(graph: Graph, cases: list[Json]) -> float:
    """Between what the graph gives and what the test vectors hold, over probabilities and memories."""

    def column(key: str) -> Doubles:
        return np.array([case.get(key, ()) for case in cases])

    memory = column(MEMORY)  # which the run updates
    probabilities = graph.run(column(OBSERVATION), column(MASK), memory if graph.memory else None)  # type: ignore[arg-type]
    differences = np.hstack([probabilities - column(PROBABILITIES), memory - column(NEXT_MEMORY)])
    return float(np.abs(differences).max())
