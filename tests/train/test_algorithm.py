"""A user's `Algorithm` gets all that PPO gets, and a faulty one a clear error."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import own_algorithms
import pytest
import torch
from cli import trevite
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from training import weights_hash

from trevite import agents
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.onnx_model import first_positions
from trevite.envs import InputError
from trevite.envs.spec import Spec
from trevite.train import Algorithm, SelfPlayPPO, train
from trevite.train.capture.policy import PolicyCapture
from trevite.train.config import load_config
from trevite.train.config.document import dump_yaml, read_document
from trevite.train.learner import Learner
from trevite.train.runs.run import Interrupted

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPEC = Spec.of("stop", 3)
BASE = {"game": "stop", "players": 3, "steps": 6000, "checkpoint_every": 2000, "tables": 32}
QUIET = {"evaluation": {"against": [], "points": 0}}
WITH_A_POOL = {"opponents": ["self", "pool", "casual"], "pool": {"every": 1000, "size": 2}}


def config_of(name, **changes):
    return BASE | QUIET | {"algorithm": f"py:own_algorithms:{name}"} | changes


def run(config, folder, **options):
    return train(config, folder, progress=False, allow_code=True, **options)


def stopped_and_resumed(config, folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Interrupted, match="--resume --allow-code"):
        patch.setattr(own_algorithms, "stop_at", 0.5)
        run(config, folder)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    return run(folder, None, resume=True)


@pytest.fixture
def project(tmp_path):
    """A config with its algorithm beside it, away from the working folder."""
    shutil.copy(own_algorithms.__file__, tmp_path / "mine.py")
    (tmp_path / "c.yaml").write_text(
        dump_yaml(BASE | QUIET | {"algorithm": "py:mine.py:Reinforce", "steps": 500})
    )
    return tmp_path


def test_the_built_in_trainer_is_an_algorithm():
    assert issubclass(SelfPlayPPO, Algorithm)


@pytest.mark.slow
def test_an_algorithm_learns_and_gets_a_whole_run_folder(tmp_path):
    evaluation = {"against": ["random"], "games": 2000, "points": 2}
    result = run(
        config_of("Reinforce", steps=40_000, checkpoint_every=30_000, evaluation=evaluation), tmp_path
    )
    assert result.results["random"].ci95[0] > SPEC.fair_share + 0.05
    assert isinstance(agents.load(tmp_path), Network)
    last = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))[-1]
    assert all(float(last[name]) for name in ("train/loss", "games/returns", "time/cpu_seconds"))
    gain = trevite("exploit", tmp_path, "--json").json["gain"]
    assert gain == pytest.approx(float(last["eval/exploitability"]))
    assert (
        EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/loss")[-1].step
        == result.steps
    )
    assert json.loads((tmp_path / "run.json").read_text())["algorithm"] == "py:own_algorithms:Reinforce"
    assert (tmp_path / "curve.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Reinforce", "Hoarder"])
def test_a_stopped_run_resumes_to_the_same_weights(name, tmp_path, monkeypatch):
    config = config_of(name, players=[2, 3], **WITH_A_POOL)
    left_alone = run(config, tmp_path / "alone")
    resumed = stopped_and_resumed(config, tmp_path / "stopped", monkeypatch)
    assert (resumed.steps, weights_hash(resumed.agent)) == (left_alone.steps, weights_hash(left_alone.agent))
    assert weights_hash(run(config | {"seed": 1}, tmp_path / "other").agent) != weights_hash(resumed.agent)


@pytest.mark.slow
def test_any_other_network_is_stored_as_onnx_and_resumes_with_its_pool(tmp_path, monkeypatch):
    config = config_of("Gated", steps=3000, checkpoint_every=10**6, temperature=0.5, **WITH_A_POOL)
    left_alone = Learner(load_config(config), allow_code=True).learn().algorithm.eval()
    resumed = stopped_and_resumed(config, tmp_path, monkeypatch).agent
    observations, masks = first_positions(SPEC, SPEC.size, 20)
    wanted = (
        (left_alone(torch.tensor(observations)) / 0.5).masked_fill(torch.tensor(masks) == 0, -1e9).softmax(1)
    )
    assert resumed.contents().header["holds"] == "onnx"
    assert resumed.probabilities(observations, masks) == pytest.approx(wanted.detach().numpy(), abs=1e-6)


class Forward(nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.first = nn.Linear(SPEC.size, 8)
        self.second = nn.Linear(8, 8, bias=False)
        self.last = nn.Linear(8, 2)
        self.formula = formula

    def forward(self, observations):
        return self.formula(self, observations)


@pytest.mark.parametrize(
    ("formula", "is_perceptron"),
    [
        (lambda net, x: net.last(net.first(x).relu()), True),
        (lambda net, x: 30 * net.last(torch.tanh(net.second(net.first(x.float()).tanh()) / 2)), True),
        (lambda net, x: net.last(nn.functional.dropout(net.first(x).relu_(), training=net.training)), True),
        (lambda net, x: net.last(net.second(net.first(x).relu()).tanh()), False),
        (lambda net, x: net.last(net.first(x).relu()).tanh(), False),
        (lambda net, x: net.last(net.first(x).relu() + net.first(x)), False),
        (lambda net, x: net.last(net.first(x).add_(1).relu()), False),
        (lambda net, x: net.last(net.first(x * 2).relu()), False),
        (lambda net, x: net.last(net.first(x).relu()) * net.last.bias, False),
    ],
)
def test_an_agent_plays_as_forward_does_and_stays_as_it_was(formula, is_perceptron):
    module = Forward(formula)
    agent = PolicyCapture(module, SPEC, SPEC.size, []).agent(temperature=2)
    assert module.training
    observations, masks = first_positions(SPEC, SPEC.size, 20)
    with torch.no_grad():
        wanted = (module.eval()(torch.tensor(observations)) / 2).softmax(1).numpy()
        module.last.weight += torch.tensor([[1], [0]])
    assert isinstance(agent, Network) == is_perceptron
    assert agent.probabilities(observations, np.ones_like(masks)) == pytest.approx(wanted, abs=1e-5)


def test_each_collection_of_an_update_is_played_by_the_policy_as_it_then_is():
    class Flips(own_algorithms.Reinforce):
        def update(self, collector):
            self.shares = []
            for bias in -50, 50:
                self.policy[2].bias.data[1] = bias
                decisions = collector.collect_games(20)
                self.shares.append(decisions.actions.mean())
            collector.seat("random")
            self.shares.append(collector.collect_games(20).probabilities.mean(axis=0)[1])

    learner = Learner(load_config(BASE), algorithm_class=Flips).learn(1)
    assert learner.algorithm.shares == [0, 1, 0.5]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("WrongShape", r"must return logits of shape \(67, 2\).*returned shape \(2, 67\)"),
        ("WrongInputs", r"failed in forward, at .*own_algorithms.py, line \d+: RuntimeError: mat1"),
        ("ReturnsAPair", "must return logits.*returned a tuple"),
        ("NoUpdate", r"NoUpdate must define update\(self, collector\)"),
        ("NoForward", r"NoForward must define forward\(self, observations\)"),
        ("NoSuperInit", r"must begin with super\(\).__init__\(spec\)"),
        ("CollectsNothing", "collected nothing"),
        ("NanLoss", "diverged after .* decisions: NanLoss.update returned loss: nan"),
        ("NanWeights", "diverged.*policy.0.bias"),
        ("Explodes", r"diverged.*have reached \d.*Start a new run"),
        ("ReturnsProbabilities", "leave out the softmax"),
        ("ReturnsALoss", "must return a dict"),
        ("Crashes", r"failed in update, at .*line \d+: AttributeError: .*Only collect_games gives returns"),
        ("KeepsAGenerator", "cannot hold self.batches.left, a generator"),
        ("ExploresWithAModule", "must return a trevite.agents.Agent"),
        ("PlainModule", "must name a subclass of trevite.train.Algorithm"),
        ("Reinforse", "did you mean 'Reinforce'"),
    ],
)
def test_a_bad_class_gets_a_clear_error_and_leaves_no_run(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(config_of(name, checkpoint_every=10**6), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_that_diverges_late_keeps_its_whole_checkpoints(tmp_path):
    with pytest.raises(InputError, match="diverged"):
        run(config_of("NanLoss", steps=20_000, checkpoint_every=1000), tmp_path)
    assert list((tmp_path / "checkpoints").iterdir())
    assert agents.load(tmp_path).spec == SPEC


def test_what_the_class_does_not_take_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"algorithm_kwargs: Reinforce\(spec, learning_rate=0.02\).*'lr'"):
        run(config_of("Reinforce", algorithm_kwargs={"lr": 1}), tmp_path)
    with pytest.raises(InputError, match=r"ppo.learning_rate: has no effect on Reinforce"):
        run(config_of("Reinforce", ppo={"learning_rate": 1}), tmp_path)
    with pytest.raises(InputError, match="callback goes with PPO"):
        run(config_of("Reinforce"), tmp_path, callback=print)


def test_a_config_runs_no_code_by_itself(project):
    (project / "mine.py").write_text("raise SystemExit(7)")
    outcome = trevite("train", project / "c.yaml", "--out", project / "run")
    assert (outcome.status, "--allow-code" in outcome.err) == (2, True)


@pytest.mark.slow
def test_a_run_records_its_class_and_refuses_to_go_on_without_it(project):
    folder = project / "run"
    more = "train", folder, "--resume", "--set", "steps=2000"
    assert trevite("train", project / "c.yaml", "--out", folder, "--allow-code").status == 0
    assert "--allow-code" in trevite(*more).err
    assert trevite(*more, "--set", "algorithm=ppo").status == 2
    changed = trevite(*more, "--allow-code", "--set", "algorithm_kwargs.learning_rate=1").err
    assert changed.endswith("config.yaml --resume --allow-code\n")
    with (project / "mine.py").open("a") as file:
        file.write("# edited\n")
    assert "mine.py has changed" in trevite("train", folder, "--resume", "--allow-code").err

    (project / "mine.py").unlink()
    refused = trevite(*more, "--allow-code")
    assert (refused.status, "cannot go on without Reinforce" in refused.err) == (2, True)
    own_copy = refused.err.split()[-1]
    assert trevite(*more, "--allow-code", "--set", own_copy, "--json").json["steps"] >= 2000


def test_the_stored_config_shows_the_settings_that_the_class_had_and_no_others(tmp_path, capsys):
    overrides = {"algorithm": "py:own_algorithms:Reinforce", "steps": 100, "evaluation": QUIET["evaluation"]}
    run("stop", tmp_path, overrides=overrides)
    assert "no effect on Reinforce" in capsys.readouterr().err
    stored = read_document(tmp_path / "config.yaml").data
    assert stored["algorithm_kwargs"] == {"learning_rate": 0.02}
    assert stored.keys().isdisjoint({"ppo", "mmd", "shaping"}) and not stored["network"]
    run(tmp_path, None, resume=True)
    assert capsys.readouterr().err == ""
    assert run("stop", tmp_path, overrides=overrides | {"steps": 1000}, resume=True).steps >= 1000


def test_a_process_that_outlives_an_edit_trains_the_new_code(project):
    before = run(project / "c.yaml", project / "before")
    (project / "mine.py").write_text((project / "mine.py").read_text().replace("=0.02", "=0.03"))
    assert weights_hash(run(project / "c.yaml", project / "after").agent) != weights_hash(before.agent)
