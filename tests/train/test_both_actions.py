import json

import numpy as np
import pytest
from training import tiny, weights_hash

from trevite.agents import exact
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.train import Collector, train
from trevite.train.config import load_config
from trevite.train.config.unused import check_unused_keys
from trevite.train.learner import Learner
from trevite.train.ppo.both_actions import both_action_targets
from trevite.train.ppo.hyperparameters import configured, hyperparameters_at
from trevite.train.rollout import round_ends as round_ends_module
from trevite.train.rollout.buffer import PENDING, TERMINAL
from trevite.train.rollout.round_ends import round_ends
from trevite.train.sweep.plan import read_plan

BOTH = {
    "ppo__both_actions": True,
    "ppo__gae_lambda": 0,
    "network__critic": ["players", "fair_share", "standing", "lives", "dealer"],
}


def second_rollout(agent, **changes):
    collector = Collector(tiny(**BOTH | changes), agent)
    collector.play(1000)
    collector.buffer.keep_pending()
    played = collector.play(1000)
    rows = collector.buffer.new_rows()
    assert len(rows) == played < collector.buffer.size
    return collector, rows


def test_the_action_that_was_played_leads_where_the_game_went():
    collector, rows = second_rollout("expert")
    buffer = collector.buffer
    ends = round_ends(collector, rows)
    played = 2 * np.arange(len(rows)) + buffer.actions[rows]
    next_rows = buffer.next_index[rows]

    has_ended = ~ends.goes_on[played] & (next_rows != PENDING)
    assert (next_rows[has_ended] == TERMINAL).all()
    wins = 1.0 * (buffer.payoffs(rows[has_ended]) > 0)
    assert set(wins) == {0, 1}
    assert ends.outcomes[played][has_ended] == pytest.approx(wins, abs=1e-6)

    # A King's stop takes a seat's turn away, so a few decide next in a later round.
    goes_on = next_rows >= 0
    is_the_same = (ends.critic_inputs[played][goes_on] == buffer.critic_inputs[next_rows[goes_on]]).all(
        axis=1
    )
    assert is_the_same.mean() > 0.9
    assert (ends.critic_inputs[played] != ends.critic_inputs[played ^ 1]).any(axis=1).mean() > 0.2


def test_the_gradient_is_the_same_whichever_action_was_sampled():
    collector, rows = second_rollout("random", ppo__normalize_advantage=False)
    buffer = collector.buffer
    buffer.probabilities[:] = 0.9, 0.1
    settings = hyperparameters_at(configured(collector.config), 1)

    def targets_after(action):
        buffer.actions[:] = action
        return both_action_targets(collector, rows, lambda inputs: 0 * inputs.observations[:, 0], settings)

    keep, swap = targets_after(0), targets_after(1)
    # The loss's gradient is the advantage over the probability, times that probability's gradient.
    assert keep.advantages[rows] / 0.9 == pytest.approx(-swap.advantages[rows] / 0.1, abs=1e-5)
    assert keep.advantages[rows].std() > 0.1
    assert keep.returns == pytest.approx(swap.returns, abs=1e-5)

    ends = round_ends(collector, rows)
    share_of_lives = ends.observations[:, STANDING] * ends.observations[:, FAIR_SHARE]
    expected = (ends.outcomes + ends.goes_on * share_of_lives).reshape(-1, 2) @ [0.9, 0.1]
    before = buffer.observations[rows]
    assert (keep.returns[rows] + before[:, STANDING]) * before[:, FAIR_SHARE] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    "changes", [{}, {"ppo__backend": "autograd", "network__critic": "observation"}], ids=str
)
def test_it_learns_two_player_stop_from_few_decisions(changes):
    changes = changes | {"ppo__learning_rate": {"start": 0.02, "end": 0}}
    config = tiny(**BOTH | changes, players=2, steps=60_000, tables=250, temperature=0.1)
    agent = Learner(config).learn().algorithm.evaluated_agent()
    assert exact.exploit(agent).gain < 0.003  # eight seeds each gave 0.0012


@pytest.mark.slow
def test_a_run_resumed_on_other_threads_ends_as_one_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(round_ends_module, "PART_ROWS", 100)

    def run(name, threads, **options):
        config = tiny(**BOTH, threads=threads, steps=4000, evaluation__against=[])
        return train(config, tmp_path / name, **options)

    alone = run("alone", 1)
    assert json.loads((alone.folder / "run.json").read_text())["advantages"] == "both_actions"
    run("stopped", 3, callback=lambda names, _: names["self"].num_timesteps < 2000)
    assert weights_hash(run("stopped", 2, resume=True).agent) == weights_hash(alone.agent)


@pytest.mark.parametrize(
    "overrides",
    [
        {"opponents": "expert"},
        {"network.memory": 8},
        {"observation": "raw", "network.critic": "state"},
        {"ppo.gae_lambda": 0.5},
        {"game": "giardino_fiorito", "network.critic": ["lives"]},
    ],
    ids=str,
)
def test_an_override_that_rules_it_out_is_reported_and_trains_by_gae(overrides, capsys):
    assert load_config("stop").plays_both_actions
    config = load_config("stop", overrides)
    check_unused_keys("stop", overrides, config)
    assert capsys.readouterr().err.startswith("warning: ppo.both_actions has no effect")
    assert not config.plays_both_actions


@pytest.mark.parametrize(("lambdas", "warns"), [([0, 0.5], True), ([0], False)])
def test_a_sweep_says_so_if_only_some_settings_play_both_actions(lambdas, warns, capsys):
    read_plan({"config": "stop", "grid": {"ppo.gae_lambda": lambdas}})
    assert ("ppo.both_actions has no effect in some" in capsys.readouterr().err) == warns
