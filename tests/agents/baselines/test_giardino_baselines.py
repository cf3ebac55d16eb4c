import pytest
from players import Rule

from trevite import agents, arena
from trevite.envs.giardino_fiorito.observation import EDGE, LEAD


def counts_at_stake_one(observations, masks):
    return 3 * observations[:, LEAD + 1]


def stakes_the_most_on_an_edge(observations, masks):
    return counts_at_stake_one(observations, masks) + (masks[:, 1] + masks[:, 2]) * (
        observations[:, EDGE] > 0
    )


def win_rate(agent, against):
    return arena.evaluate(agent, against, game="giardino_fiorito", games=50_000).win_rate


def test_counting_wins_036_among_blind_bettors():
    assert win_rate(Rule(counts_at_stake_one), "casual") == pytest.approx(0.36, abs=0.01)


def test_stake_one_wins_022_among_counters_who_stake_the_most():
    bold = Rule(stakes_the_most_on_an_edge)
    assert win_rate(Rule(counts_at_stake_one), bold) == pytest.approx(0.22, abs=0.01)
    assert win_rate(bold, bold) == pytest.approx(0.25, abs=0.01)


def test_the_expert_beats_casual_and_a_counter_who_never_raises():
    for against in "casual", Rule(counts_at_stake_one):
        assert arena.evaluate("expert", against, game="giardino_fiorito", games=30_000).verdict == "better"


@pytest.mark.parametrize(
    ("turned", "lives", "expected"),
    [
        (["2D"], [3, 3, 3], "sopra 1"),  # a lead of one card does not pay for two pot cards
        (["2D", "3D", "4D"], [3, 3, 3], "sopra 3"),
        (["7D", "8D", "9D"], [3, 2, 3], "sotto 2"),
        (["2D"], [7, 3, 2], "sopra 3"),  # with most of the lives, the pot costs less than it seems
        (["2D", "3D"], [5, 3], "sopra 3"),  # an even bet
        (["2D", "3D"], [3, 3], "sopra 1"),
    ],
)
def test_the_expert_sizes_its_stake_by_the_edge_and_the_lives(turned, lives, expected):
    table = {"dealer": 1, "lives": lives, "flower": "margherite", "turned": turned}
    assert agents.load("expert").move({"game": "giardino_fiorito", "seat": 0, **table})["move"] == expected
