"""Python, standard input, HTTP and ONNX Runtime, against the engine's own observations."""

import numpy as np
import onnxruntime
import pytest
from bots import bot, random_network, samples
from cli import trevite
from fastapi.testclient import TestClient

from trevite import agents
from trevite.agents.stored.writing import write_agent
from trevite.envs.spec import Spec
from trevite.serve.bots.api import bot_app

GAMES = ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"]


def differences(name, spec, count, folder):
    """How far each route is from the agent's answer to what the engine observes."""
    table = ["--game", spec.game.name, "--players", spec.players]
    agent = agents.load(name, spec.game.name, spec.players)
    views, observations, masks, _ = zip(*samples(spec, count), strict=True)
    observations, masks = np.array(observations), np.array(masks)

    assert trevite("export", name, *table, "--out", folder, "--vectors", 1).status == 0
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def in_onnx(rows):
        return session.run(None, {"observation": observations[rows], "action_mask": masks[rows]})[0]

    with TestClient(bot_app({"it": agent})) as client:
        posted = [client.post("/v1/move", json=views[at : at + 500]).json() for at in range(0, count, 500)]
    routes = {
        "python": [agent.move(view)["probabilities"] for view in views],
        "lines": [answer["probabilities"] for answer in bot(views, name)],
        "http": [answer["probabilities"] for part in posted for answer in part],
        "onnx": in_onnx(slice(None)),
        "onnx, one by one": [in_onnx([row])[0] for row in range(count)],
    }
    wanted = agent.probabilities(observations, masks)
    assert not routes["onnx"][masks == 0].any()
    assert not spec.game.has_decisions or len(np.unique(wanted, axis=0)) > count // 20
    return {route: np.abs(np.array(given) - wanted).max() for route, given in routes.items()}


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(("players", "count", "activation"), [(4, 1500, "relu"), (30, 500, "tanh")])
def test_all_routes_agree_on_a_stored_network(game, players, count, activation, tmp_path):
    spec, path = Spec.of(game, players), tmp_path / "agent.safetensors"
    write_agent(random_network(spec, activation=activation), path)
    found = differences(path, spec, count, tmp_path / "export")
    assert max(found.values()) < 1e-5, found


@pytest.mark.slow
@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
@pytest.mark.parametrize("players", [2, 30])
def test_all_routes_agree_on_the_shipped_networks(game, players, tmp_path):
    found = differences("pretrained", Spec.of(game, players), 300, tmp_path)
    assert max(found.values()) < 1e-5, found
