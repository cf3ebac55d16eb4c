from trevite import agents
from trevite.agents import exact
from trevite.arena import evaluate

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
