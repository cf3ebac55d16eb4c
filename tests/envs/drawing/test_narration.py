"""What is said at the table, checked against the events of many seeded games."""

import re
from collections import Counter

import numpy as np
import pytest
from tables import play, started

from trevite.envs.drawing.artists import scene_of, stage_for
from trevite.envs.drawing.story import story
from trevite.envs.drawing.words import NAMES, card_name
from trevite.envs.engine import rank
from trevite.envs.live import LiveTable
from trevite.envs.manaccia.table import SAY_ONE
from trevite.envs.replay import Replay
from trevite.envs.spec import Spec

NAME = rf"\b(?:[Yy]ou|{'|'.join(NAMES)})\b"
BAD_GRAMMAR = re.compile(
    r"\b(?:his|her|he|she|[Ss]eats? \d|\d+[DCSB])\b"
    r"|\b(?:1 (?:lives|cards|hands|players)|(?:[02-9]|\d\d+) (?:life|card))\b"
    r"|\b[Yy]ou (?:is|has|was|(?!lose\b)\w+[^s]s)\b"
)


def seats_in(text):
    return [0 if name.lower() == "you" else NAMES.index(name) for name in re.findall(NAME, text)]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def sloppy_slaps(table, players, rng):
    if table.speaking:
        return SAY_ONE + (table.count + (rng.random() < 0.05)) % table.ranks
    is_match = rank(table.deck[table.pile_last]) == table.count
    return rng.random(players) < (0.5 if is_match else 0.01)


def narrated_steps(spec, game):
    """A game of random moves, as seat 0 is told it: for each step, the table, all events and the scenes."""
    live = LiveTable(spec).reset(0, game=game)
    stage = stage_for(spec.game)(live, 0)
    stage.follow([])
    rng = np.random.default_rng(game)
    while not live.over:
        events_before = len(live.events(None))
        if spec.game.simultaneous:
            live.actions[:] = sloppy_slaps(live.table, spec.players, rng)
        else:
            live.actions[:] = rng.integers(len(spec.moves))
        live.step()
        scenes = []
        stage.follow(scenes)
        if live.over:
            scenes.append(stage.finale())
        if scenes:
            yield live, live.events(None, events_before), scenes


def check_any_game(live, events, scenes, text):
    assert not BAD_GRAMMAR.search(text), text
    payments = re.findall(rf"({NAME}) pays? (\d+) li\w+ to (the pot|{NAME})", text)
    assert [(seats_in(payer), int(amount), seats_in(receiver)) for payer, amount, receiver in payments] == [
        ([event["seat"]], event["amount"], [] if event["to"] is None else [event["to"]])
        for event in of_type(events, "lives")
    ]
    view = live.view(0)
    if "lives" in view:
        assert [place.holding for place in scenes[-1].places] == view["lives"]
    assert [seat for seat, place in enumerate(scenes[-1].places) if place.playing] == live.playing()
    if live.over:
        (result,) = re.findall(rf"({NAME}) (?:wins?|loses?) the game", text)
        assert seats_in(result) == live.playing()
    else:
        leavers = "".join(re.findall(rf"{NAME} (?:leaves? the game|ha\w+ no cards left)\W", text))
        assert seats_in(leavers) == [event["seat"] for event in of_type(events, "out")]


def check_stop(live, events, scenes, text):
    (call,) = of_type(events, "call")
    assert (seats_in(scenes[0].text)[0], call["call"] in scenes[0].text) == (call["seat"], True)
    assert ("stop!" in text) == bool(of_type(events, "stop"))
    assert ("there is no swap" in text) == bool(of_type(events, "stock_king"))
    ranks = {event["seat"]: int(event["card"][:-1]) for event in of_type(events, "showdown")}
    if not ranks:
        return []
    (showdown,) = [scene for scene in scenes if scene.text.startswith("Showdown")]
    lowest, holders, verdict = re.match(r"\D+(\d+), held by ([^.]+)\.(.*)", showdown.text).groups()
    payers = [event["seat"] for event in of_type(events, "lives")]
    assert int(lowest) == min(ranks.values())
    assert seats_in(holders) == [seat for seat, rank in ranks.items() if rank == int(lowest)]
    spared = [seat for seat in seats_in(holders) if payers and seat not in payers]
    assert seats_in(verdict) == spared, text
    assert {seat for seat, place in enumerate(showdown.places) if place.note == "spared"} == set(spared)
    assert ("nobody pays" in verdict) == (not payers)
    losses = scene_of(live, 0).lines[-1]
    assert losses.startswith("In the last round")
    assert list(map(int, re.findall(r"seat (\d+)", losses))) == sorted(payers)
    return ["spared"] * bool(spared) + ["tie with a leaver"] * (len(payers) > 1 and "leave" in text)


