import json
import re
from dataclasses import asdict

import numpy as np
import pytest
from browser_table import updates_of

from trevite.common.errors import InputError
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.engine.cards import NAMES
from trevite.envs.live import LiveTable
from trevite.envs.manaccia.scene import step_of
from trevite.envs.replay import Replay, read_replay
from trevite.serve.table.menu import Menu, NewGame
from trevite.serve.table.session import PERSON, ReplaySession

TABLES = [
    ("stop", 2, {"ranks": 13, "ties": "first_loses"}),
    ("stop", 30, {"lives": 1}),
    ("giardino_fiorito", 5, {}),
    ("giardino_fiorito", 30, {"lives": 1, "faces": "french"}),
    ("salta_cavallo", 5, {}),
    ("salta_cavallo", 3, {"max_steps": 4}),
    ("manaccia", 3, {"decks": 1}),
    ("manaccia", 3, {"decks": 1, "spoken_count": True, "stay_in": True, "false_slap_penalty": False}),
]


def deal(game, players, rules, seed=0):
    return Menu(seed=seed).deal(NewGame(game=game, players=players, rules=rules))


def random_answers(seed):
    rng = np.random.default_rng(seed)

    def answer(prompt):
        if prompt.choices:
            return {"action": int(rng.choice([choice.action for choice in prompt.choices if choice.legal]))}
        return {"slap_ms": rng.uniform(0, 700)} if rng.random() < 0.2 else {}

    return answer


def counts_in(scene):
    counts = [place.holding for place in scene.places]
    return counts, scene.middle.pile if scene.middle.pot is None else scene.middle.pot


def counts_at(live):
    view = live.view(PERSON)
    return view.get("lives", view.get("stacks")), view.get("pot", view.get("pile"))


def scenes_of(rerun):
    scenes = []
    while not rerun.over:
        scenes += rerun.advance().scenes
    return scenes


@pytest.mark.parametrize(("game", "players", "rules"), TABLES)
def test_the_picture_agrees_with_the_engine_and_with_the_replay(game, players, rules):
    match = deal(game, players, rules)
    for update in updates_of(match, random_answers(1)):
        if update.prompt:
            assert counts_in(update.prompt.scene) == counts_at(match.live)
            assert update.prompt.scene.places[match.live.table.dealer].dealer
            assert update.prompt.hint
        assert len({sum(seats) + middle for seats, middle in map(counts_in, update.scenes)}) == 1
    assert counts_in(update.scenes[-1]) == counts_at(match.live)
    assert counts_in(scenes_of(ReplaySession(match.record()))[-1]) == counts_at(match.live)


def cards_in(sent):
    return set(re.findall(r"'(\d{1,2}[DCSB])'", str(sent)))


@pytest.mark.parametrize(("game", "players", "rules"), TABLES)
def test_every_card_sent_is_one_that_the_person_has_seen(game, players, rules):
    match, read, seen, sent = deal(game, players, rules), 0, set(), set()
    for update in updates_of(match, random_answers(2)):
        events = match.live.events(PERSON, read)
        read += len(events)
        seen |= cards_in(events)
        if update.prompt and update.prompt.window_ms:
            seen.add(NAMES[match.live.table.deck[match.live.table.pile_last]])
        sent |= cards_in(asdict(update))
        assert sent <= seen
        shuffles = [place for place, event in enumerate(events) if event["type"] == "shuffle"]
        if shuffles:  # what was seen before a shuffle is hidden again
            seen, sent = cards_in(events[shuffles[-1] :]), set()
    assert read > 0


def test_what_is_sent_in_stop_does_not_depend_on_the_cards_of_others(monkeypatch):
    def opening(deck, seed):
        setup, reset = {"dealer": 0, "deck": deck}, LiveTable.reset
        with monkeypatch.context() as patch:
            patch.setattr(LiveTable, "reset", lambda live, seed, game: reset(live, seed, setup, game))
            return Menu(["random"], "expert", seed=seed).deal(NewGame(game="stop", players=6)).advance()

    deck = ["1D", "2D", "3D", "4D", "5C", "6S", "7D"]
    seed = next(seed for seed in range(50) if opening(deck, seed).prompt.scene.places[PERSON].card == "5C")
    one = opening(deck, seed)  # in which seat 5 has swapped its own card with the person
    assert one == opening(["9B", "8B", "7B", "6B", "5C", "6S", "10D"], seed)
    assert one != opening(["1D", "2D", "3D", "4D", "5C", "6B", "7D"], seed)


