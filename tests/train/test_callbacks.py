"""Stable-Baselines3's callbacks work as it documents them, or are refused by name."""

import copy
import csv
import signal
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.logger import KVWriter, configure
from stable_baselines3.common.monitor import Monitor
from torch.optim import SGD
from training import tiny, weights_hash

from trevite import agents, arena, envs
from trevite.train import Collector, train
from trevite.train.learner import Learner
from trevite.train.runs.run import Interrupted

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Does(sb3.BaseCallback):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def _on_training_start(self):
        self.change(self.model)

    def _on_step(self):
        return True


class Answers(sb3.BaseCallback):
    def __init__(self, answer):
        super().__init__()
        self.answer = answer

    def _on_step(self):
        return self.answer


class AtCall(sb3.BaseCallback):
    def __init__(self, call, change):
        super().__init__()
        self.call, self.change = call, change

    def _on_step(self):
        if self.n_calls == self.call:
            self.change(self.model)


def ctrl_c(_):
    signal.raise_signal(signal.SIGINT)


def learned(callback=None, **changes):
    return weights_hash(Learner(tiny(**changes), callbacks=callback).learn(3000).algorithm.frozen_agent())


def assigns(name, value):
    return Does(lambda model: setattr(model, name, value))


ASSIGNED = {
    "ppo.ent_coef": (0.5, {}),
    "ppo.barrier_coef": (0.5, {}),
    "ppo.clip_range": (0.001, {}),
    "ppo.clip_range_vf": (0.001, {}),
    "ppo.target_kl": (1e-9, {}),
    "ppo.batch_size": (100, {}),
    "ppo.n_epochs": (2, {}),
    "ppo.learning_rate": (0.01, {}),
    "ppo.gamma": (0.5, {}),
    "ppo.gae_lambda": (1.0, {}),
    "ppo.vf_coef": (3.0, {}),
    "ppo.max_grad_norm": (0.01, {}),
    "ppo.normalize_advantage": (False, {}),
    "ppo.unroll": (2, {"network.memory": 3}),
    "ppo.predict_coef": (0.1, {"ppo.predict": ["card"]}),
    "shaping": (0.0, {}),
    "mmd.magnet_coef": (2.0, {"algorithm": "mmd"}),
    "mmd.proximal_coef": (2.0, {"algorithm": "mmd"}),
    "mmd.magnet_rate": (1.0, {"algorithm": "mmd"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("key", ASSIGNED)
def test_a_setting_that_a_callback_assigns_acts_as_the_same_in_a_config(key):
    value, changes = ASSIGNED[key]
    assigned = learned(assigns(key.split(".")[-1], value), **changes)
    assert assigned == learned(**changes, **{key: value}) != learned(**changes)


def test_every_other_key_of_a_config_is_refused_to_a_callback():
    config = tiny()
    model = Learner(config).algorithm.sb3_model
    keys = {key for section in (config, config.ppo, config.mmd, config.network) for key, _ in section}
    acting = {key.split(".")[-1] for key, (_, changes) in ASSIGNED.items() if not changes}
    for key in keys - acting:
        with pytest.raises(envs.InputError, match=key):
            setattr(model, key, 1)
    model.best_score = 3  # a callback's own attribute


def test_a_callback_reads_the_settings_of_the_current_update():
    seen = []
    config = tiny(steps=2000, ppo__barrier_coef={"start": 0.2, "end": 0})
    Learner(config, callbacks=lambda names, _: seen.append(names["self"].barrier_coef)).learn()
    assert seen == pytest.approx([0.2, 0.1], abs=0.01)


def test_a_learning_rate_written_into_the_optimiser_acts():
    written = learned(Does(lambda model: model.policy.optimizer.param_groups[0].update(lr=0.01)))
    assert written == learned(ppo__learning_rate=0.01)


def test_target_kl_ends_an_update_early():
    learner = Learner(tiny(ppo__n_epochs=10), callbacks=assigns("target_kl", 1e-9)).learn(3000)
    assert learner.logger.name_to_value["train/n_updates"] == 3


@pytest.mark.parametrize(
    ("callback", "named"),
    [
        (Does(lambda model: setattr(model, "policy", copy.deepcopy(model.policy))), "policy_kwargs"),
        (
            Does(lambda model: setattr(model.policy, "action_net", copy.deepcopy(model.policy.action_net))),
            "replaced",
        ),
        (assigns("n_steps", 64), "ppo.rollout"),
        (assigns("entropy_coef", 0.1), "did you mean ent_coef"),
        (assigns("barier_coef", 0.1), "did you mean barrier_coef"),
        (assigns("n_epochs", 0), "n_epochs must be a number from 1 up"),
        (assigns("ent_coef", "auto"), "ent_coef must be a number"),
        (Does(lambda model: model.get_env().env_method("reset")), "training_env"),
        (Does(lambda model: model.rollout_buffer.rewards), "rollout_buffer"),
        (Does(lambda model: setattr(model, "rollout_buffer", None)), "rollout_buffer"),
        (Does(lambda model: model.set_env(envs.gym_env("stop", 3))), "set_env"),
        (Does(lambda model: model.set_random_seed(1)), "set_random_seed"),
        (Does(lambda model: setattr(model.policy, "optimizer", SGD(model.policy.parameters()))), "replaced"),
        (lambda names, _: names["rewards"], "rewards"),
        (lambda names, _: names.get("infos", []), "infos"),
        (lambda names, _: "dones" in names, "dones"),
        (sb3.StopTrainingOnMaxEpisodes(5), "StopTrainingOnMaxEpisodes"),
        (sb3.BaseCallback, "a callback is"),
    ],
)
def test_what_cannot_work_is_refused_by_name(callback, named, tmp_path):
    with pytest.raises(envs.InputError, match=named):
        train(tiny(), tmp_path, progress=False, callback=callback)
    assert not (tmp_path / "agent.safetensors").exists()


def test_stock_callbacks_functions_and_an_own_tracker_all_work(tmp_path, capsys):
    class Tracker(KVWriter):
        rows = []  # noqa: RUF012

        def write(self, key_values, key_excluded, step=0):
            self.rows.append(dict(key_values))

        def close(self):
            pass

    seen = []
    env = Monitor(envs.gym_env("stop", 3))
    evaluation = sb3.EvalCallback(env, eval_freq=3, n_eval_episodes=4, best_model_save_path=tmp_path / "best")
    callbacks = [
        Does(lambda model: model.logger.output_formats.append(Tracker())),
        lambda names, _: seen.append(dict(names["self"].logger.name_to_value)),
        evaluation,
        sb3.LogEveryNTimesteps(2000),
        sb3.ProgressBarCallback(),
    ]
    run = train(tiny(), tmp_path / "run", progress=False, callback=callbacks)
    assert len(seen) == 6
    assert all(0 < row["train/entropy"] < 0.7 for row in seen)
    assert -0.5 <= evaluation.last_mean_reward <= 1
    assert (tmp_path / "best" / "best_model.zip").exists()
    assert {"train/value_loss", "eval/mean_reward", "time/fps"} <= {
        key for row in Tracker.rows for key in row
    }
    assert callbacks[-1].pbar.n == 6000
    assert weights_hash(run.agent) == weights_hash(train(tiny(), tmp_path / "plain", progress=False).agent)


def test_an_evaluation_that_would_never_come_is_refused(tmp_path):
    with pytest.raises(envs.InputError, match="eval_freq=10,000"):
        train(tiny(), tmp_path, callback=sb3.EvalCallback(Monitor(envs.gym_env("stop", 3))))


@pytest.mark.parametrize(
    "changes",
    [
        {"temperature": 0.2, "network__slots": 2, "variants": [{}, {"lives": 1}]},
        {"temperature": 0.2, "network__memory": 4, "network__critic": "state", "game": "giardino_fiorito"},
    ],
)
def test_the_zip_that_a_callback_saves_plays_as_the_runs_agent(changes, tmp_path):
    config = tiny(steps=2000, **changes)
    run = train(config, tmp_path / "run", progress=False, callback=sb3.CheckpointCallback(1, tmp_path))
    saved = tmp_path / f"rl_model_{run.steps}_steps.zip"
    result = arena.evaluate(f"sb3:{saved}", "casual", games=60, seed=0, paired=True, allow_code=True)
    assert result.win_rate == run.results["casual"].win_rate
    assert weights_hash(agents.load(f"sb3:{saved}", allow_code=True)) == weights_hash(run.agent)

    model, env = MaskablePPO.load(saved), envs.gym_env(config.game, 3)
    seen, info = env.reset(seed=0)
    memory = [np.zeros((1, 4), np.float32)] * bool(run.agent.seat_memory)
    expected = run.agent.probabilities(seen[None], info["action_mask"][None], *memory)[0]
    masks = np.tile(info["action_mask"], (4000, 1))
    actions, state = model.predict(np.tile(seen, (4000, 1)), action_masks=masks)
    assert np.bincount(actions, minlength=len(expected)) / 4000 == pytest.approx(expected, abs=0.03)
    if memory:
        assert state[0][0] == pytest.approx(memory[0][0], abs=1e-6)
        forced = np.eye(len(expected))[actions]
        assert np.array_equal(model.predict(np.tile(seen, (4000, 1)), state, None, True, forced)[1], state)


@pytest.mark.parametrize(
    "callback",
    [
        Answers(np.False_),
        lambda *_: np.False_,
        [Answers(False), Answers(None)],
        sb3.EveryNTimesteps(1, sb3.CallbackList([Answers(False), Answers(None)])),
    ],
)
def test_any_false_stops_the_run_and_no_answer_overrules_it(callback):
    assert Learner(tiny(), callbacks=callback).learn(3000).steps < 2000


def change_everything(model):
    model.ent_coef, model.n_epochs, model.target_kl = np.float32(0.3), np.int64(2), 0.5
    model.learning_rate, model.clip_range = 0.01, lambda _: 0.05
    model.lr_schedule = lambda remaining: 0.03 if remaining > 0.25 else 0.001
    model.policy.optimizer.param_groups[0]["betas"] = 0.5, 0.9
    model.policy.action_net.bias.requires_grad_(False)


@pytest.mark.slow
def test_what_a_callback_assigned_survives_a_resume_without_it(tmp_path, capsys):
    config = tiny(evaluation__against=[])  # with a checkpoint in the very update that assigns
    whole = train(config, tmp_path / "whole", progress=False, callback=AtCall(2, change_everything))
    with pytest.raises(Interrupted, match=r"same callback, .*without the callbacks, run: trevite"):
        callbacks = [AtCall(1, ctrl_c), AtCall(2, change_everything)]
        train(config, tmp_path / "cut", progress=False, callback=callbacks)
    assert [int(path.stem) // 1000 for path in (tmp_path / "cut/checkpoints").iterdir()] == [2]
    assert weights_hash(train(tmp_path / "cut", resume=True).agent) == weights_hash(whole.agent)
    assert "without its callbacks AtCall" in capsys.readouterr().err

    for later in sorted((whole.folder / "checkpoints").iterdir())[1:]:  # as after a crash
        later.unlink()
    assert weights_hash(train(whole.folder, resume=True, progress=False).agent) == weights_hash(whole.agent)


def test_an_evaluation_plays_legal_moves_and_keeps_its_best_across_a_resume(tmp_path):
    def evaluation():
        env = Monitor(envs.gym_env("giardino_fiorito", 3, strict=True))
        return sb3.EvalCallback(env, eval_freq=2, n_eval_episodes=3, best_model_save_path=tmp_path, verbose=0)

    config, first, second = tiny(game="giardino_fiorito", steps=4000), evaluation(), evaluation()
    unbeaten = AtCall(2, lambda model: (setattr(first, "best_mean_reward", 2.0), ctrl_c(model)))
    with pytest.raises(Interrupted):
        train(config, tmp_path / "run", progress=False, callback=[first, unbeaten])
    best = (tmp_path / "best_model.zip").read_bytes()
    train(tmp_path / "run", resume=True, progress=False, callback=second)
    assert (second.n_calls, (tmp_path / "best_model.zip").read_bytes()) == (4, best)
    assert "eval/mean_reward" in (tmp_path / "run/progress.csv").read_text()


def test_weights_that_a_callback_loads_at_the_end_are_the_runs_agent(tmp_path):
    class Zeroes(Answers):
        def _on_training_end(self):
            self.model.policy.action_net.weight.data.zero_()

    run = train(tiny(steps=2000), tmp_path, progress=False, callback=Zeroes(True))
    assert not run.agent.layers[-1][0].any()


SB3_KEYS = (
    "rollout/ep_len_mean rollout/ep_rew_mean time/fps time/iterations time/time_elapsed time/total_timesteps "
    "train/approx_kl train/clip_fraction train/clip_range train/entropy_loss train/explained_variance "
    "train/learning_rate train/loss train/n_updates train/policy_gradient_loss train/value_loss"
)


def test_any_key_can_be_read_and_sb3s_own_are_there_even_after_a_dump(tmp_path):
    def read(names, _):
        figures = names["self"].logger.name_to_value
        assert figures["no/such"] == 0
        assert set(SB3_KEYS.split()) <= figures.keys()

    own = Does(lambda model: model.set_logger(configure(str(tmp_path / "own"), ["csv"])))
    train(tiny(), tmp_path / "run", progress=False, callback=[own, sb3.LogEveryNTimesteps(1), read])
    for folder in "own", "run":
        rows = list(csv.DictReader((tmp_path / folder / "progress.csv").read_text().splitlines()))
        assert len([row for row in rows if row["rollout/ep_rew_mean"]]) == 6
        assert "no/such" not in rows[0]
    assert any((tmp_path / "run/tensorboard").iterdir())


def test_the_logged_payoff_and_length_are_those_of_whole_games():
    config = tiny(opponents="expert", steps=40_000, ppo__learning_rate=0, ppo__rollout=20_000)
    model = Learner(config).learn(40_000)
    played, figures = (
        Collector(config, model.evaluated_agent()).collect_games(3000),
        model.logger.name_to_value,
    )
    assert figures["rollout/ep_rew_mean"] == pytest.approx(played.returns[played.dones].mean(), abs=0.05)
    assert figures["rollout/ep_rew_mean"] < -0.1
    assert figures["rollout/ep_len_mean"] == pytest.approx(1 / played.dones.mean(), rel=0.05)
    assert {round(episode["r"], 5) for episode in model.algorithm.sb3_model.ep_info_buffer} == {1, -0.5}


@pytest.mark.parametrize("name", ["perceptron", "tape"])
def test_a_zip_that_an_earlier_release_saved_opens_and_plays_as_it_did(name):
    path = FIXTURES / "callback-zips" / f"{name}.zip"
    recorded = np.load(path.with_suffix(".npz"))
    agent = agents.load(f"sb3:{path}", allow_code=True)
    memory = np.zeros((recorded["masks"].shape[1], agent.seat_memory), np.float32)
    steps = zip(recorded["observations"], recorded["masks"], recorded["probabilities"], strict=True)
    for observations, masks, expected in steps:
        played = agent.probabilities(observations, masks, *[memory] * bool(agent.seat_memory))
        assert played == pytest.approx(expected, abs=1e-4)
    assert MaskablePPO.load(path).num_timesteps >= 2000
