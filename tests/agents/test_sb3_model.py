import random
import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from trevite import agents, arena, envs
from trevite.envs import InputError

GAME = "giardino_fiorito"


def saved(algorithm, folder, **options):
    model = algorithm("MlpPolicy", envs.gym_env(GAME, players=4), seed=5, device="cpu", **options)
    model.save(folder / "model")
    return model, f"sb3:{folder / 'model.zip'}"


def positions():
    batch = envs.Batch(GAME, 50, 4)
    batch.reset()
    batch.step(np.zeros(50, int))
    return batch.observations[:, 0], batch.masks[:, 0]


def test_a_maskable_model_keeps_its_own_probabilities(tmp_path):
    model, name = saved(MaskablePPO, tmp_path, policy_kwargs={"net_arch": [16], "ortho_init": False})
    observations, masks = positions()
    own = model.policy.get_distribution(torch.as_tensor(observations), masks).distribution.probs
    loaded = agents.load(name, GAME, allow_code=True).probabilities(observations, masks)
    np.testing.assert_allclose(loaded, own.detach(), atol=1e-6)


@pytest.mark.parametrize(("algorithm", "options"), [(PPO, {}), (DQN, {"buffer_size": 10})])
def test_a_model_that_knows_no_masks_plays_legal_moves_alone(tmp_path, algorithm, options):
    agent = agents.load(saved(algorithm, tmp_path, **options)[1], GAME, allow_code=True)
    observations, masks = positions()
    assert not masks.all()
    np.testing.assert_allclose((agent.probabilities(observations, masks) * masks).sum(axis=1), 1, rtol=1e-6)


def test_loading_a_seeded_model_leaves_the_global_generators_alone(tmp_path):
    _, name = saved(PPO, tmp_path)

    def draws(between):
        for seed in random.seed, np.random.seed, torch.manual_seed:
            seed(1)
        between()
        return random.random(), np.random.random(), torch.rand(1).item()

    assert draws(lambda: agents.load(name, GAME, allow_code=True)) == draws(lambda: None)


def test_a_model_plays_smaller_tables_and_refuses_larger_ones_and_other_games(tmp_path):
    _, name = saved(PPO, tmp_path)
    assert arena.evaluate(name, game=GAME, players=2, games=50, allow_code=True).games == 50
    with pytest.raises(InputError, match="at most 4 players, not 5"):
        agents.load(name, GAME, 5, allow_code=True)
    with pytest.raises(InputError, match="6 actions"):
        agents.load(name, "stop", allow_code=True)


def test_a_file_that_is_no_model_is_named_as_such(tmp_path):
    (tmp_path / "text.zip").write_text("hello")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for file, cause in {"absent": "no file", "text": "not a whole zip", "other": "no policy"}.items():
        with pytest.raises(InputError, match=cause):
            agents.load(f"sb3:{tmp_path / file}.zip", "stop", allow_code=True)
