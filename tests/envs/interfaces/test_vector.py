"""Both vector faces must play exactly the episodes of the single Gymnasium face."""

import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import VecMonitor

from trevite import envs

TABLES, EPISODES, SEED = 4, 12, 9
CASES = [
    ("stop", {"players": 5, "lives": 1}),
    ("stop", {"players": 12, "lives": 2, "seat": 11, "slots": 14, "max_steps": 90}),
    ("giardino_fiorito", {"players": 5, "lives": 1}),
    ("giardino_fiorito", {"players": 3, "max_steps": 7}),
    ("salta_cavallo", {"players": 4, "lives": 1}),
    ("manaccia", {"players": 3, "decks": 1, "ticks": 2, "max_steps": 120}),
]


def last_legal(masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def single_episodes(game, options):
    """Each episode is its observations and masks in turn, then the last observation and the outcome."""
    env, episodes = envs.gym_env(game, opponents="random", **options), []
    for index in range(EPISODES):
        observation, _ = env.reset(seed=None if index else SEED)
        episode, outcome = [], [0, False, False]
        while not any(outcome):
            episode.append((observation.tolist(), env.action_masks().tolist()))
            observation, *outcome, _ = env.step(last_legal(env.action_masks()))
        episodes.append([*episode, (observation.tolist(), *outcome)])
    return episodes


class Episodes:
    def __init__(self):
        self.open, self.closed = [[] for _ in range(TABLES)], [[] for _ in range(TABLES)]

    def enough(self):
        return min(map(len, self.closed)) >= EPISODES // TABLES

    def note(self, table, before, mask, last, reward, terminated, truncated):
        self.open[table].append((before.tolist(), mask.tolist()))
        if terminated or truncated:
            self.closed[table].append([*self.open[table], (last.tolist(), reward, terminated, truncated)])
            self.open[table] = []
        else:
            assert reward == 0

    def in_order(self):
        return [self.closed[index % TABLES][index // TABLES] for index in range(EPISODES)]


def gymnasium_episodes(game, options, mode):
    env = envs.vector_env(game, TABLES, opponents="random", autoreset_mode=mode, strict=True, **options)
    observations, infos = env.reset(seed=SEED)
    episodes, restarting = Episodes(), np.zeros(TABLES, bool)
    while not episodes.enough():
        before, masks = observations, env.action_masks()
        assert before in env.observation_space
        assert (infos["action_mask"] == masks).all()
        observations, rewards, terminated, truncated, infos = env.step(last_legal(masks))
        assert not (rewards[restarting].any() or terminated[restarting].any() or truncated[restarting].any())
        for table in np.flatnonzero(~restarting):
            last = infos.get("final_obs", observations)[table]
            episodes.note(
                table, before[table], masks[table], last, rewards[table], terminated[table], truncated[table]
            )
        restarting = (terminated | truncated) & (mode == "NextStep")
    return episodes.in_order()


def sb3_episodes(game, options):
    env, episodes = envs.sb3_env(game, TABLES, opponents="random", strict=True, **options), Episodes()
    env.seed(SEED)
    observations = env.reset()
    while not episodes.enough():
        before, masks = observations, get_action_masks(env)
        observations, rewards, done, infos = env.step(last_legal(masks))
        for table, info in enumerate(infos):
            last = info.get("terminal_observation")
            truncated = info.get("truncated", False)
            terminated = done[table] and not truncated
            episodes.note(table, before[table], masks[table], last, rewards[table], terminated, truncated)
    return episodes.in_order()


@pytest.mark.slow
@pytest.mark.parametrize(("game", "options"), CASES)
def test_the_vector_interfaces_show_and_pay_what_the_single_one_does(game, options):
    expected = single_episodes(game, options)
    assert gymnasium_episodes(game, options, "NextStep") == expected
    assert gymnasium_episodes(game, options, "SameStep") == expected
    assert sb3_episodes(game, options) == expected


def test_stock_sb3_adds_no_value_to_a_truncations_settlement():
    env = envs.sb3_env("stop", 8, players=3, opponents="random", max_steps=3)
    rollout = MaskablePPO("MlpPolicy", env, n_steps=8, n_epochs=1, seed=0).learn(64).rollout_buffer
    assert rollout.episode_starts[1:].any()
    assert not rollout.rewards.any()  # all three are still in, and share nothing


def test_equal_players_earn_zero_although_many_are_out_before_they_act():
    env = RecordEpisodeStatistics(envs.vector_env("giardino_fiorito", 20_000, 4, opponents="random", lives=1))
    _, infos = env.reset(seed=0)
    assert (infos["action_mask"].sum(axis=1) == 1).mean() > 0.15
    returns, rng = np.full(20_000, np.nan), np.random.default_rng(0)
    while np.isnan(returns).any():
        infos = env.step((rng.random((20_000, 6)) * infos["action_mask"]).argmax(axis=1))[4]
        if "episode" in infos:
            returns = np.where(np.isnan(returns) & infos["_episode"], infos["episode"]["r"], returns)
    assert abs(returns.mean()) < 4 * returns.std() / 20_000**0.5


def test_a_reset_without_a_seed_deals_new_games():
    env = envs.vector_env("stop", 16)
    first = env.reset(seed=1)[0]
    assert (env.reset()[0] != first).any()
    assert (env.reset(seed=1)[0] == first).all()


def test_masked_actions_are_marked_and_warned_of_once():
    gym, sb3 = envs.vector_env("giardino_fiorito", 2, lives=1), envs.sb3_env("giardino_fiorito", 2, lives=1)
    gym.reset(seed=0)
    sb3.seed(0)
    sb3.reset()
    with pytest.warns(UserWarning, match="masked action") as caught:
        assert gym.step([0, 5])[4]["_illegal_action"].tolist() == [False, True]
        assert [info.get("illegal_action") for info in sb3.step(np.array([0, 5]))[3]] == [None, 5]
        gym.step([5, 5])
    assert len(caught) == 2


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 6], "from 0 to 5"),
        ([0], r"integers of shape \(2,\)"),
        ([0.0, 0.0], "integers"),
        ([0, 5], "legal"),
    ],
)
def test_bad_actions_are_refused_and_change_nothing(actions, cause):
    env, twin = (envs.vector_env("giardino_fiorito", 2, lives=1, strict=True) for _ in range(2))
    with pytest.raises(envs.InputError, match="call reset"):
        env.step([0, 0])
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(envs.InputError, match=cause):
        env.step(actions)
    assert (env.step([0, 0])[0] == twin.step([0, 0])[0]).all()


def test_set_ups_and_unknown_autoreset_modes_are_refused():
    with pytest.raises(envs.InputError, match="no set-up options"):
        envs.vector_env("stop", 2).reset(options={"dealer": 1})
    with pytest.raises(envs.InputError, match="autoreset_mode"):
        envs.vector_env("stop", 2, autoreset_mode="Never")


def test_stock_maskable_ppo_learns_to_beat_random_play_on_the_sb3_interface():
    env = VecMonitor(envs.sb3_env("stop", 256, 2, opponents="random", lives=1))
    model = MaskablePPO("MlpPolicy", env, 3e-3, n_steps=8, batch_size=512, n_epochs=2, seed=0).learn(16_000)
    mean, spread = evaluate_policy(model, env, 4096)
    assert mean > 4 * spread / 4096**0.5
