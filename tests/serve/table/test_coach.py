import re

import pytest
from browser_table import table_client, updates_of

from trevite import agents
from trevite.agents import exact
from trevite.arena.reviews import review_replay
from trevite.serve.table import values
from trevite.serve.table.coach import advice
from trevite.serve.table.menu import Menu, NewGame
from trevite.serve.table.session import PERSON, ReplaySession


def played(choose, level):
    """A game of two, and each of the person's questions with its exact values, from the live table."""
    match = Menu(seed=3).deal(NewGame(game="stop", players=2, level=level))
    found, asked = exact.exploit(agents.load(f"expert@{level}", game="stop", players=2)), []

    def answer(prompt):
        values = found.action_values(match.live.view(PERSON))
        asked.append((prompt.scene.text, values))
        return {"action": values.index(choose(values))}

    list(updates_of(match, answer))
    return match, asked


@pytest.mark.parametrize("level", [5, 2])
def test_the_coach_names_the_costliest_moves_against_the_bots_that_played(level):
    match, asked = played(min, level)
    moves = advice(match.record(), match.bot)["moves"]
    asked.sort(key=lambda each: min(each[1]) - max(each[1]))
    scenes = ReplaySession(match.record()).advance().scenes
    assert len(moves) == 3
    for move, (question, (keep, swap)) in zip(moves, asked, strict=False):
        made = "Keep" if keep < swap else "Swap"
        assert move["scene"].text == question
        assert move["verdict"].startswith(f"You chose {made}.")
        assert scenes[move["at"] + 1].text.startswith(f"You say {made.lower()}.")
    best, own = max(asked[0][1]), min(asked[0][1])
    assert moves[0]["verdict"].endswith(f"{best:.0%} chance to win, instead of {own:.0%}.")


def test_the_coach_finds_no_fault_with_best_play():
    match, _ = played(max, 5)
    said = advice(match.record(), match.bot)
    assert (said["summary"].startswith("Well played"), said["moves"]) == (True, [])


def test_the_coach_is_silent_during_a_game():
    client = table_client()
    key = client.post("/api/tables", json={"game": "stop", "players": 2}).json()["key"]
    assert "until the game is over" in client.get(f"/api/tables/{key}/coach").json()["error"]


@pytest.mark.parametrize("game", ["salta_cavallo", "manaccia"])
def test_a_game_without_a_coach_says_so(game):
    match = Menu(seed=0).deal(NewGame(game=game, players=2))
    said = advice(match.record(), match.bot)
    assert (said["summary"].startswith("There is no coach"), said["moves"]) == (True, [])


def always_swapping(players, menu=None):
    match = (menu or Menu(seed=3)).deal(NewGame(game="stop", players=players))
    list(updates_of(match, lambda prompt: {"action": 1}))
    return match


@pytest.mark.slow
def test_the_coach_at_a_large_table_gives_the_values_of_the_review():
    match = always_swapping(12)
    counts = []
    said = advice(match.record(), match.bot, lambda done, total: counts.append((done, total)))
    review = review_replay(match.record(), PERSON)
    worst = review.mistakes[0]
    shown = [float(number) / 100 for number in re.findall(r"([\d.]+)%", said["moves"][0]["verdict"])]
    assert shown == pytest.approx(worst.action_values, abs=worst.regret / 5)
    assert (said["exact"], counts[-1]) == (False, (review.moves, review.moves))


def test_the_coach_does_not_wait_for_trees_that_another_table_is_building(monkeypatch):
    match = always_swapping(2)
    values._trees.cache_clear()
    with values._building_trees, monkeypatch.context() as patch:
        patch.setattr(values, "TREES_WAIT_SECONDS", 0.01)
        meanwhile = advice(match.record(), match.bot)
    assert (meanwhile["exact"], bool(meanwhile["moves"])) == (False, True)
    assert advice(match.record(), match.bot)["exact"]


def test_the_coach_says_who_stands_in_for_bots_that_it_cannot_ask():
    replay = always_swapping(2).record()
    usual = advice(replay)
    unknown = advice(replay.model_copy(update={"agents": ["person", "py:mine.py:Mine"]}))
    assert "as if" not in usual["summary"]
    assert "as if the others played as expert" in unknown["summary"]
    assert unknown["moves"] == usual["moves"]


def test_the_coach_grades_the_first_seat_of_a_replay_without_a_person():
    said = advice(always_swapping(2).record().model_copy(update={"agents": None}))
    assert said["summary"].startswith("Primo's costliest")
    assert said["moves"][0]["verdict"].startswith("Primo chose Swap.")


def test_a_hint_gives_the_exact_chances_at_a_small_table():
    match = Menu(seed=3).deal(NewGame(game="stop", players=2))
    prompt, view = match.advance().prompt, match.live.view(PERSON)
    keep, swap = exact.exploit(match.bot, match.live.spec).action_values(view)
    text = values.chances(match.bot, match.live.spec, view, prompt.choices)
    assert set(text.removeprefix("Chance to win. ").split(", ")) == {f"Keep: {keep:.1%}", f"Swap: {swap:.1%}"}


def test_search_plays_the_bots_gives_hints_and_is_coached_against():
    match = Menu(["search"], seed=3).deal(NewGame(game="stop", players=10, rules={"lives": 1}))
    hints = {
        update.prompt.hint for update in updates_of(match, lambda prompt: {"action": 1}) if update.prompt
    }
    assert hints
    assert hints <= {"Keep (100%)", "Swap (100%)"}
    assert "as if the others played as expert" in advice(match.record(), match.bot)["summary"]
