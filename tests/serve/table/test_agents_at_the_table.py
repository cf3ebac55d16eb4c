"""Every kind of agent plays the bots and gives hints, at any level."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from browser_table import table_client, updates_of

from trevite import agents
from trevite.agents.play.seating import Seating
from trevite.common.errors import InputError
from trevite.envs.drawing.rulebook import options_of
from trevite.envs.manaccia.observation import GLIMPSE, TICK, TICKS_UNIT
from trevite.envs.registry import find
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.serve.table.menu import Menu, NewGame
from trevite.serve.table.session import PERSON

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "table_manaccia.py"
OWN = """
import numpy as np
from trevite import agents

class AlwaysSlaps(agents.Agent):
    def probabilities(self, observations, masks):
        return np.tile([0.0, 1.0], (len(masks), 1))

class Swaps(agents.Player):
    def choose(self, view, events):
        return 1

class SlapsOnItsThirdCard(agents.Player):
    cards = 0

    def choose(self, view, events):
        self.cards += sum(event["type"] == "turn" for event in events)
        return int(self.cards == 3 and len(view["glimpses"]) == 2)

class Raises(agents.Player):
    def choose(self, view, events):
        raise KeyError("oops")

mixed = agents.Mixture([Swaps, "random"])
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "at_the_table.py"
    path.write_text(OWN)
    return lambda name: f"py:{path}:{name}"


def played(menu):
    match = menu.deal(menu.first)
    return match, [update.prompt.hint for update in updates_of(match) if update.prompt]


def events_of(match, kind):
    return [event for event in match.live.events(None) if event["type"] == kind]


@pytest.mark.parametrize("level", [5, 3])
def test_an_agent_that_always_slaps_plays_the_bots_and_gives_hints(own, level):
    rules = {"false_slap_penalty": False, "max_steps": 60}
    match, hints = played(Menu([own("AlwaysSlaps")], None, "manaccia", 3, rules, 0, level))
    steps = [slap["step"] for slap in events_of(match, "slap")]
    assert len(steps) >= 2 * len(events_of(match, "card")) - 2 > 10
    assert any(steps) == (level < 5)
    assert set(hints) == {"Slap after 300 ms"}


def test_a_player_plays_the_bots_and_gives_hints(own):
    match, hints = played(Menu([own("Swaps")], game="stop", seed=0))
    assert {call["call"] for call in events_of(match, "call") if call["seat"] != PERSON} == {"swap"}
    assert set(hints) == {"Swap (100%)"}


def test_a_player_that_gives_hints_hears_each_event_once_and_leaves_the_game_as_it_was(own):
    menu = {
        "game": "manaccia",
        "rules": {"max_steps": 33, "decks": 2, "noise": 1, "stay_in": False},
        "seed": 0,
    }
    match, hints = played(Menu(adviser=own("SlapsOnItsThirdCard"), **menu))
    assert hints[:4] == ["No slap", "No slap", "Slap after 360 ms", "No slap"]
    assert match.record() == played(Menu(adviser="random", **menu))[0].record()
    assert match.record().last_table().events(None) == match.live.events(None)


def test_sharp_remembers_as_a_bot_and_in_its_hints():
    """Its glimpses are noise, so it slaps rightly on the first of them only where it knows the card."""
    menu = Menu(
        ["sharp"], game="manaccia", players=3, rules={"noise": 100, "decks": 1, "max_steps": 900}, seed=0
    )
    match = menu.deal(menu.first)
    urged = [
        update.prompt.scene.middle.card[:-1] == update.prompt.scene.middle.heading
        for update in updates_of(match)
        if update.prompt and update.prompt.hint != "No slap"
    ]
    assert len(urged) >= 2
    assert all(urged)
    assert events_of(match, "slap")
    assert {take["reason"] for take in events_of(match, "take")} == {"slowest"}


def test_a_mixture_keeps_one_member_for_a_games_hints(own):
    menu = Menu([own("mixed")], game="stop", seed=0)
    games = {frozenset(played(menu)[1]) for _ in range(8)}
    assert games == {frozenset(["Swap (100%)"]), frozenset(["Keep (50%), Swap (50%)"])}


