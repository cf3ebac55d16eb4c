import pytest
from tables import of_type, play, started


def salta(lives, deck, **setup):
    return started("salta_cavallo", len(lives), lives=lives, deck=deck, **{"dealer": len(lives) - 1} | setup)


def now(env, *keys):
    view = env.view("player_0")
    return tuple(view[key] for key in keys)


@pytest.mark.parametrize(
    ("card", "lives", "pot"),
    [
        ("1D", [2, 3, 3, 3], 1),
        *((f"{rank}D", [3, 3, 3, 3], 0) for rank in range(2, 8)),
        ("8D", [2, 3, 3, 4], 0),
        ("9D", [2, 3, 4, 3], 0),
        ("10D", [2, 4, 3, 3], 0),
    ],
)
def test_each_rank_moves_a_life_as_the_rules_say(card, lives, pot):
    assert now(play(salta([3] * 4, [card]), 0), "lives", "pot") == (lives, pot)


def test_with_two_seats_a_cavallo_changes_nothing():
    env = play(salta([1, 1], ["9D"]), 0)
    assert now(env, "lives", "over") == ([1, 1], False)


def test_the_dead_get_no_card_but_count_as_neighbours():
    assert now(play(salta([2, 0, 1, 1], ["9D"]), 0), "lives", "turn") == ([1, 0, 2, 1], 2)


def test_a_player_dies_is_revived_and_wins_under_one_name():
    env = play(salta([1, 1, 1], ["1D", "2D", "10D", "2C", "1C"]), 0, 0)
    assert now(env, "lives") == ([0, 1, 1],)
    assert env.agents == ["player_0", "player_1", "player_2"]
    assert not any(env.terminations.values())
    assert (play(env, 0).agent_selection, *now(env, "lives")) == ("player_0", [1, 1, 0])
    assert play(env, 0, 0).rewards == {"player_0": 1, "player_1": -0.5, "player_2": -0.5}
    assert all(env.terminations.values())


def test_the_game_ends_the_moment_one_player_alone_has_lives():
    env = play(salta([1, 1, 0], ["10D"]), 0)
    assert now(env, "lives", "over") == ([0, 2, 0], True)


def test_passing_a_last_life_to_a_dead_seat_does_not_end_the_game():
    assert now(play(salta([1, 0, 1], ["10D"]), 0), "lives", "over", "turn") == ([0, 1, 1], False, 1)


def test_a_dead_dealer_deals_until_the_40th_card_and_then_the_deal_passes():
    env = salta([20, 20, 20, 20, 20, 1], ["2D", "3D", "4D", "5D", "6D", "1D"])
    assert now(play(env, *[0] * 6), "dealer", "turn") == (5, 0)
    assert now(env, "lives")[0][5] == 0
    assert now(play(env, *[0] * 33), "dealer") == (5,)
    assert now(play(env, 0), "dealer", "turn", "turned") == (0, 1, [])
    assert of_type(env.events("player_0"), "shuffle") == [(5,), (0,)]


def test_a_truncated_game_pays_the_living_and_the_dead_alike():
    env = play(started("salta_cavallo", 3, {"max_steps": 1}, lives=[5, 0, 1]), 0)
    assert (list(env.rewards.values()), list(env.truncations.values())) == ([0, 0, 0], [True] * 3)
