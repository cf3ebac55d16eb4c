import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import own_networks
import pytest
import torch
from cli import trevite
from own_networks import Noisy, Sums
from training import tiny

from trevite import agents, arena, envs
from trevite.train import train
from trevite.train.config.document import dump_yaml
from trevite.train.learner import Learner
from trevite.train.ppo.batches import PackedRows
from trevite.train.runs.checkpoint import load_checkpoint, save_checkpoint

EXAMPLES = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "memories.py"))
COUNTING = {"game": "giardino_fiorito", "observation": "raw", "ppo__unroll": 4}
NOISY = {"features_extractor_class": Noisy}
MEMORIES = {
    "gru": ({"network__memory": 6}, {}),
    "gru after an extractor": ({"network__memory": 6}, NOISY),
    "tape": ({"network__memory": 6, "network__tape": "turned"}, {}),
    "lstm after an extractor": ({}, NOISY | {"memory_class": EXAMPLES["Lstm"]}),
    "attention": ({}, {"memory_class": EXAMPLES["Attention"], "memory_kwargs": {"window": 3}}),
    "in the gru's place": ({"network__memory": 6}, {"memory_class": Sums}),
}


def learner_with(memory, **changes):
    settings, options = MEMORIES[memory]
    return Learner(tiny(**COUNTING | settings | changes), policy_kwargs=options)


@pytest.mark.slow
@pytest.mark.parametrize("memory", MEMORIES)
def test_an_update_sees_the_probabilities_and_values_that_each_step_had_in_play(memory):
    learner = learner_with(memory, tables=4).learn(2000)
    learner.collector.seat(learner.algorithm.frozen_agent())
    buffer = learner.collector.buffer
    buffer.clear()
    learner.collector.play(500)
    algorithm = learner.algorithm
    with algorithm.backend.updating(algorithm.settings, learner.collector.thread_pool):
        values = algorithm.backend.values(buffer)
    algorithm.policy.set_training_mode(False)
    for packed in PackedRows.of_chunks(buffer.chunks(6)), PackedRows.of_rows(np.arange(buffer.size)):
        rows = packed.rows
        observations = torch.tensor(buffer.observations[rows])
        masks = torch.tensor(buffer.masks[rows] != 0)
        memory = torch.tensor(buffer.memory[packed.first_rows])
        outputs = algorithm.policy.outputs(observations, masks, None, memory, packed.batch_sizes)
        replayed = outputs.log_probs.exp()
        assert replayed.detach().numpy() == pytest.approx(buffer.probabilities[rows], abs=1e-5)
        assert outputs.values.detach().numpy() == pytest.approx(values[rows], abs=1e-5)
    assert buffer.memory.any() and values.any() and not buffer.masks.all()


@pytest.mark.slow
@pytest.mark.parametrize("memory", MEMORIES)
def test_a_memory_learns_with_every_aid_and_resumes_exactly(memory, tmp_path):
    aids = {
        "ppo__less_luck": True,
        "ppo__predict": ["turned"],
        "network__critic": "state",
        "algorithm": "mmd",
    }
    whole, resumed = (
        learner_with(memory, opponents=["self", "pool"], pool__every=900, **aids) for _ in range(2)
    )
    first = [each.clone() for each in whole.algorithm.policy.recurrent.parameters()]
    save_checkpoint(whole.learn(1000), tmp_path, {})
    load_checkpoint(resumed, tmp_path)
    weights = (learner.learn(2500).algorithm.policy.state_dict().values() for learner in (whole, resumed))
    assert all(map(torch.equal, *weights))
    assert not any(map(torch.equal, first, whole.algorithm.policy.recurrent.parameters()))


FRESH = """
import json, sys
from trevite import arena
from trevite.cli import main
for sys.argv[1:] in ["export", "run", "--out", "exported", "--vectors", "20", "--json"], ["bot", "run"]:
    try:
        main()
    except SystemExit as stop:
        assert not stop.code
options = {"games": 60, "seed": 0, "paired": True}
print([arena.evaluate(name, "casual", **options).win_rate for name in ("run", "exported/model.onnx")])
assert not {"torch", "own_networks"} & sys.modules.keys()
"""


