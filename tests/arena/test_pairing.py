import numpy as np
import pytest

from trevite import agents
from trevite.agents import exact
from trevite.arena import evaluate
from trevite.arena.matches import play_games
from trevite.envs.spec import Spec

TABLE = {"game": "stop", "players": 2}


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


@pytest.mark.parametrize("players", [2, 3])
def test_giardino_intervals_without_the_luck_of_the_cards_cover_an_exact_rate(players):
    table = {"game": "giardino_fiorito", "players": players, "rules": {"lives": 2}}
    casual = agents.load("casual", **table)
    truth = exact.exploit(casual)
    results = [evaluate(truth.reply, casual, **table, games=2000, seed=k, paired=True) for k in range(40)]
    covered = sum(low <= truth.best_response_win_rate <= high for low, high in (r.ci95 for r in results))
    low, high = evaluate(truth.reply, casual, **table, games=2000).ci95
    assert covered >= 34
    assert max(each.ci95[1] - each.ci95[0] for each in results) < (high - low) / 3


def test_the_luck_of_a_table_sums_to_zero_and_averages_to_zero_also_in_truncated_games():
    spec = Spec.of("giardino_fiorito", 7, {"max_steps": 25})

    def shares(less_luck):
        expert, out = [agents.load("expert", game=spec.game.id, players=7)], np.zeros((20_000, 7))
        played = play_games(
            spec, expert, lambda k: np.zeros((len(k), 7)), len(out), 0, control_variate=less_luck
        )
        for games, each, _ in played:
            out[games] = each
        return out

    luck = shares(False) - shares(True)
    assert np.abs(luck.sum(axis=1)).max() < 1e-9
    assert luck.std() > 0.1
    assert np.abs(luck.mean(axis=0)).max() < 4 * luck.std() / len(luck) ** 0.5


def test_a_few_paired_games_leave_room_for_one_unseen_game_and_no_more():
    def width(game):
        return np.ptp(evaluate("expert", "expert", game=game, players=2, games=200, paired=True).ci95)

    unseen = 1 - 0.025 ** (1 / 200)
    assert width("stop") == pytest.approx(2 * unseen, rel=0.02)
    assert unseen < width("giardino_fiorito") < 1.3 * unseen
