"""Under house rules, a position made from a view gives that view back, and is one that they can reach."""

from unittest import mock

import numpy as np
import pytest
from registered import registry_restored
from scipy import stats

from trevite import envs
from trevite.envs.engine import below, leave, lives, rank
from trevite.envs.stop import rules
from trevite.envs.stop.table import STOPPED
from trevite.envs.views import read_view

# One variant has all the house rules, so that it is compiled once. Its `max_steps` chooses among them.
HOUSE_RULES = range(1000, 1006)
AS_USUAL, NINE_STOPS, DENARI_OR_A_COIN_STOP, A_STOP_COSTS_A_LIFE, SWAP_OVER_ONE, SWIMMING = HOUSE_RULES


def swap(table, seat):
    house, other = table.max_steps, table.after[seat]
    if house == NINE_STOPS and rank(table.card[other]) == 9:
        rules.record_call(table, other, STOPPED)
        return other
    if house == DENARI_OR_A_COIN_STOP and (table.card[other] % 4 == 0 or below(table, 2) == 0):
        rules.record_call(table, other, STOPPED)
        return seat  # and he keeps his turn
    if house == SWAP_OVER_ONE and other != table.dealer:
        other = table.after[other]
        table.passed[seat], table.gave[other] = table.card[seat], table.card[other]
        table.card[seat], table.card[other] = table.card[other], table.card[seat]
        return seat
    last = rules.swap_with_neighbour(table, seat)
    if house == A_STOP_COSTS_A_LIFE and last != seat and table.remaining > 2:
        lives.pay_pot(table, seat, 1)
        if not table.lives[seat]:
            leave(table, seat)
    return last


def lose(table, seat, losers):
    if table.max_steps != SWIMMING:
        rules.lose_lives(table, seat, losers)
    elif table.lives[seat]:
        lives.pay_pot(table, seat, 1)
    else:
        leave(table, seat)


@pytest.fixture(scope="module", autouse=True)
def variant():
    """With records of one size, too."""
    with registry_restored(), mock.patch("trevite.envs.spec.SMALL_TABLE", 0):
        envs.variant("stop", "house", swap_with_neighbour=swap, lose_lives=lose)
        yield


def view_of(house, calls, held, **more):
    last = len(calls) - 1
    view = {"game": "house", "rules": {"max_steps": house}, "seat": last, "dealer": last}
    return view | {"lives": [3] * len(calls), "calls": calls, "held": held, **more}


def dealt(view, copies=4000):
    """By copy and seat, the card that was dealt."""
    return envs.Batch.from_views([view], copies)._core.records["deck"][:, : len(view["lives"])]


@pytest.mark.slow
@pytest.mark.parametrize("house", HOUSE_RULES)
@pytest.mark.parametrize("players", [3, 8])
def test_every_real_view_comes_back_with_its_mover_and_his_observation(house, players):
    batch, rng = envs.Batch("house", 8, players, lives=2, max_steps=house), np.random.default_rng(0)
    batch.reset()
    views, movers, seen = [], [], []
    for step in range(120):
        batch.step((rng.random(8) < 0.7).astype(int))
        mover = batch.seats[table := step % 8, 0]
        views += [batch.view(table, mover), batch.view(table, rng.integers(players))]
        movers += [mover] * 4
        seen += [batch.observations[table].tolist()]
    again = envs.Batch.from_views(views, copies=2)
    assert [again.view(2 * place + place % 2, view["seat"]) for place, view in enumerate(views)] == views
    assert again.seats[:, 0].tolist() == movers
    assert any("playing" in view for view in views) == (house == SWIMMING)
    if house != DENARI_OR_A_COIN_STOP:  # whose views forget a stop once its caller has moved
        assert np.array_equal(again.observations[::4], seen, equal_nan=True)
        assert [read_view(view).observe()[0].tolist() for view in views[:40:2]] == seen[:20]


def test_a_stop_is_by_a_nine_or_a_king_as_often_as_there_are_such_cards_and_no_swap_took_one():
    ranks = dealt(view_of(NINE_STOPS, ["swap", "stop", "swap", "swap", None], [2, 9])) // 4
    assert (ranks[:, 2] == 9).all()
    assert set(ranks[:, 1]) == {9, 10}
    assert stats.binomtest(int((ranks[:, 1] == 9).sum()), len(ranks), 3 / 7).pvalue > 1e-3
    assert set(ranks[:, 3]) == set(range(1, 9))


def test_a_rule_that_reads_suits_and_tosses_a_coin_weighs_the_hidden_cards():
    cards = dealt(view_of(DENARI_OR_A_COIN_STOP, ["swap", "stop"], [4], seat=0, turn=1))
    assert stats.binomtest(int((cards[:, 1] % 4 == 0).sum()), len(cards), 2 / 5).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("calls", "held"), [(["swap", "stop", "swap", None], [4, 2]), (["swap"] * 30, [4, 2])]
)
def test_with_the_usual_rules_the_search_deals_as_stop_itself_does(calls, held):
    view = view_of(AS_USUAL, [*calls[:-1], None], held)
    found, known = dealt(view, 1000) // 4, dealt(view | {"game": "stop"}, 1000) // 4
    for seat in range(len(calls)):
        counts = stats.contingency.crosstab(
            np.arange(2000) < 1000, np.r_[found[:, seat], known[:, seat]]
        ).count
        assert stats.chi2_contingency(counts).pvalue > 1e-4


def test_the_seat_that_stopped_with_a_nine_has_a_position_and_the_rounds_events():
    view = view_of(NINE_STOPS, ["swap", "stop", None], [9], seat=1, turn=2)
    env = envs.from_view(view, seed=0)
    assert (env.agent_selection, env.view("player_1")["held"]) == ("player_2", [9])
    assert [event["type"] for event in env.events("player_1")] == ["shuffle", "deal", "call"]


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (view_of(NINE_STOPS, ["swap", None], [9, 2]), "no deal gives this view under the rules of House"),
        (view_of(NINE_STOPS, ["swap", "stop", None], [8], seat=1, turn=2), "no deal gives this view"),
        (view_of(NINE_STOPS, [None, None], [9]), "no deal gives this view"),
        (view_of(A_STOP_COSTS_A_LIFE, ["swap", "stop", None], [8]), "no deal gives this view"),
        (view_of(SWIMMING, ["keep", None], [9], lives=[3, 0]), "lives: seat 1 is to move, so it and another"),
        (view_of(SWIMMING, ["keep", None], [9], playing=[True]), "playing: needs one entry"),
    ],
    ids=["took a nine", "stopped with an eight", "a call missing", "a stop unpaid", "out", "too few seats"],
)
def test_a_view_that_the_house_rules_cannot_give_is_refused(view, message):
    with pytest.raises(envs.InputError, match=message):
        envs.Batch.from_views([view])
