import copy
import json
import random
from collections import Counter

import pytest
from tables import name, of_type, play, random_turns, short_games, started

from trevite import envs
from trevite.envs.views import read_view

BY_HAND = {
    "stop": {"dealer": 2, "lives": [3, 2, 1], "held": [7, 2], "calls": ["swap", None, None]},
    "giardino_fiorito": {"dealer": 2, "lives": [4, 2, 3], "flower": "rose", "turned": ["3C"]},
    "salta_cavallo": {"dealer": 2, "lives": [2, 4, 3], "turned": ["10D"]},
    "manaccia": {"stacks": [25, 25, 25], "pile": 3, "count": 3, "glimpses": [0.5, 1.25]},
}


def by_hand(game, **changes):
    return {"game": game, "seat": 1, **BY_HAND[game], **changes}


def as_lists(observation):
    return observation["observation"].tolist(), observation["action_mask"].tolist()


def assert_rebuilt(env, agent):
    view = json.loads(json.dumps(env.view(agent)))
    observation, mask = as_lists(env.observe(agent))
    assert read_view(view).observe()[0].tolist() == [observation]
    rebuilt = envs.from_view(view, seed=0)
    assert as_lists(rebuilt.observe(agent)) == (observation, mask)
    assert rebuilt.view(agent) == view


@pytest.mark.parametrize("seed", range(25))
def test_every_view_of_a_last_round_of_stop_rebuilds_its_observation(seed):
    env = started("stop", 3, {"lives": 1}, seed)
    for _ in random_turns(env, seed):
        for agent in env.possible_agents:
            assert_rebuilt(env, agent)


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "salta_cavallo"])
def test_the_required_keys_alone_give_a_mover_his_observation_and_mask(game):
    for seed in range(3):
        env = started(game, 5, seed=seed)
        for action in random_turns(env, seed):
            view = env.view(env.agent_selection)
            if action is not None:
                observations, masks = read_view({key: view[key] for key in by_hand(game)}).observe()
                assert (observations[0].tolist(), masks[0].tolist()) == as_lists(env.last()[0])


@pytest.mark.parametrize("rules", [{}, {"spoken_count": True}])
def test_the_required_keys_alone_give_manaccias_turner_his_observation_and_mask(rules):
    env, checked = started("manaccia", 3, rules | {"max_steps": 60}), 0
    for action in random_turns(env):
        view = env.view(env.agent_selection)
        if action is not None and view["turner"] == view["seat"] and not view["slapped"]:
            short = {key: view[key] for key in by_hand("manaccia")} | {"rules": rules}
            observations, masks = read_view(short).observe()
            assert (observations[0].tolist(), masks[0].tolist()) == as_lists(env.last()[0])
            checked += 1
    assert checked > 30


@pytest.mark.parametrize("game", BY_HAND)
def test_a_hand_written_view_starts_a_game_with_its_seat_to_move(game):
    view = by_hand(game)
    env = envs.from_view(view, seed=1)
    assert env.agent_selection == "player_1"
    assert view.items() <= env.view("player_1").items()
    payoff = sum(env.last()[1] for _ in random_turns(env))
    assert (payoff, env.view("player_1")["over"]) == (pytest.approx(0, abs=1e-6), True)


@pytest.mark.parametrize("game", BY_HAND)
def test_from_view_draws_the_hidden_cards_by_its_seed(game):
    states = [play(envs.from_view(by_hand(game), seed), 0, 0).state().tolist() for seed in (1, 1, 2)]
    assert states[0] == states[1] != states[2]


def test_from_view_keeps_all_that_a_stop_player_can_work_out():
    view = by_hand("stop", seat=4, dealer=4, lives=[3] * 5, held=[6, 2])
    view["calls"] = ["swap", "stop", "swap", "swap", None]
    first_cards = Counter()
    for seed in range(150):
        env = envs.from_view(view, seed)
        held = [env.view(name(seat))["held"] for seat in range(5)]
        assert (held[1], held[2][0], held[3][1:]) == ([10], 2, [2, 6])
        assert held[2][1] == held[3][0] != 10
        first_cards[held[0][0]] += 1
    assert set(first_cards) == set(range(1, 11))


def test_from_view_never_turns_a_card_that_was_already_seen():
    turned = [f"{rank}{suit}" for rank in range(1, 9) for suit in "DCSB"]
    view = by_hand("giardino_fiorito", turned=turned)
    cards = {play(envs.from_view(view, seed), 0).view("player_0")["turned"][-1] for seed in range(80)}
    assert cards == {f"{rank}{suit}" for rank in (9, 10) for suit in "DCSB"}


