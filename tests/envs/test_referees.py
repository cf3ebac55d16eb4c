"""The engine against referees that were written from the rules alone."""

import itertools
import random
from collections import Counter

import pytest
from referees import REFEREES
from referees.common import pack
from referees.manaccia import whole_deck
from tables import name, table

from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec


def in_any_order(events):
    """The rules do not order the events within a step."""
    return sorted(map(repr, events))


def any_legal_move(referee, seat, rng):
    return rng.choice(referee.legal(seat))


def small_stakes(referee, seat, rng):
    return rng.choice([0, 3]) if rng.random() < 0.9 else any_legal_move(referee, seat, rng)


def fallible_reflexes(referee, seat, rng):
    """Mostly right, so that piles grow and windows last."""
    legal, slips = referee.legal(seat), rng.random() < 0.04 / len(referee.playing)
    if referee.speaking and seat == referee.turner and rng.random() < 0.95:
        return referee.count(len(referee.pile) + 1) + 1
    if referee.speaking or slips or referee.matches():
        return rng.choice(legal)
    return 0


def refereed_game(game, players, rules, seed, setup, policy):
    """Play one game, comparing everything at each step. Returns the referee, and all its events."""
    rng, live = random.Random(seed), LiveTable(Spec.of(game, players, rules), strict=True)
    live.reset(seed, setup)
    seen = live.events(None)
    referee, happened = REFEREES[game](players, rules, setup, seen), []
    while True:
        assert in_any_order(seen) == in_any_order(referee.events)
        happened += referee.events
        assert (live.over, set(live.playing())) == (referee.over, referee.playing)
        seat = rng.randrange(players)
        view, expected = live.view(seat), referee.view(seat)
        assert {key: view[key] for key in expected} == expected, name(seat)
        assert view["legal"] == (referee.legal(seat) if seat in referee.movers() else [])
        if referee.over:
            return referee, happened
        actions = {seat: policy(referee, seat, rng) for seat in referee.movers()}
        for seat, action in actions.items():
            live.actions[seat % len(live.actions)] = action
        if len(actions) == 1:
            assert live.observe(seat)[1].nonzero()[0].tolist() == referee.legal(seat)
        live.step()
        seen = live.events(None, len(happened))
        paid = referee.play(actions, seen)
        rewards = [paid.get(seat, 0) for seat in range(players)]
        assert abs(live.rewards - [float(reward) for reward in rewards]).max() < 1e-6
        cut_short = referee.playing if referee.truncated else set()
        assert set(live.terminated.nonzero()[0]) == set(paid) - cut_short


def random_setup(game, players, rules, rng):
    deck = pack(rules.get("ranks", 10))
    lives = [rng.choice([0, 1, 1, 2, 5]) for _ in range(players)]
    dealer, other = rng.sample(range(players), 2)
    lives[dealer], lives[other] = 2, 1
    setup = {"lives": lives, "deck": rng.sample(deck, rng.randint(0, len(deck)))}
    if rng.random() < 0.5:
        setup["dealer"] = dealer if game == "stop" else rng.randrange(players)
    if game == "giardino_fiorito":
        setup["flower"] = rng.choice(["margherite", "rose", "girasoli", "begonie"])
    return setup


STOP_TABLES = [
    table("stop", players, lives=lives, ranks=ranks, ties=ties)
    for (players, lives), ranks, ties in itertools.product(
        [(2, 1), (3, 3), (7, 2), (39, 1)], [10, 13], ["all_lose", "first_loses"]
    )
]
OTHER_TABLES = [
    table("stop", 4, lives=9),
    table("stop", 5, lives=1, max_steps=7),
    table("giardino_fiorito", 2),
    table("giardino_fiorito", 3, lives=1),
    table("giardino_fiorito", 6, lives=9),
    table("giardino_fiorito", 8, max_steps=12),
    table("salta_cavallo", 2),
    table("salta_cavallo", 3, lives=1),
    table("salta_cavallo", 4, lives=9),
    table("salta_cavallo", 64, lives=1),
    table("salta_cavallo", 6, lives=1, max_steps=10),
]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "players", "rules"), STOP_TABLES + OTHER_TABLES)
def test_the_referee_agrees_on_random_games_with_lives(game, players, rules):
    steps, seeds = 0, itertools.count()
    while steps < 400:
        seed = next(seeds)
        for setup in {}, random_setup(game, players, rules, random.Random(seed)):
            steps += refereed_game(game, players, rules, seed, setup, any_legal_move)[0].steps


@pytest.mark.parametrize("players", [35, 36, 37, 50, 64])
def test_the_referee_agrees_on_giardino_around_and_above_35_players(players):
    flowers = shuffles = 0
    for seed, lives in enumerate([1, 2, 9]):
        rules = {"lives": lives, "max_steps": 300}
        _, events = refereed_game("giardino_fiorito", players, rules, seed, {}, small_stakes)
        kinds = Counter(event["type"] for event in events)
        flowers, shuffles = flowers + kinds["flower"], shuffles + kinds["shuffle"]
    assert (shuffles > flowers) == (players > 35)


@pytest.mark.parametrize("spoken_count", [False, True])
@pytest.mark.parametrize("stay_in", [False, True])
@pytest.mark.parametrize("false_slap_penalty", [False, True])
def test_the_referee_agrees_on_random_games_of_manaccia(false_slap_penalty, stay_in, spoken_count):
    options = {"false_slap_penalty": false_slap_penalty, "stay_in": stay_in, "spoken_count": spoken_count}
    tables = [
        (2, {"decks": 1, "ticks": 1}),
        (3, {"noise": [0, 1, 2], "max_steps": 200}),
        (7, {"decks": 1, "ticks": 3, "max_steps": 300}),
        (30, {"decks": 1, "ticks": 2, "max_steps": 200}),
        (64, {"ticks": 2, "max_steps": 40}),
        (3, {"ranks": 3, "ticks": 2, "max_steps": 200}),
    ]
    reasons, endings = set(), set()
    for seed, (players, rules) in enumerate(tables):
        deck = whole_deck(players, rules)
        random.Random(seed).shuffle(deck)
        referee, events = refereed_game(
            "manaccia", players, rules | options, seed, {"deck": deck}, fallible_reflexes
        )
        reasons |= {event["reason"] for event in events if event["type"] == "take"}
        endings.add(referee.truncated)
    assert endings == {False, True}
    assert len(reasons) == 1 + false_slap_penalty + spoken_count
