import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from training import tiny, weights_hash

from trevite import agents, arena, envs
from trevite.agents import exact
from trevite.train import train
from trevite.train.learner import Learner
from trevite.train.runs.run import Interrupted

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECURRENT = {"observation": "raw", "network__memory": 6, "ppo__unroll": 4}
GRUDGE = """
from trevite.agents import Player
class Grudge(Player):
    heard = 0
    def choose(self, view, events):
        self.heard += len(events)
        return view["legal"][(self.heard + self.rng.integers(2)) % len(view["legal"])]
"""


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_torch_replays_the_probabilities_that_numpy_played_along_each_trajectory(game):
    learner = Learner(tiny(game=game, tables=4, **RECURRENT)).learn(2000)
    learner.collector.seat(learner.algorithm.frozen_agent())
    first = learner.collector.buffer.size
    learner.collector.play(500)
    buffer, chunks = learner.collector.buffer, learner.collector.buffer.chunks(6)
    whole = chunks[(chunks >= first).all(axis=1)].T
    observations = torch.tensor(buffer.observations[whole.ravel()])
    masks = torch.tensor(buffer.masks[whole.ravel()] != 0)
    memory = torch.tensor(buffer.memory[whole[0]])
    outputs = learner.algorithm.policy.outputs(observations, masks, None, memory, [whole.shape[1]] * 6)
    replayed = outputs.log_probs.exp()
    assert whole.size
    assert replayed.detach().numpy() == pytest.approx(buffer.probabilities[whole.ravel()], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "opponents"), [("stop", ["pool", "threshold", "py:{}:Grudge"]), ("manaccia", ["self", "sharp"])]
)
def test_a_run_resumes_exactly_with_every_kind_of_memory_at_its_tables(game, opponents, tmp_path):
    def ctrl_c(names, _):
        if 2000 < names["self"].num_timesteps < 3000:  # once: a second Ctrl-C would not wait
            signal.raise_signal(signal.SIGINT)

    (tmp_path / "grudge.py").write_text(GRUDGE)
    opponents = [name.format(tmp_path / "grudge.py") for name in opponents]
    pool = {"pool__every": 1000} if "pool" in opponents else {}
    config = tiny(game=game, opponents=opponents, steps=4000, evaluation__against=[], **pool, **RECURRENT)
    whole = train(config, tmp_path / "whole", progress=False, allow_code=True)
    with pytest.raises(Interrupted, match="--resume --allow-code"):
        train(config, tmp_path / "cut", progress=False, allow_code=True, callback=ctrl_c)
    resumed = train(tmp_path / "cut", resume=True, progress=False, allow_code=True)
    assert weights_hash(resumed.agent) == weights_hash(whole.agent)
    assert np.array_equal(resumed.agent.gru[1][0], whole.agent.gru[1][0])


def test_a_run_folder_with_a_memory_opens_plays_and_goes_on(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-2", tmp_path / "run")
    agent = agents.load(folder)
    assert (agent.observes, agent.seat_memory) == ("raw", 4)
    few, many = (arena.evaluate(agent, games=300, tables=tables).win_rate for tables in (7, 300))
    assert few == many
    with pytest.raises(envs.InputError, match="has a memory"):
        exact.exploit(agent)
    assert train(folder, overrides={"steps": 900}, resume=True, progress=False).steps >= 900


def test_a_stored_run_against_a_mixture_and_a_level_goes_on_as_it_would_have(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-3", tmp_path / "run")
    run = train(folder, overrides={"steps": 900}, resume=True, progress=False)
    assert run.agent.layers[-1][1] == pytest.approx([0.007864, -0.007864], abs=1e-5)


def test_a_checkpoint_of_the_largest_table_is_small(tmp_path):
    config = tiny(
        players=39,
        rules={"lives": 9},
        tables=256,
        steps=20_000,
        checkpoint_every=10**6,
        evaluation__against=[],
    )
    train(config, tmp_path, progress=False, overrides={"ppo.rollout": 20_000})
    assert sum(path.stat().st_size for path in (tmp_path / "checkpoints").iterdir()) < 1_000_000