def first_window(view, seed):
    """Whether the open card matched, and who took the pile, when nobody slaps from here on."""
    env = envs.from_view(view, seed)
    while not of_type(env.events("player_1"), "card"):
        env.step(0)
    events = env.events("player_1")
    return of_type(events, "card")[0][2], [seat for seat, _, _ in of_type(events, "take")]


@pytest.mark.parametrize(("glimpse", "low", "high"), [(-9.0, 0, 0), (1.0986, 35, 65), (9.0, 100, 100)])
def test_from_view_makes_the_open_card_a_match_as_often_as_the_glimpses_say(glimpse, low, high):
    view = by_hand("manaccia", glimpses=[glimpse], rules={"ticks": 1})
    assert low <= sum(first_window(view, seed)[0] for seed in range(100)) <= high


def test_a_slap_that_left_the_window_open_under_the_penalty_was_on_a_match():
    view = by_hand("manaccia", glimpses=[-2.0, -2.0], slapped=True, rules={"ticks": 2})
    for seed in range(10):
        assert first_window(view, seed) in [(True, [0]), (True, [2])]


def test_a_slap_that_left_the_window_open_between_two_players_was_not_on_a_match():
    rules = {"ticks": 2, "false_slap_penalty": False}
    view = by_hand("manaccia", stacks=[9, 9], glimpses=[3.0, 3.0], slapped=True, rules=rules)
    assert first_window(view, 0) == (False, [])


def test_the_final_view_leaves_the_pot_out_of_the_lives():
    env = play(started("stop", 2, dealer=1, lives=[1, 2], deck=["1D", "5D"]), 0, 0)
    final = {"lives": [0, 2], "pot": 4, "over": True, "turn": None, "legal": []}
    assert final.items() <= env.view("player_1").items()
    assert envs.from_view(env.view("player_1")).agents == []


IMPOSSIBLE = [
    ("stop", {"game": "stpo"}, "game: unknown game 'stpo'; did you mean 'stop'"),
    ("stop", {"hled": [1]}, "hled: unknown key; did you mean 'held'"),
    ("stop", {"version": 9}, "version: Stop has no version 9"),
    ("stop", {"rules": {"live": 1}}, "rules.live: unknown key; did you mean 'lives'"),
    ("stop", {"seat": 3}, "seat: there is no seat 3"),
    ("stop", {"seat": True}, "seat: must be a number"),
    ("stop", {"turn": 7}, "turn: there is no seat 7"),
    ("stop", {"dealer": 3}, "dealer: there is no seat 3"),
    ("stop", {"lives": [3, 2, 0]}, "dealer: seat 2 has no lives"),
    ("stop", {"lives": [3, 0, 1]}, "lives: seat 1 is to move, and has no lives"),
    ("stop", {"lives": [0, 1, 0]}, "lives: at least 2 must have lives"),
    ("stop", {"lives": [3, -1, 1]}, r"lives\[1\]: must be greater"),
    ("stop", {"lives": [1] * 40}, "lives: Stop seats at most 39"),
    ("stop", {"lives": [0, 2, 1]}, r"calls\[0\]: this seat has no lives"),
    ("stop", {"calls": ["swap", None]}, "calls: needs one entry for each of the 3 seats"),
    ("stop", {"calls": [None, None, None]}, r"calls\[0\]: is missing"),
    ("stop", {"calls": ["swap", None, "keep"]}, r"calls\[2\]: must be null"),
    ("stop", {"calls": ["stop", None, None]}, r"calls\[0\]: a stop can only follow"),
    ("stop", {"calls": ["keep", None, None]}, "held: after these calls the seat has held 1"),
    ("stop", {"held": []}, "held: after these calls"),
    ("stop", {"held": [10, 2]}, "held: a King cannot be taken"),
    ("stop", {"held": [12, 2]}, "held: ranks run from 1 to 10"),
    ("stop", {"turn": 2, "held": [4], "calls": ["swap", "stop", None]}, "held: this seat called stop"),
    (
        "stop",
        {"seat": 10, "dealer": 10, "lives": [1] * 11, "held": [3], "calls": ["swap", "stop"] * 5 + [None]},
        "calls: .* 5 Kings",
    ),
    (
        "stop",
        {"seat": 38, "dealer": 38, "lives": [1] * 39, "calls": ["swap"] * 38 + [None]},
        "calls: so many swaps",
    ),
    ("giardino_fiorito", {"flower": "tulipani"}, "flower: must be 'margherite'"),
    ("giardino_fiorito", {"turned": ["3C", "3c"]}, "turned: 3C appears 2 times"),
    ("giardino_fiorito", {"turned": ["12C"]}, "turned: 12C is not in this game's deck"),
    ("giardino_fiorito", {"turned": ["3X"]}, r"turned\[0\]: '3X' is no card"),
    ("giardino_fiorito", {"turned": ["re di denari"]}, r"turned\[0\]: 're di denari' is no card"),
    ("giardino_fiorito", {"yet_to_bet": [True]}, "yet_to_bet: needs one entry"),
    ("giardino_fiorito", {"lives": [500, 500, 1]}, "lives: a table holds at most"),
    ("salta_cavallo", {"turned": [f"{r}{s}" for r in range(1, 11) for s in "DCSB"]}, "turned: the deck is"),
    ("salta_cavallo", {"lives": [2, 0, 3]}, "lives: seat 1 is to move"),
    ("manaccia", {"stacks": [50, 50, 50]}, "stacks: with the pile these are 153 cards"),
    ("manaccia", {"pile": 0, "count": 0}, "pile: includes the card just turned"),
    ("manaccia", {"count": 5}, "count: it restarts with each pile"),
    ("manaccia", {"glimpses": []}, "glimpses: a window gives 1 to 6"),
    ("manaccia", {"glimpses": [0.0] * 7}, "glimpses: a window gives 1 to 6"),
    ("manaccia", {"glimpses": [float("nan")]}, r"glimpses\[0\]"),
    ("manaccia", {"glimpses": [1.0], "slapped": True}, "slapped: there was no earlier step"),
    ("manaccia", {"stacks": [9, 9], "slapped": True}, "slapped: between two players"),
    ("manaccia", {"speaking": True}, "speaking: needs the rule spoken_count"),
    ("manaccia", {"playing": [False, True, True]}, r"playing\[0\]: a player who holds"),
    ("manaccia", {"stacks": [0, 9, 9], "playing": [True] * 3}, r"playing\[0\]: .*stay_in"),
    ("manaccia", {"rules": {"noise": [1, 1]}}, "rules.noise: has 2 entries for 3 seats"),
]


