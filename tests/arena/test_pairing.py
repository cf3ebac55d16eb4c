import re

import numpy as np
import pytest

from trevite import agents
from trevite.agents import exact
from trevite.arena import evaluate
from trevite.arena.matches import play_games
from trevite.common import progress
from trevite.envs.spec import Spec

TABLE = {"game": "stop", "players": 2}


@pytest.mark.slow
def test_paired_intervals_cover_an_exact_rate_and_are_narrower():
    expert = agents.load("expert", **TABLE)
    truth = exact.exploit(expert, expert.spec)
    results = [
        evaluate(truth.reply, expert, **TABLE, games=4000, seed=seed, paired=True) for seed in range(40)
    ]
    covered = sum(
        low <= truth.best_response_win_rate <= high for low, high in (each.ci95 for each in results)
    )
    low, high = evaluate(truth.reply, expert, **TABLE, games=4000).ci95
    assert covered >= 34
    assert max(each.ci95[1] - each.ci95[0] for each in results) < (high - low) / 2


def test_an_agent_paired_with_itself_is_not_distinguishable():
    result = evaluate("casual", "casual", **TABLE, games=1000, paired=True)
    assert result.verdict == "not distinguishable"
    assert result.ci95[0] < 0.5 < result.ci95[1]


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3])
def test_giardino_intervals_with_the_games_control_variate_cover_an_exact_rate(players):
    table = {"game": "giardino_fiorito", "players": players, "rules": {"lives": 2}}
    casual = agents.load("casual", **table)
    truth = exact.exploit(casual)
    results = [evaluate(truth.reply, casual, **table, games=2000, seed=k, paired=True) for k in range(40)]
    covered = sum(low <= truth.best_response_win_rate <= high for low, high in (r.ci95 for r in results))
    low, high = evaluate(truth.reply, casual, **table, games=2000).ci95
    assert covered >= 34
    assert max(each.ci95[1] - each.ci95[0] for each in results) < (high - low) / 3


def test_the_control_variates_of_a_table_sum_to_zero_and_average_to_zero_also_in_truncated_games():
    spec = Spec.of("giardino_fiorito", 7, {"max_steps": 25})

    def shares(control_variate):
        expert = agents.load("expert", game=spec.game.id, players=7)
        by_game = np.zeros((20_000, 7))
        for finished in play_games(
            spec, [expert], lambda k: np.zeros((len(k), 7)), 20_000, 0, control_variate=control_variate
        ):
            by_game[finished.games] = finished.shares
        return by_game

    variates = shares(False) - shares(True)
    assert np.abs(variates.sum(axis=1)).max() < 1e-9
    assert variates.std() > 0.1
    assert np.abs(variates.mean(axis=0)).max() < 4 * variates.std() / len(variates) ** 0.5


def test_a_few_paired_games_allow_for_one_unseen_game_and_no_more():
    def width(game):
        return np.ptp(evaluate("expert", "expert", game=game, players=2, games=200, paired=True).ci95)

    unseen = 1 - 0.025 ** (1 / 200)
    assert width("stop") == pytest.approx(2 * unseen, rel=0.02)
    assert unseen < width("giardino_fiorito") < 1.3 * unseen


def test_a_paired_evaluation_reports_the_games_of_both_plays(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 0)
    evaluate("expert", "casual", **TABLE, games=300, paired=True, progress=True)
    counts = [int(count) for count in re.findall(r"(\d+) of 600 games", capsys.readouterr().err)]
    assert 300 in counts
    assert counts[-1] == 600
