import numpy as np
import pytest
from players import Rule, stop_view

from trevite import agents, arena
from trevite.envs.engine.layout import players_in
from trevite.envs.stop.observation import CARD, GAVE


def plain_threshold(observations, masks):
    """Swapped with: swap unless you hold more than you gave. Otherwise swap up to a limit for the table."""
    gave, players = observations[:, GAVE : GAVE + 12] @ np.arange(1, 13), players_in(observations)
    limit = np.select([players == 2, players == 3, players <= 5], [5, 4, 3], 2)
    held = observations[:, CARD : CARD + 13] @ np.arange(1, 14)
    return held <= np.where(gave > 0, gave, limit)


def move(name, view):
    return agents.load(name).move(view)["move"]


def test_casual_swaps_a_four_or_less():
    assert [move("casual", stop_view([rank])) for rank in range(1, 11)] == ["swap"] * 4 + ["keep"] * 6


@pytest.mark.parametrize(
    ("held", "calls", "rules", "expected"),
    [
        ([5], [None, None], {}, "swap"),
        ([6], [None, None], {}, "keep"),
        ([6], ["keep", None], {}, "swap"),
        ([1, 2], ["swap", None, None], {}, "keep"),  # the previous player now holds the Asso
        ([3, 2], ["swap", None, None], {}, "swap"),
        ([9, 8], ["swap", None, None], {}, "keep"),  # lower than the card given, and still high
        ([9, 8], ["swap", None], {}, "swap"),  # but here certainly the lowest
        ([2, 2], ["swap", None], {}, "swap"),
        ([8, 8], ["swap", None], {}, "keep"),
        ([2, 2], ["swap", None], {"ties": "first_loses"}, "keep"),
        ([5], ["keep", "keep", None, None], {}, "swap"),
        ([5], ["swap", "keep", None, None], {}, "keep"),
        ([5], ["swap", "stop", None, None], {}, "keep"),
        ([8], ["keep", None], {"ranks": 13}, "swap"),
        ([9], ["keep", None], {"ranks": 13}, "keep"),
    ],
)
def test_the_expert_reads_the_card_given_the_calls_and_its_position(held, calls, rules, expected):
    assert move("expert", stop_view(held, calls, rules=rules)) == expected


@pytest.mark.parametrize(
    ("players", "rules", "games"),
    [
        (2, {}, 400_000),
        (3, {}, 60_000),
        (4, {}, 20_000),
        (10, {}, 6000),
        (30, {}, 2000),
        (4, {"ranks": 13, "ties": "first_loses"}, 5000),
    ],
)
def test_the_expert_beats_the_plain_threshold_rule(players, rules, games):
    plain = Rule(plain_threshold)
    plain.slots_read = 0
    result = arena.evaluate("expert", plain, game="stop", players=players, rules=rules, games=games)
    assert result.verdict == "better"


@pytest.mark.parametrize(("stronger", "weaker"), [("casual", "random"), ("expert", "casual")])
def test_each_baseline_beats_the_one_below(stronger, weaker):
    assert arena.evaluate(stronger, weaker, game="stop", games=10_000).verdict == "better"
