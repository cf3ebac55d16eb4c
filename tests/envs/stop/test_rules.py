import pytest
from tables import of_type, play, started

KEEP, SWAP = 0, 1


def stop(deck, rules=None, **setup):
    """A round in which the last seat deals, so that `deck` lists the hands by seat and then the stock."""
    players = len(setup.get("lives", deck[1:]))
    return started("stop", players, rules, deck=deck, **{"dealer": players - 1} | setup)


def lives(env):
    return env.view("player_0")["lives"]


def test_the_example_of_the_text_costs_seats_2_and_7_a_life():
    env = stop(["10D", "3C", "7S", "2B", "4D", "10C", "7B", "2D", "10S"])
    callers = []
    for call in KEEP, SWAP, SWAP, KEEP, SWAP, KEEP, SWAP:
        callers.append(env.agent_selection[-1])
        env.step(call)
    events = env.events("player_0")
    assert "".join(callers) == "0123467"
    assert of_type(events, "stop") == [(5, "10C")]
    assert of_type(events, "stock_king") == [(7, "10S")]
    assert " ".join(card for _, card in of_type(events, "showdown")) == "10D 7S 2B 3C 4D 10C 7B 2D"
    assert lives(env) == [3, 3, 2, 3, 3, 3, 3, 2]


def test_cards_are_dealt_to_the_living_in_playing_order_with_the_dealer_last():
    env = stop(["2D", "3D", "4D"], lives=[1, 1, 0, 1], dealer=1)
    assert [env.view(f"player_{seat}")["held"] for seat in range(4)] == [[3], [4], [], [2]]
    assert env.agent_selection == "player_3"


def test_a_swap_is_with_the_next_living_player_who_knows_what_he_gave():
    env = play(stop(["2D", "7D", "5D"], lives=[1, 0, 1, 1]), SWAP)
    assert (env.view("player_0")["held"], env.view("player_2")["held"]) == ([2, 7], [7, 2])


def test_the_observation_carries_the_card_given_away():
    seen = [play(stop(["5D", gave, "9D", "8D"]), SWAP).last()[0]["observation"] for gave in ("2D", "3D")]
    assert seen[0].tolist() != seen[1].tolist()


def test_a_king_stops_the_swap_and_skips_its_holder():
    env = play(stop(["2D", "10D", "5D", "6D"]), SWAP)
    assert env.agent_selection == "player_2"
    assert env.view("player_0")["calls"] == ["swap", "stop", None]
    assert env.view("player_0")["held"] == [2]


def test_a_stop_by_the_dealer_ends_the_round():
    assert lives(play(stop(["2D", "10D", "1D"]), SWAP)) == [2, 3]


def test_a_king_that_is_swapped_away_does_not_stop_anyone():
    env = play(stop(["10D", "2D", "5D", "6D"]), SWAP)
    assert (env.agent_selection, env.view("player_1")["held"]) == ("player_1", [2, 10])


@pytest.mark.parametrize(("stock", "after"), [("9D", [2, 3]), ("10D", [3, 2])])
def test_the_dealer_takes_the_top_of_the_stock_unless_it_is_a_king(stock, after):
    assert lives(play(stop(["5D", "2D", stock]), KEEP, SWAP)) == after


def test_all_who_tie_for_lowest_lose_a_life_to_the_pot():
    env = play(stop(["2D", "5D", "2C", "9D"]), KEEP, KEEP, KEEP)
    assert (lives(env), env.view("player_0")["pot"]) == ([2, 3, 2], 2)


def test_with_first_loses_the_earliest_in_the_round_loses_a_tie():
    env = stop(["5D", "2D", "2C", "9D"], {"ties": "first_loses"}, dealer=0)
    assert lives(play(env, KEEP, KEEP, KEEP)) == [3, 3, 2]


def test_a_tie_that_would_put_everyone_out_costs_nothing_and_the_deal_passes():
    env = play(stop(["4D", "4C", "9D"], lives=[1, 1]), KEEP, KEEP)
    assert (lives(env), env.view("player_0")["dealer"], env.agent_selection) == ([1, 1], 0, "player_1")


def test_a_tie_of_everyone_counts_if_one_player_survives_it():
    env = play(stop(["4D", "4C", "9D"], lives=[2, 1]), KEEP, KEEP)
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_the_deal_passes_over_a_player_who_was_just_put_out():
    env = play(stop(["1D", "5D", "6D", "7D"], lives=[1, 1, 1, 1]), KEEP, KEEP, KEEP, KEEP)
    assert (env.view("player_1")["dealer"], env.view("player_1")["turn"]) == (1, 2)


@pytest.mark.parametrize(("card", "call"), [("10D", None), ("13D", "stop")])
def test_with_13_ranks_the_king_is_the_13(card, call):
    env = play(stop(["2D", card, "5D", "6D"], {"ranks": 13}), SWAP)
    assert env.view("player_0")["calls"][1] == call
    assert env.view("player_0")["rules"]["faces"] == "french"


def test_39_players_leave_one_card_for_the_stock():
    env = started("stop", 39, dealer=38)
    dealt = {of_type(env.events(agent), "deal")[0][1] for agent in env.agents}
    events = play(env, *[KEEP] * 38, SWAP).events("player_38")
    (drawn,) = of_type(events, "exchange") + of_type(events, "stock_king")
    assert len(dealt | {drawn[-1]}) == 40