def check_giardino_fiorito(live, events, scenes, text):
    (bet,) = of_type(events, "bet")
    (card,) = of_type(events, "card")
    (payment,) = of_type(events, "lives")
    bettor, opponent = seats_in(scenes[0].text)
    stake, side = re.search(r"stakes? (\d) on (.+) against", scenes[0].text).groups()
    assert (bettor, int(stake)) == (bet["seat"], bet["stake"])
    assert card_name(card["card"], live.spec) in scenes[1].text
    if scenes[1].text.endswith("a pot card."):
        assert (payment["seat"], payment["to"]) == (bettor, None)
        return ["pot card"]
    won = scenes[1].text.endswith(f": {side}.")
    assert (payment["seat"], payment["to"]) == ((opponent, bettor) if won else (bettor, opponent))
    return []


def check_salta_cavallo(live, events, scenes, text):
    (card,) = of_type(events, "card")
    assert seats_in(scenes[0].text) == [card["seat"]]
    assert card_name(card["card"], live.spec) in scenes[0].text
    lives = live.view(0)["lives"]
    payments = of_type(events, "lives")
    dead = [event["seat"] for event in payments if not lives[event["seat"]]]
    revived = [event["to"] for event in payments if event["to"] is not None and lives[event["to"]] == 1]
    assert seats_in(" ".join(re.findall(rf"{NAME} (?:is|are) dead", text))) == dead
    assert seats_in(" ".join(re.findall(rf"{NAME} comes? back", text))) == revived
    return ["revival"] * bool(revived)


def check_manaccia(live, events, scenes, text):
    assert ("a match!" in text) == any(event["match"] for event in of_type(events, "card"))
    takes = re.findall(rf"({NAME}) takes? (\d+) cards?: (?:a |the )([\w ]+)", text)
    assert [(seats_in(taker), int(count), reason) for taker, count, reason in takes] == [
        ([event["seat"]], event["cards"], event["reason"].replace("_", " "))
        for event in of_type(events, "take")
    ]
    if tie := re.search(r"A tie between (\D+) was drawn", text):
        assert of_type(events, "take")[0]["seat"] in seats_in(tie[1])
    if hands := re.findall(rf"({NAME}) slapped at (\d+) ms", text):
        slaps = {event["seat"]: 300 + 60 * event["step"] for event in of_type(events, "slap")}
        assert all(slaps[seats_in(name)[0]] == int(ms) for name, ms in hands)
    ran_out = live.over and not any(live.view(0)["stacks"])
    assert ("turned the last card" in scenes[-1].text) == ran_out
    if ran_out:
        assert seats_in(scenes[-1].text) == [of_type(events, "card")[0]["seat"]] * 2
        assert "turned the last card" in list(story(Replay.of(live)))[-2]
        assert "turned the last card" in scene_of(live, 0).lines[-1]
    return ["cards ran out"] * ran_out + ["tie"] * bool(tie)


CHECKS = {
    "stop": check_stop,
    "giardino_fiorito": check_giardino_fiorito,
    "salta_cavallo": check_salta_cavallo,
    "manaccia": check_manaccia,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "players", "rules", "games", "must_happen"),
    [
        ("stop", 4, {}, 40, {"tie with a leaver"}),
        ("stop", 12, {"lives": 1}, 20, {"tie with a leaver"}),
        ("stop", 6, {"lives": 1, "ties": "first_loses", "ranks": 13}, 30, {"spared"}),
        ("giardino_fiorito", 4, {}, 30, {"pot card"}),
        ("giardino_fiorito", 12, {"faces": "french"}, 6, {"pot card"}),
        ("salta_cavallo", 4, {"lives": 2}, 20, {"revival"}),
        ("manaccia", 3, {"decks": 1, "ranks": 3, "ticks": 2}, 10, {"tie"}),
        ("manaccia", 4, {"decks": 1, "ranks": 3, "ticks": 1, "stay_in": True}, 40, {"cards ran out"}),
        ("manaccia", 5, {"decks": 1, "ranks": 3, "ticks": 2, "spoken_count": True}, 4, {"tie"}),
    ],
)
def test_the_narration_agrees_with_the_events(game, players, rules, games, must_happen):
    spec = Spec.of(game, players, rules)
    happened = Counter()
    for index in range(games):
        for live, events, scenes in narrated_steps(spec, index):
            text = " ".join(scene.text for scene in scenes)
            check_any_game(live, events, scenes, text)
            happened.update(CHECKS[game](live, events, scenes, text))
    assert must_happen <= set(happened)


def test_a_still_says_that_the_last_bet_is_not_the_one_in_hand():
    live = play(started("giardino_fiorito", 2, dealer=1), 0)._live
    assert scene_of(live, 1).lines[-1].startswith("Last bet: Seat 0 staked 1")