def test_a_bot_that_raises_ends_the_game_with_one_message(own):
    client = table_client(Menu([own("Raises")], "expert", "stop", seed=0))
    table = "/api/tables/" + client.post("/api/tables", json={"game": "stop"}).json()["key"]
    client.post(f"{table}/advance")
    answers = [client.post(f"{table}/answer", json={"action": 0}) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [422, 422]
    assert answers[0].json() == answers[1].json()
    assert "raised KeyError: 'oops' in choose" in answers[0].json()["error"]


def test_an_adviser_that_raises_costs_only_the_hints(own):
    match, hints = played(Menu(adviser=own("Raises"), seed=0))
    (hint,) = set(hints)
    assert match.over
    assert hint.startswith("No more hints: Raises, in seat 0, raised KeyError")


@pytest.mark.parametrize(
    ("menu", "order", "bot", "decks"),
    [
        ({}, {}, "expert-v0@2", 1),
        ({}, {"level": 5, "rules": {"decks": 3}}, "expert-v0", 3),
        ({"level": 4}, {}, "expert-v0@4", 1),
        ({}, {"bots": "pretrained"}, "pretrained-v2@2", 1),
        ({}, {"bots": "pretrained", "rules": {"spoken_count": True}}, "pretrained-v2@2", 2),
        ({"names": ["sharp"]}, {}, "sharp-v0", 2),
    ],
)
def test_the_usual_level_and_rules_give_way_to_any_choice(menu, order, bot, decks):
    match = Menu(game="manaccia", **menu).deal(NewGame(game="manaccia", **order))
    assert (match.bot.name, match.live.spec.rules.decks) == (bot, decks)


def test_a_standard_rule_given_at_start_up_is_kept():
    menu = Menu(game="manaccia", rules={"stay_in": False})
    assert not menu.deal(menu.first).live.spec.rules.stay_in


class Person(agents.Agent):
    """With perfect sight: 450 to 509 ms is step 3, and the rest of the way to 550 ms is step 4."""

    def __init__(self, false_slaps):
        self.false_slaps = false_slaps

    def probabilities(self, observations, masks):
        step = np.rint(observations[:, TICK] * TICKS_UNIT)
        on_a_match = np.where(step == 3, 0.6, step > 3)
        slap = np.where(observations[:, GLIMPSE] > 0, on_a_match, self.false_slaps * (step == 3))
        return np.stack([1 - slap, slap], axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("false_slaps", [0, 0.005])
def test_a_person_who_takes_half_a_second_loses_a_fair_share_of_default_games(false_slaps):
    match, games = Menu().deal(NewGame(game="manaccia")), 1000
    rules = match.live.spec.changed_rules
    spec = Spec.of("manaccia", 4, rules | {"noise": [0, *[match.live.spec.rules.noise] * 3]})
    tables = Tables([spec], games, seed=0).begin_at(0)
    seated = [Person(false_slaps), match.bot.for_table(spec)]
    seating = Seating(tables, seated, lambda some, _: np.tile([0, 1, 1, 1], (len(some), 1)))
    going, lost = np.ones(games, np.bool_), 0
    while going.any():
        seating.step(going, restart=False)
        lost += np.count_nonzero(tables.rewards[going, PERSON] == -1)
        going &= tables.records["playing"][:, PERSON] > 0
        going &= ~tables.done
    assert 0.15 < lost / games < 0.35


def test_the_benchmark_plays_whole_games_through_the_routes():
    (game,) = runpy.run_path(str(BENCHMARK))["measure"](1, false_slaps=1)
    assert game.lost
    assert 0 < game.minutes_in <= game.minutes


REFUSED = [
    {"game": "salta_cavallo"},
    {"game": "stop", "rules": {"ranks": 13}},
    {"game": "manaccia", "rules": {"ranks": 5}},
    {"game": "manaccia", "rules": {"ticks": 3, "spoken_count": True}},
]


@pytest.mark.parametrize("order", REFUSED)
@pytest.mark.parametrize("fields", [["bots"], ["adviser"], ["bots", "adviser"]])
def test_a_refusal_blames_a_rule_that_was_set_and_its_advice_works(order, fields):
    menu = Menu(seed=0)
    with pytest.raises(InputError) as refusal:
        menu.deal(NewGame(**order, **dict.fromkeys(fields, "pretrained")))
    problem, advised, roles = re.fullmatch(r"(.*)\. Choose (.*) for (.*)\.", str(refusal.value)).groups()
    labels = {option["label"]: option["name"] for option in options_of(find(order["game"]))}
    assert {labels[label] for label in re.findall('"([^:"]+):', problem)} <= set(order.get("rules", ()))
    assert roles == " and ".join({"bots": "the bots", "adviser": "the hints"}[field] for field in fields)
    for name in re.split(", | or ", advised):
        menu.deal(NewGame(**order, **dict.fromkeys(fields, name)))


def test_the_short_game_is_kept_with_a_level_in_the_name_or_hints_of_ones_own(own):
    for menu in Menu(["expert@4"], game="manaccia"), Menu(adviser=own("Swaps"), game="manaccia"):
        match = menu.deal(menu.first)
        assert (match.live.spec.rules.decks, match.notice) == (1, "")


def test_no_move_is_taken_after_a_failure_in_the_middle_of_an_update(monkeypatch):
    match = Menu(seed=0).deal(NewGame(game="stop"))
    match.advance()
    with monkeypatch.context() as patch:
        patch.setattr(match.stage, "ask", lambda seat: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            match.update_after(1, "tab", lambda: match.answer(0))
    with pytest.raises(InputError, match="broken off"):
        match.update_after(1, "tab", lambda: match.answer(0))