@pytest.mark.parametrize(("ms", "step"), [(0, 0), (329, 0), (330, 1), (360, 1), (600, 5), (629, 5), (630, 6)])
def test_a_slap_falls_on_the_nearest_step(ms, step):
    assert step_of(ms) == step


@pytest.mark.parametrize(("ms", "steps"), [(120, [0]), (425, [2]), (610, [5]), (900, []), (None, [])])
def test_the_persons_slap_is_played_on_its_step_and_in_its_own_window(ms, steps):
    match = deal("manaccia", 2, {"noise": 0, "false_slap_penalty": False})
    prompt = match.advance().prompt
    assert prompt.window_ms == 630
    assert not prompt.scene.middle.card.startswith(("1D", "1C", "1S", "1B"))  # a match would close it early
    match.answer(slap_ms=ms)
    match.answer()
    slaps = [event for event in match.live.events(None) if event["type"] == "slap"]
    assert [slap["step"] for slap in slaps if slap["seat"] == PERSON] == steps


def test_a_game_can_be_skipped_only_once_the_person_is_out():
    match = deal("stop", 30, {"lives": 1})
    with pytest.raises(InputError, match="still in the game"):
        match.skip()
    next(update for update in updates_of(match) if PERSON not in match.live.playing())
    assert not match.over
    with pytest.raises(InputError, match="not your move"):
        match.answer(0)
    (finale,) = match.skip().scenes
    assert counts_in(finale) == counts_at(match.live)
    assert finale.text.endswith("wins the game.")


def test_the_same_seed_and_answers_give_the_same_game():
    assert list(updates_of(deal("stop", 5, {}, 7))) == list(updates_of(deal("stop", 5, {}, 7)))
    assert list(updates_of(deal("stop", 5, {}, 7))) != list(updates_of(deal("stop", 5, {}, 8)))


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"])
def test_a_replay_may_start_from_a_view_and_stop_short(game):
    match = deal(game, 4, {})
    updates = updates_of(match)
    next(updates), next(updates)
    live = LiveTable.from_view(match.live.view(PERSON), seed=0)
    for _ in range(1 if game == "giardino_fiorito" else 2):
        live.step()
    assert counts_in(scenes_of(ReplaySession(Replay.of(live)))[-1]) == counts_at(live)


@pytest.mark.parametrize(("game", "players", "rules"), TABLES)
def test_a_replay_knows_its_length_and_keeps_the_persons_name(game, players, rules):
    match = deal(game, players, rules | {"max_steps": 200})
    list(updates_of(match))
    rerun = ReplaySession(match.record())
    assert rerun.length == len(scenes_of(rerun))
    assert rerun.stage.names == match.stage.names


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"])
def test_with_french_faces_no_word_names_an_italian_suit_or_court(game):
    lives = {} if game == "manaccia" else {"lives": 9}
    match = deal(game, 8, {"faces": "french", "max_steps": 150, **lives})
    said = str([rules_of(match.live.spec), *map(asdict, updates_of(match))]).lower()
    assert "of spades" in said
    assert not re.search(r"\b(denari|coppe|spade|bastoni|spastoni|copporo|asso|fante|cavallo|re)\b", said)


def test_a_replay_has_every_hand_at_the_time_and_in_the_order_that_the_person_saw():
    def hands(scenes):
        return [(scene.text, scene.flights) for scene in scenes if "slap" in scene.text]

    match = Menu(seed=0).deal(NewGame(game="manaccia", players=3, level=4, rules={"max_steps": 900}))
    rng, seen = np.random.default_rng(0), []

    def answer(prompt):
        middle = prompt.scene.middle
        return {"slap_ms": rng.uniform(300, 629)} if middle.card[:-1] == middle.heading else {}

    for update in updates_of(match, answer):
        seen += hands(update.scenes)
    replay = read_replay(json.loads(match.record().model_dump_json()))
    assert hands(scenes_of(ReplaySession(replay))) == seen
    assert {"too late" in text for text, _ in seen if "You slapped" in text} == {True, False}


def test_warming_up_leaves_the_first_game_as_it_was():
    menu = Menu(seed=7)
    menu.warm_up()
    assert list(updates_of(menu.deal(NewGame(game="stop")))) == list(updates_of(deal("stop", 4, {}, 7)))