@pytest.mark.parametrize(("game", "changes", "message"), IMPOSSIBLE, ids=[case[2] for case in IMPOSSIBLE])
def test_an_impossible_view_is_refused_by_its_field(game, changes, message):
    with pytest.raises(envs.InputError, match=f"^{message}"):
        envs.from_view(by_hand(game) | changes)


@pytest.mark.parametrize("game", BY_HAND)
def test_a_missing_key_is_named(game):
    for key in by_hand(game):
        with pytest.raises(envs.InputError, match=f"^{key}: is required"):
            envs.from_view({other: value for other, value in by_hand(game).items() if other != key})


JUNK = [None, True, False, -1, 0, 1, 2, 3, 10, 13, 40, 64, 577, 2**70, 0.5, float("inf"), [], {}, [[]], ""]
JUNK += ["swap", "stop", "keep", "1B", "13D", "rose", "manaccia", "\0", {"lives": 1}, [0, 0], [True, True]]


def mutated(view, rng):
    view = copy.deepcopy(view)
    for _ in range(rng.choice([1, 1, 2, 3])):
        holder = rng.choice([view, view, *(v for v in view.values() if v and isinstance(v, list | dict))])
        key = rng.choice(list(holder)) if isinstance(holder, dict) else rng.randrange(len(holder))
        value, change = holder[key], rng.random()
        if change < 0.2:
            del holder[key]
        elif change < 0.7 and isinstance(value, int):
            holder[key] = not value if isinstance(value, bool) else rng.choice([0, value - 1, value + 1])
        else:
            holder[key] = copy.deepcopy(rng.choice(JUNK))
    return view


@pytest.mark.slow
@short_games
def test_a_fuzzed_view_is_refused_in_one_line_or_plays_soundly(game, players, rules):
    env, rng, refused, accepted = started(game, players, rules), random.Random(0), 0, 0
    views = [env.view(env.agent_selection) for _ in random_turns(env)]
    for _ in range(150):
        view = mutated(rng.choice(views), rng)
        try:
            fuzzed = envs.from_view(view, seed=0)
        except envs.InputError as error:
            assert len(str(error).splitlines()) == 1
            assert len(str(error)) < 300
            refused += 1
            continue
        accepted += 1
        agent = name(int(view["seat"]))
        assert read_view(view).observe()[0][0].tolist() == fuzzed.observe(agent)["observation"].tolist(), view
        for _ in zip(range(8), random_turns(fuzzed), strict=False):
            pass
        assert_rebuilt(fuzzed, agent)
    assert min(refused, accepted) > 5
