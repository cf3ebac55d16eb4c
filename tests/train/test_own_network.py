import copy
import json
import signal
import subprocess
import sys
from pathlib import Path

import own_networks
import pytest
import torch
from cli import trevite
from players import stop_view
from training import tiny

from trevite import envs
from trevite.agents import exact
from trevite.train import train
from trevite.train.config.document import dump_yaml
from trevite.train.learner import Learner
from trevite.train.runs.checkpoint import load_checkpoint, save_checkpoint
from trevite.train.runs.run import Interrupted

NOISY = {"features_extractor_class": own_networks.Noisy}
EVERYTHING = {
    "algorithm": "mmd",
    "opponents": ["self", "pool"],
    "pool__every": 1000,
    "checkpoint_every": 10**6,
}
VIEW = stop_view([4], (None,) * 3)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tiny(**EVERYTHING), tmp_path_factory.mktemp("own"), progress=False, policy_kwargs=NOISY)


@pytest.mark.slow
def test_a_run_with_an_own_network_resumes_exactly_and_only_with_that_network(run, tmp_path):
    def ctrl_c(names, _):
        if 3000 < names["self"].num_timesteps < 4000:  # once: a second Ctrl-C would not wait
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted, match="call train again"):
        train(tiny(**EVERYTHING), tmp_path, progress=False, policy_kwargs=NOISY, callback=ctrl_c)
    with pytest.raises(envs.InputError, match=r"policy_kwargs=.*Noisy"):
        train(tmp_path, resume=True)
    assert train(tmp_path, resume=True, progress=False, policy_kwargs=NOISY).agent.move(
        VIEW, 0
    ) == run.agent.move(VIEW, 0)


FRESH = """
import json, sys
from trevite import agents
from trevite.cli import main
run = sys.argv[1]
for sys.argv[1:] in ["exploit", run, "--json"], ["export", run, "--out", "exported"], ["bot", run]:
    try:
        main()
    except SystemExit as stop:
        assert not stop.code
print(json.dumps(agents.exact.exploit(agents.load("exported/model.onnx")).gain))
assert not {"torch", "own_networks"} & sys.modules.keys()
"""


@pytest.mark.slow
def test_a_process_without_the_class_or_torch_exploits_exports_and_serves_it(run, tmp_path):
    request = json.dumps({"view": VIEW, "seed": 0})
    command = [sys.executable, "-c", FRESH, run.folder]
    done = subprocess.run(command, input=request, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    lines, gain = done.stdout.splitlines(), exact.exploit(run.agent).gain
    assert json.loads(lines[0])["gain"] == pytest.approx(gain) == json.loads(lines[-1])
    assert json.loads(lines[-2])["probabilities"] == run.agent.move(VIEW)["probabilities"]
    assert own_networks.__file__.encode() not in (run.folder / "agent.safetensors").read_bytes()


def test_a_config_names_code_only_with_allow_code(tmp_path):
    marker, script = tmp_path / "ran", tmp_path / "my_network.py"
    source = Path(own_networks.__file__).read_text()
    script.write_text(f"""{source}
from trevite.agents import Player
open({str(marker)!r}, "w").close()
class Keeps(Player):
    def choose(self, view, events):
        return 0
""")
    changes = {"network__extractor": f"py:{script}:Noisy", "network__extractor_kwargs": {"width": 5}}
    for settings in (
        changes,
        {"opponents": f"py:{script}:Keeps"},
        changes | {"opponents": f"py:{script}:Keeps"},
    ):
        (tmp_path / "own.yaml").write_text(dump_yaml(tiny(steps=500, **settings).model_dump(mode="json")))
        refused = trevite("train", tmp_path / "own.yaml", "--out", tmp_path / "run")
        assert (refused.status, "--allow-code" in refused.err, marker.exists()) == (2, True, False)
    assert trevite("train", tmp_path / "own.yaml", "--out", tmp_path / "run", "--allow-code", "--json").json[
        "steps"
    ]
    assert marker.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"features_extractor_class": own_networks.Misshapen}, "Misshapen gives features of shape"),
        ({"features_extractor_class": own_networks.MixesRows}, "MixesRows plays otherwise"),
        (NOISY | {"features_extractor_kwargs": {"depth": 2}}, "Noisy.*depth"),
        ({"features_extractor_class": dict}, "BaseFeaturesExtractor"),
        ({"no_such_thing": 1}, "no_such_thing"),
    ],
)
def test_a_faulty_network_is_refused_by_name_before_anything_is_written(options, named, tmp_path):
    with pytest.raises(envs.InputError, match=named):
        train(tiny(), tmp_path / "run", policy_kwargs=options)
    assert not (tmp_path / "run" / "config.yaml").exists()


@pytest.mark.parametrize("shared", [True, False])
def test_pretrained_weights_are_where_training_starts_and_the_callers_module_is_left_alone(shared):
    backbone = torch.nn.Sequential(torch.nn.Linear(49, 8).requires_grad_(False), torch.nn.Linear(8, 8))
    before = copy.deepcopy(backbone)
    options = {"features_extractor_class": own_networks.Wrapping, "share_features_extractor": shared}
    learner = Learner(tiny(), policy_kwargs=options | {"features_extractor_kwargs": {"backbone": backbone}})

    def unchanged(layers):
        return [torch.equal(layer.weight, old.weight) for layer, old in zip(layers, before, strict=True)]

    assert unchanged(learner.algorithm.policy.vf_features_extractor.backbone) == [True, True]
    assert unchanged(learner.learn(1000).algorithm.policy.pi_features_extractor.backbone) == [True, False]
    assert unchanged(backbone) == [True, True]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
def test_parametrized_weights_and_odd_buffers_train_resume_and_are_stored(tmp_path):
    options = {"features_extractor_class": own_networks.Parametrized}
    whole, resumed = (Learner(tiny(**EVERYTHING), policy_kwargs=options) for _ in range(2))
    save_checkpoint(whole.learn(2000), tmp_path, {})
    load_checkpoint(resumed, tmp_path)
    played = whole.learn(4000).evaluated_agent().move(VIEW)["probabilities"]
    assert resumed.learn(4000).evaluated_agent().move(VIEW)["probabilities"] == played
    assert resumed.stored_agent().move(VIEW)["probabilities"] == pytest.approx(played, abs=1e-5)
