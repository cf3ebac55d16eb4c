from collections import Counter

import pytest
from referees.common import pack
from referees.giardino_fiorito import FLOWERS, side_of
from tables import of_type, play, started

ASIDE = ["2D", "2C", "2S", "2B", "3D"]


def bet(side, stake):
    return 3 * side + stake - 1


def garden(lives, turned=(), **setup):
    setup = {"dealer": len(lives) - 1, "deck": [*ASIDE, *turned]} | setup
    return started("giardino_fiorito", len(lives), lives=lives, **setup)


def now(env, *keys):
    view = env.view("player_0")
    return tuple(view[key] for key in keys)


@pytest.mark.parametrize("flower", FLOWERS)
def test_a_flower_has_19_cards_a_side_and_2_for_the_pot(flower):
    outcomes = {(4, 2): 0, (2, 4): 1, (2, 3): None}
    sides, env = {}, garden([3, 3])
    for card in pack():
        deck = [*[other for other in pack() if other != card][:5], card]
        env.reset(options={"dealer": 1, "deck": deck, "flower": flower})
        sides[card] = outcomes[tuple(play(env, bet(0, 1)).view("player_0")["lives"])]
    assert Counter(sides.values()) == {0: 19, 1: 19, None: 2}
    assert sides == {card: side_of(card, flower) for card in pack()}


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("card", ["1B", "10D"])
def test_a_pot_card_sends_the_stake_to_the_pot_whatever_was_named(card, side):
    assert now(play(garden([3, 3, 3], [card]), bet(side, 2)), "lives", "pot") == ([1, 3, 3], 2)


@pytest.mark.parametrize(
    ("lives", "legal"), [([5, 4], [0, 1, 2, 3, 4, 5]), ([2, 4], [0, 1, 3, 4]), ([4, 0, 1, 9], [0, 3])]
)
def test_the_stake_is_limited_by_three_and_by_both_players_lives(lives, legal):
    assert now(garden(lives), "legal") == (legal,)


def test_lives_have_no_cap():
    assert now(play(garden([300, 270], ["4D"]), bet(0, 3)), "lives") == ([303, 267],)


def test_the_flowers_come_in_order_after_35_cards_each_and_the_deal_passes():
    env = play(garden([150, 150, 150]), *[bet(0, 1)] * (4 * 35))
    events = env.events("player_0")
    assert of_type(events, "flower") == [(flower,) for flower in [*FLOWERS, "margherite"]]
    assert of_type(events, "shuffle") == [(2,), (0,), (1,), (2,), (0,)]
    assert [seat for seat, _, _ in of_type(events, "bet")[::35]] == [0, 1, 2, 0]
    assert now(env, "turned") == ([],)


def test_above_35_players_a_flower_goes_on_until_everyone_has_bet_once():
    env = play(garden([9] * 38), *[bet(0, 1)] * 35)
    assert now(env, "flower", "dealer", "turn", "turned") == ("margherite", 37, 35, [])
    assert now(play(env, 0, 0), "flower", "turn") == ("margherite", 37)
    assert now(play(env, 0), "flower", "dealer", "turn", "turned") == ("rose", 0, 1, [])


def test_a_flower_does_not_wait_for_a_player_who_was_put_out_before_his_bet():
    turned = [card for card in pack() if card not in (*ASIDE, "4D")] + ["4D"]
    env = play(garden([9] * 35 + [1], turned), *[bet(0, 1)] * 35)
    assert of_type(env.events("player_0"), "out") == [(35,)]
    assert now(env, "flower", "reshuffled") == ("rose", False)


def test_a_dealer_who_is_put_out_deals_until_the_flower_ends():
    env = play(garden([99, 99, 1], ["4D", "5D"]), bet(0, 1), bet(0, 1))
    assert now(env, "lives", "dealer") == ([100, 99, 0], 2)
    assert now(play(env, *[0] * 32), "dealer") == (2,)
    assert now(play(env, 0), "dealer", "turn") == (0, 1)


def test_the_observation_holds_the_unseen_counts_and_not_the_cards_or_the_flower():
    def seen(card, flower):
        return play(garden([3, 3], [card], flower=flower), 0).last()[0]["observation"].tolist()

    assert seen("4D", "margherite") == seen("5C", "margherite") == seen("7S", "rose")
    assert seen("4D", "margherite") != seen("4D", "rose")
