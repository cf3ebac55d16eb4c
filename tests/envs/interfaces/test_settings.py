"""What Gymnasium and Stable-Baselines3 let a user set takes effect, or is refused."""

import numpy as np
import pytest
from gymnasium.utils import seeding

from trevite import envs


def steps(env, count=30):
    return [env.step(np.zeros(env.num_envs, int))[0].tolist() for _ in range(count)]


def test_assigned_opponents_play_as_if_the_environment_had_been_made_with_them():
    made, assigned, left = (
        envs.sb3_env("stop", 4, opponents=name) for name in ("random", "expert", "expert")
    )
    assigned.set_attr("opponents", "random")
    for env in made, assigned, left:
        env.seed(1)
        env.reset()
    assert steps(made) == steps(assigned) != steps(left)


@pytest.mark.parametrize(("name", "indices"), [("lives", None), ("players", None), ("opponents", [0])])
def test_a_setting_that_cannot_take_effect_is_refused(name, indices):
    with pytest.raises(envs.InputError, match=name):
        envs.sb3_env("stop", 2).set_attr(name, 2, indices)


def test_a_seed_of_gymnasiums_own_repeats():
    seed, env = seeding.np_random()[1] | 1 << 127, envs.gym_env("stop")
    first, again, other = (
        [env.reset(seed=each + k)[0].tolist() for k in range(5)] for each in (seed, seed, seed // 2)
    )
    assert first == again != other


@pytest.mark.parametrize("make", [lambda: envs.gym_env("stop"), lambda: envs.vector_env("stop", 3)])
def test_an_assigned_generator_decides_the_games(make):
    def dealt(seed):
        env = make()
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tolist() for _ in range(5)]

    assert dealt(1) == dealt(1) != dealt(2)


def test_a_list_of_seeds_deals_each_table_as_a_single_environment_would():
    observations, _ = envs.vector_env("stop", 3).reset(seed=[7, 8, 7])
    assert observations.tolist() == [envs.gym_env("stop").reset(seed=seed)[0].tolist() for seed in (7, 8, 7)]


def test_without_autoreset_a_mask_resets_some_tables_and_leaves_the_rest():
    env = envs.vector_env("stop", 8, lives=1, autoreset_mode="Disabled")
    env.reset(seed=0)
    before, _, ended, *_ = env.step(np.zeros(8, int))
    with pytest.raises(envs.InputError, match="reset_mask"):
        env.step(np.zeros(8, int))
    after, _ = env.reset(options={"reset_mask": ended})
    assert 0 < ended.sum() < 8
    assert ((after != before).any(axis=1) == ended).all()
    env.step(np.zeros(8, int))


def test_an_action_of_the_wrong_type_is_named():
    env = envs.gym_env("stop")
    env.reset(seed=0)
    with pytest.raises(envs.InputError, match="float"):
        env.step(1.0)


def test_opponents_that_run_code_are_allowed_as_the_error_advises(tmp_path):
    (tmp_path / "own_opponent.py").write_text("from trevite import agents\nmine = agents.load('casual')\n")
    name = f"py:{tmp_path / 'own_opponent.py'}:mine"
    with pytest.raises(envs.InputError, match="allow_code=True"):
        envs.gym_env("stop", opponents=name)
    assert envs.gym_env("stop", opponents=name, allow_code=True).reset(seed=0)[0].any()


def test_opponents_assigned_in_mid_game_take_over_at_once():
    def played(make, step, later):
        env = make()
        env.reset(seed=1)
        before = [step(env) for _ in range(2)]
        if later:
            env.opponents = later
        return before, [step(env) for _ in range(6)]

    for make, step in [
        (lambda: envs.gym_env("stop", 4, lives=9), lambda env: env.step(0)[0].tolist()),
        (lambda: envs.vector_env("stop", 2, lives=9), lambda env: env.step([0, 0])[0].tolist()),
    ]:
        left, same, other = (played(make, step, later) for later in (None, "expert", "random"))
        assert left == same
        assert left[0] == other[0] and left[1] != other[1]
