import random
import zipfile

import numpy as np
import pytest
import torch
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    TransformObservation,
)
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from trevite import agents, arena, envs
from trevite.agents.play.seating import Seating
from trevite.envs import InputError
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.train.networks.policy import SeatPolicy

GAME = "giardino_fiorito"


def saved(algorithm, folder, env=None, **options):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    model = algorithm(policy, env or envs.gym_env(GAME, players=4), seed=5, device="cpu", **options)
    model.save(folder / "model")
    return model, f"sb3:{folder / 'model.zip'}"


def positions():
    batch = envs.Batch(GAME, 50, 4)
    batch.reset()
    batch.step(np.zeros(50, int))
    return batch.observations[:, 0], batch.masks[:, 0]


@pytest.mark.slow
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
    larger = arena.evaluate(name, game=GAME, players=5, games=50, allow_code=True, extrapolate=True)
    assert larger.agent == f"{name} (extrapolated from 4 players)"
    with pytest.raises(InputError, match="6 actions"):
        agents.load(name, "stop", allow_code=True)


def test_a_file_that_is_no_model_is_named_as_such(tmp_path):
    (tmp_path / "text.zip").write_text("hello")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for file, cause in {"absent": "no file", "text": "not a whole zip", "other": "no policy"}.items():
        with pytest.raises(InputError, match=cause):
            agents.load(f"sb3:{tmp_path / file}.zip", "stop", allow_code=True)


SHORT = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"ortho_init": False}}


def test_a_model_trained_under_vecnormalize_plays_with_its_statistics_or_not_at_all(tmp_path):
    env = VecNormalize(envs.sb3_env(GAME, num_envs=2, players=4), clip_obs=2)
    model, name = saved(MaskablePPO, tmp_path, env, **SHORT)
    model.learn(16, CheckpointCallback(8, tmp_path, save_vecnormalize=True)).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"under VecNormalize.*model\.vecnormalize\.pkl"):
        agents.load(name, GAME, allow_code=True)

    observations, masks = positions()
    scaled = torch.as_tensor(env.normalize_obs(observations))
    (tmp_path / "model").mkdir()
    for place in tmp_path / "model.vecnormalize.pkl", tmp_path / "model/vecnormalize.pkl":
        env.save(place)
        loaded = agents.load(name, GAME, allow_code=True).probabilities(observations, masks)
        own = model.policy.get_distribution(scaled, masks).distribution.probs
        np.testing.assert_allclose(loaded, own.detach(), atol=1e-6)
        place.unlink()
    assert agents.load(f"sb3:{tmp_path}/rl_model_16_steps.zip", GAME, allow_code=True).normalisation


@pytest.mark.parametrize(("algorithm", "options"), [(PPO, SHORT), (DQN, {"buffer_size": 100})])
def test_normalising_rewards_alone_needs_no_statistics(tmp_path, algorithm, options):
    env = VecNormalize(envs.sb3_env(GAME, num_envs=2, players=4), norm_obs=False)
    model, name = saved(algorithm, tmp_path, env, **options)
    model.learn(16).save(tmp_path / "model")
    assert agents.load(name, GAME, allow_code=True).normalisation is None


@pytest.mark.parametrize(
    "stacked",
    [
        lambda: VecFrameStack(envs.sb3_env(GAME, num_envs=1, players=4), 2),
        lambda: FlattenObservation(FrameStackObservation(envs.gym_env(GAME, players=4), 2)),
    ],
)
def test_a_model_of_stacked_frames_is_refused_by_name(tmp_path, stacked):
    with pytest.raises(InputError, match="2 stacked frames, as from VecFrameStack"):
        agents.load(saved(PPO, tmp_path, stacked())[1], GAME, allow_code=True)


@pytest.mark.parametrize(
    ("wrapped", "cause"),
    [
        (NormalizeObservation, "other bounds"),
        (lambda env: TransformObservation(env, lambda seen: seen - 9, None), "outside its space"),
    ],
)
@pytest.mark.parametrize("observation", ["summary", "raw"])
def test_a_model_trained_on_changed_observations_is_refused(tmp_path, wrapped, cause, observation):
    env = wrapped(envs.gym_env("stop", players=3, observation=observation))
    model, name = saved(PPO, tmp_path, env, **SHORT | {"batch_size": 8})
    model.learn(8).save(tmp_path / "model")
    with pytest.raises(InputError, match=f"{cause}.*behind a wrapper"):
        agents.load(name, "stop", 3, allow_code=True)


def test_a_callbacks_zip_that_names_no_table_plays_unless_it_has_a_memory(tmp_path):
    for memory in 0, 4:
        model = MaskablePPO(SeatPolicy, envs.gym_env(GAME, players=4), policy_kwargs={"memory": memory})
        model.save(tmp_path / f"{memory}.zip")
    assert arena.evaluate(f"sb3:{tmp_path}/0.zip", game=GAME, games=10, allow_code=True).games == 10
    with pytest.raises(InputError, match="has a memory"):
        agents.load(f"sb3:{tmp_path}/4.zip", GAME, allow_code=True)


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_raw_and_summary_observations_never_share_their_bounds(game):
    spec = Spec.of(game)
    summary, raw = (
        {np.array(spec.observed(kind).layout.bounds(slots)).tobytes() for slots in range(2, 65)}
        for kind in ("summary", "raw")
    )
    assert not summary & raw


@pytest.mark.slow
@pytest.mark.parametrize(("game", "observation"), [("stop", "raw"), ("manaccia", "summary")])
def test_a_recurrent_model_is_shown_at_a_table_what_it_saw_in_gym_env(tmp_path, game, observation):
    rules = {"max_steps": 300}
    env = envs.gym_env(game, players=3, seat=1, opponents="casual", observation=observation, **rules)
    lstm = {"lstm_hidden_size": 6, "n_lstm_layers": 2, "ortho_init": False}
    model, name = saved(RecurrentPPO, tmp_path, env, policy_kwargs=lstm)
    spec = Spec.of(game, 3, rules)
    tables = Tables([spec], 3, 7, journal=True).begin_at(0)
    seated = [agents.load(each, game, 3, rules, allow_code=True) for each in (name, "casual")]
    own, answer = [], seated[0].answer

    def watched(seats, rows, observations, masks):
        probabilities = answer(seats, rows, observations, masks)
        if rows[0] == 1:  # seat 1 of the first table
            own.append([observations[0], masks[0], probabilities[0]])
        return probabilities

    seated[0].answer = watched
    seating = Seating(tables, seated, lambda tables, _: [[1, 0, 1]] * len(tables))
    while tables.game_indices[0] == 0:
        asked, actions = len(own), seating.choose()
        if len(own) > asked:
            own[-1].append(actions[0, 1 % spec.movers])
        tables.advance(actions)

    (seen, _), state, ended = env.reset(seed=7), None, False
    for observed, mask, probabilities, action in own:
        assert not ended
        np.testing.assert_array_equal(observed, seen)
        state = state or (torch.zeros(2, 1, 6),) * 2
        moves, state = model.policy.get_distribution(torch.tensor(seen[None]), state, torch.zeros(1))
        legal = moves.distribution.probs.detach().numpy()[0] * mask
        np.testing.assert_allclose(probabilities, legal / legal.sum(), atol=1e-6)
        seen, _, done, truncated, _ = env.step(action)
        ended = done or truncated
    assert ended
    assert len(own) > 2
