"""Hidden cards, weighed by how the others played."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from trevite import agents, envs
from trevite.envs.replay import read_replay

VIEW = {"game": "stop", "seat": 4, "dealer": 5, "lives": [3] * 6, "held": [6]}
VIEW |= {"calls": ["swap", "keep", "keep", "keep", None, None]}
STORED = Path(__file__).parents[2] / "fixtures" / "replays" / "weighed.json"


def dealt_ranks(view, copies, **options):
    """By copy and seat, where seat 0 is the first to act."""
    return (
        envs.Batch.from_views([view], copies, **options)._core.records["deck"][:, : len(view["lives"])] // 4
    )


def ranks_in_real_games(against, view, tables):
    """Of those first rounds that `against` plays as the view tells, whatever the viewer holds."""
    batch = envs.Batch("stop", tables, len(view["lives"]))
    batch.reset()
    ranks = batch._core.records["deck"][:, : len(view["lives"])] // 4
    fits = np.ones(tables, bool)
    rng = np.random.default_rng(0)
    for call in filter(None, view["calls"]):
        swaps = rng.random(tables) < against.probabilities(batch.observations[:, 0], batch.masks[:, 0])[:, 1]
        fits &= swaps == (call == "swap")
        batch.step(swaps.astype(int))
    return ranks[fits & (ranks[:, 1] < 10) & (ranks[:, view["seat"]] == view["held"][0])]


@pytest.mark.slow
@pytest.mark.parametrize("against", ["expert", "expert@3"])
def test_weighed_cards_are_those_of_real_games_that_went_the_same_way(against):
    real = ranks_in_real_games(agents.load(against, "stop", 6), VIEW, 200_000)
    weighed = dealt_ranks(VIEW, 3000, against=against)
    unweighed = dealt_ranks(VIEW, 3000)

    def p_value(ranks, seat):
        is_real = np.arange(len(real) + len(ranks)) < len(real)
        counts = stats.contingency.crosstab(is_real, np.r_[real[:, seat], ranks[:, seat]]).count
        return stats.chi2_contingency(counts).pvalue

    assert min(p_value(weighed, seat) for seat in (0, 1, 2, 3, 5)) > 1e-3
    assert p_value(unweighed, 0) < 1e-5


@pytest.mark.slow
def test_every_card_moves_at_a_full_table_and_no_keeper_holds_what_expert_swaps():
    view = {"game": "stop", "seat": 30, "dealer": 38, "lives": [3] * 39, "held": [1]}
    view["calls"] = ["keep"] * 30 + [None] * 9
    ranks = dealt_ranks(view, 2048, against="expert")
    first, second = ranks[:1024], ranks[1024:]  # the two deals of each chain
    assert ranks[:, :19].min() == 2
    assert ranks[:, 21:30].min() == 3
    assert np.delete(first == second, 30, axis=1).mean(axis=0).max() < 0.35


@pytest.mark.slow
def test_a_view_that_the_opponents_never_lead_to_has_as_few_slips_as_possible():
    view = {"game": "stop", "seat": 10, "dealer": 29, "lives": [3] * 30, "held": [7]}
    view["calls"] = ["swap", "keep"] * 5 + [None] * 20  # each such pair takes an Asso, and there are four
    swappers = dealt_ranks(view, 500, against="expert")[:, :10:2]
    assert ((swappers == 1).sum(axis=1) <= 4).all()
    assert len(np.unique(swappers == 1, axis=0)) > 1


def test_a_copy_does_not_depend_on_how_many_there_are():
    assert (dealt_ranks(VIEW, 5, against="expert") == dealt_ranks(VIEW, 1500, against="expert")[:5]).all()


def test_a_weighed_environment_shows_its_view_and_its_replay_deals_the_same_cards(tmp_path):
    for seed in range(10):
        env = envs.from_view(VIEW, seed, against="expert")
        assert env.view("player_4") == envs.from_view(VIEW, seed).view("player_4")
        assert env.view("player_0")["held"][0] <= 3 <= env.view("player_2")["held"][0]
    for _ in range(6):
        env.step(0)
    env.save_replay(tmp_path / "game.json")
    assert read_replay(tmp_path / "game.json").last_table().events(None) == env._live.events(None)


def test_a_stored_weighed_replay_deals_the_cards_that_it_names():
    stored = json.loads(STORED.read_text())
    dealt = [
        event["card"] for event in read_replay(stored).last_table().events(None) if event["type"] == "deal"
    ]
    assert dealt[:6] == stored["origin"]["deal"]["deck"][:6]
    stored["origin"]["deal"]["deck"].sort()
    with pytest.raises(envs.InputError, match=r"origin\.deal: does not lead to the view"):
        read_replay(stored)


def test_only_an_agent_without_a_memory_can_weigh_the_cards():
    with pytest.raises(envs.InputError, match="keeps one member for a whole game"):
        envs.from_view(VIEW, against="threshold")