@pytest.mark.slow
def test_a_config_names_a_memory_with_allow_code_and_its_agent_needs_neither_the_class_nor_torch(tmp_path):
    source = Path(__file__).parents[2] / "examples" / "memories.py"
    own = {"memory_class": f"py:{source}:Lstm", "memory_kwargs": {"size": 5}}
    config = tiny(**COUNTING, steps=1000, network=own | {"extractor": f"py:{own_networks.__file__}:Noisy"})
    (tmp_path / "own.yaml").write_text(dump_yaml(config.model_dump(mode="json")))
    command = "train", tmp_path / "own.yaml", "--out", tmp_path / "run", "--json"
    assert "network.memory_class: runs code" in trevite(*command, "--set", "network.extractor=null").err
    trained = trevite(*command, "--allow-code").json["results"]["casual"]["win_rate"]

    batch = envs.Batch("giardino_fiorito", 1, 3)
    batch.reset()
    request = {"view": batch.view(0, batch.seats[0, 0]), "events": [], "memory": "", "seed": 0}
    done = subprocess.run(
        [sys.executable, "-c", FRESH], input=json.dumps(request), capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    exported, move, win_rates = map(json.loads, done.stdout.splitlines())
    assert (exported["memory_size"], exported["difference"] < 1e-5) == (10, True)
    assert "error" not in move, move
    assert move["probabilities"] == agents.load(tmp_path / "run").move(**request)["probabilities"]
    assert win_rates == [trained, trained]


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["gru after an extractor", "tape", "attention"])
def test_the_stored_agent_plays_the_games_that_torch_plays(memory):
    learner = learner_with(memory).learn(1000)
    stored, by_torch = (
        arena.evaluate(each, "casual", games=100)
        for each in (learner.stored_agent(), learner.evaluated_agent())
    )
    assert stored.win_rate == by_torch.win_rate


def faulty(change=lambda *results: results, **sizes):
    class Faulty(Sums):
        def __init__(self, input_size):
            super().__init__(input_size)
            vars(self).update(sizes)

        def forward(self, inputs, state):
            return change(*super().forward(inputs, state))

    return {"memory_class": Faulty}


def in_training(change):
    """A memory whose outputs are changed in training mode alone."""

    class TwoFaced(Sums):
        def forward(self, inputs, state):
            outputs, state = super().forward(inputs, state)
            return change(outputs) if self.training else outputs, state

    return {"memory_class": TwoFaced}


class Normalised(Sums):
    def __init__(self, input_size):
        super().__init__(input_size)
        self.norm = torch.nn.BatchNorm1d(input_size)
        self.gain = torch.nn.Parameter(torch.zeros(input_size))  # which hides it at first

    def forward(self, inputs, state):
        return super().forward(inputs + self.gain * self.norm(inputs.flatten(0, 1)).view_as(inputs), state)


def test_dropout_in_a_memory_is_no_fault():
    options = in_training(torch.nn.Dropout(0.5))
    assert Learner(tiny(**COUNTING), policy_kwargs=options).learn(1000).steps >= 1000


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (faulty(output_size=5), r"Faulty gives outputs of shape \(5, 7, 6\), but its output_size"),
        (faulty(lambda outputs, state: (outputs.transpose(0, 1), state)), "Faulty gives outputs of shape"),
        (faulty(lambda outputs, state: (outputs, state[None])), "Faulty gives a state .* its state_size"),
        (faulty(lambda outputs, state: (outputs, (state, state))), "Faulty gives a state of type tuple"),
        (faulty(lambda outputs, _: outputs), "Faulty must return a pair"),
        (faulty(state_size=4), "Faulty fails on inputs of shape"),
        (faulty(state_size=None), "Faulty: its state_size must be a whole number"),
        (faulty(lambda outputs, state: (outputs / 0, state)), "Faulty .* not finite"),
        (faulty(lambda outputs, state: (outputs.flip(0), state)), "Faulty gives other outputs one step at a"),
        (faulty(lambda outputs, state: (outputs, state * 0)), "Faulty gives other outputs one step at a"),
        (faulty(lambda outputs, state: (outputs - outputs.mean(1, True), state)), "Faulty mixes seats"),
        ({"memory_class": Normalised}, "Normalised mixes seats in training mode"),
        (in_training(lambda outputs: outputs - outputs.mean(0)), "TwoFaced looks ahead"),
        ({"memory_class": Sums, "memory_kwargs": {"depth": 2}}, "Sums.*depth"),
        ({"memory_class": torch.nn.GRU}, "GRU.*hidden_size"),
        ({"memory_class": Sums(4)}, "memory_class must be a subclass"),
        ({"memory_kwargs": {"size": 2}}, "go with a memory_class"),
    ],
)
def test_a_faulty_memory_is_refused_by_name_before_any_play(options, named, tmp_path):
    with pytest.raises(envs.InputError, match=named):
        train(tiny(**COUNTING), tmp_path / "run", policy_kwargs=options)
    assert not (tmp_path / "run" / "config.yaml").exists()


def test_a_state_too_large_for_the_rollout_is_refused():
    options = {"memory_class": Sums, "memory_kwargs": {"size": 5000}}
    with pytest.raises(envs.InputError, match=r"ppo\.rollout: with a state of 5,000 floats"):
        Learner(tiny(ppo__rollout=10**6), policy_kwargs=options)


def test_the_zip_of_a_model_with_an_own_memory_plays_as_its_agent(tmp_path):
    learner = learner_with("in the gru's place", ppo__predict=["turned"]).learn(1000)
    learner.algorithm.sb3_model.save(tmp_path / "model.zip")
    named = f"sb3:{tmp_path / 'model.zip'}", learner.evaluated_agent()
    saved, own = (arena.evaluate(each, "casual", games=100, allow_code=True) for each in named)
    assert saved.win_rate == own.win_rate
