"""ONNX policies as other libraries write them."""

import dataclasses
import shutil

import numpy as np
import onnx
import pytest
from cli import trevite
from onnx import TensorProto, helper, numpy_helper
from training import tiny

from trevite import agents, arena, envs
from trevite.agents.kinds.onnx_model import Graph, first_positions
from trevite.envs.spec import Spec
from trevite.envs.stop.observation import CARD, LAYOUT
from trevite.train import train

SIZE, TABLE = LAYOUT.size(3), {"game": "stop", "players": 3}
CASUAL = np.zeros((SIZE, 2))
CASUAL[CARD : CARD + 13, 1] = [99] * 4 + [-99] * 9
node = helper.make_node


def written(path, nodes, inputs, outputs, constants, **how):
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in each.items()]
        for each in (inputs, outputs)
    ]
    constants = [numpy_helper.from_array(np.float32(values), name) for name, values in constants.items()]
    graph = helper.make_graph(nodes, "policy", *ends, constants)
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **how
    )
    return path


def linear(path, weight, last="Softmax", **how):
    nodes = [node("MatMul", ["x", "w"], ["z"]), node(last, ["z"], ["p"])]
    return written(
        path, nodes, {"x": ["n", len(weight)]}, {"p": ["n", weight.shape[1]]}, {"w": weight}, **how
    )


def in_two_files(path, weight):
    return linear(path, weight, save_as_external_data=True, location="model.onnx.data", size_threshold=0)


def win_rate(agent):
    return arena.evaluate(agent, **TABLE, games=500).win_rate


def test_a_policy_from_elsewhere_plays_as_the_rule_that_it_holds(tmp_path):
    assert win_rate(linear(tmp_path / "model.onnx", CASUAL)) == win_rate("casual")


@pytest.mark.parametrize(
    ("shape", "last", "named"),
    [((7, 2), "Softmax", "takes 7 numbers"), ((49, 5), "Softmax", "shape"), ((49, 2), "Relu", "softmax")],
)
def test_a_file_that_does_not_fit_is_refused_by_name(shape, last, named, tmp_path):
    with pytest.raises(envs.InputError, match=f"model.onnx.*{named}"):
        agents.load(linear(tmp_path / "model.onnx", np.ones(shape), last), **TABLE)


def test_weights_in_a_second_file_come_from_beside_the_model_and_travel_with_it(tmp_path, monkeypatch):
    path = in_two_files(tmp_path / "far" / "model.onnx", CASUAL)
    monkeypatch.chdir(in_two_files(tmp_path / "here" / "model.onnx", -CASUAL).parent)
    assert win_rate(path) == win_rate("casual") != win_rate("model.onnx")
    with pytest.raises(envs.InputError, match="no whole ONNX model"):
        Graph(path.read_bytes(), "without its folder")

    agents.load(path, **TABLE).save("saved.safetensors")
    train(tiny(steps=100, opponents=str(path), evaluation__against=[]), "run", progress=False)
    (path.parent / "model.onnx.data").unlink()
    with pytest.raises(envs.InputError, match=r"model\.onnx\.data"):
        agents.load(path, **TABLE)
    shutil.rmtree(path.parent)
    (copy,) = (tmp_path / "here" / "run" / "inputs").glob("*.onnx")
    assert win_rate("saved.safetensors") == win_rate(copy) == win_rate("casual")


def counting(path, state, after, shape, order=1):
    """Part k of the state, from 1, grows by k. A value of the same shape is among the outputs."""
    nodes = [node("MatMul", ["x", "w"], ["z"]), node("Softmax", ["z"], ["probabilities"])]
    nodes += [node("Neg", [state[0]], ["value"])]
    nodes += [node("Add", [old, f"by_{old}"], [new]) for old, new in zip(state, after, strict=True)]
    batch = "n" if "n" in shape else 1
    inputs = [("x", [batch, SIZE]), *((name, shape) for name in state)]
    outputs = [("probabilities", [batch, 2]), ("value", shape), *((name, shape) for name in after[::-1])]
    constants = {"w": CASUAL} | {f"by_{name}": 1 + place for place, name in enumerate(state)}
    return written(path, nodes, dict(inputs[::order]), dict(outputs[::order]), constants)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("state", "after", "shape"),
    [
        (["memory"], ["next_memory"], ["n", 1]),
        (["memory"], ["add_7"], ["n", 2]),
        (["h", "c"], ["next_h", "next_c"], ["n", 2]),
        (["h0", "c0"], ["hn", "cn"], [2, "n", 3]),
        (["state_in_0", "state_in_1"], ["state_out_0", "state_out_1"], [1, 1, 4]),
    ],
)
def test_a_state_follows_the_names_and_shapes_and_survives_an_export(state, after, shape, order, tmp_path):
    path = counting(tmp_path / "model.onnx", state, after, shape, order)
    assert (
        trevite(
            "export", path, "--game", "stop", "--players", 3, "--vectors", 3, "--out", tmp_path / "out"
        ).status
        == 0
    )
    for agent in agents.load(path, **TABLE), agents.load(tmp_path / "out" / "model.onnx"):
        positions = first_positions(agent.spec, SIZE, 5)
        before = np.arange(5 * agent.seat_memory, dtype=np.float32).reshape(5, -1)
        given = agent.probabilities(*positions, memory := before.copy())
        assert given.argmax(axis=1).tolist() == (positions[0] @ CASUAL).argmax(axis=1).tolist()
        growth = np.repeat(1 + np.arange(len(state))[::order], agent.seat_memory // len(state))
        assert (memory - before == growth).all()


def test_a_state_whose_next_value_cannot_be_told_is_refused(tmp_path):
    with pytest.raises(envs.InputError, match="name that next_h"):
        agents.load(counting(tmp_path / "model.onnx", ["h", "c"], ["add_1", "add_2"], ["n", 3]), **TABLE)


def test_a_graph_for_a_smaller_table_plays_only_if_it_may_extrapolate(tmp_path):
    path = linear(tmp_path / "model.onnx", CASUAL)
    with pytest.raises(envs.InputError, match="--extrapolate"):
        agents.load(path, "stop", 4)
    result = arena.evaluate(path, game="stop", players=4, games=500, extrapolate=True)
    assert result.agent.endswith("model.onnx (extrapolated from 3 players)")
    assert result.win_rate == arena.evaluate("casual", game="stop", players=4, games=500).win_rate


def test_a_graph_whose_size_fits_two_observations_is_refused(tmp_path):
    spec = Spec.of(**TABLE)
    game = dataclasses.replace(spec.game, raw=spec.game.observer("summary"))
    with pytest.raises(envs.InputError, match="both summary and raw"):
        agents.load(linear(tmp_path / "model.onnx", CASUAL)).for_table(dataclasses.replace(spec, game=game))
