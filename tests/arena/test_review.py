"""Grading every move."""

import json
from pathlib import Path

import numpy as np
import pytest
from cli import trevite
from kinds import Tally, TallyByHand

from trevite import agents, arena, envs
from trevite.agents import exact
from trevite.arena.recording import record_game

TWO = {"game": "stop", "players": 2}
FLAGS = "--game", "stop", "--players", 2


def lines_of(folder):
    return [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("game", ["stop", "giardino_fiorito"])
@pytest.mark.parametrize("agent", ["random", "casual", "expert"])
def test_the_regrets_give_the_win_rate_that_many_more_games_do(game, agent):
    found = arena.review(agent, game=game, players=2, games=4000)
    low, high = arena.evaluate(agent, game=game, players=2, games=200_000, seed=1).ci95
    assert found.ci95[0] < high
    assert low < found.ci95[1]
    assert found.ci95[1] - found.ci95[0] < 0.02
    assert found.win_rate < found.best_win_rate


def test_a_best_response_has_no_regret_and_the_interval_still_allows_for_a_rare_error():
    best = exact.exploit(agents.load("casual", **TWO))
    found = arena.review(best.reply, "casual", games=200)
    assert (found.win_rate, found.regret_per_move, found.mistakes) == (best.best_response_win_rate, 0, [])
    assert 0.005 < found.win_rate - found.ci95[0] < 0.03


def test_a_review_does_not_depend_on_the_threads():
    one, two = (arena.review("casual", games=9000, threads=threads, **TWO) for threads in (1, 2))
    assert (one, one.regret_per_move) == (two, two.regret_per_move)


def test_a_player_and_a_batched_memory_that_play_alike_are_graded_alike():
    first, second = (arena.review(each, games=60, **TWO) for each in (Tally(), TallyByHand))
    assert (first.win_rate, first.mistakes) == (second.win_rate, second.mistakes)


def test_the_decisions_are_those_of_the_games_that_eval_plays_with_their_values_and_returns(tmp_path):
    found = arena.review("expert@3", "casual@4", games=40, seed=5, out=tmp_path, **TWO)
    lines, best = lines_of(tmp_path), exact.exploit(agents.load("casual@4", **TWO))
    assert [(each["game"], each["step"]) for each in lines] == sorted({(e["game"], e["step"]) for e in lines})
    for line in lines:
        values = best.action_values(line["view"])
        assert line["action_values"] == values
        assert line["regret"] == pytest.approx(max(values) - values[line["action"]], abs=1e-9)
        assert (line["seat"], line["format"]) == (line["game"] % 2, 1)
    regrets = sorted((line["regret"] for line in lines), reverse=True)
    assert found.win_rate == pytest.approx(best.best_response_win_rate - sum(regrets) / 40)
    assert found.regret_per_move == pytest.approx(np.mean(regrets))
    assert [each.regret for each in found.mistakes] == regrets[:10]
    assert all(each.best_move != each.move for each in found.mistakes)
    returns = {line["game"]: line["return"] for line in lines}
    played = arena.evaluate("expert@3", "casual@4", games=40, seed=5, **TWO)
    assert (len(returns), np.mean([each > 0 for each in returns.values()])) == (40, played.win_rate)
    assert json.loads((tmp_path / "review.json").read_text()) == {"format": 1} | found.to_json()


def test_a_failed_call_scores_nothing_and_a_resumed_review_asks_nothing_twice(tmp_path):
    asked = []

    def ask(prompt):
        if len(asked) == 15 and not (tmp_path / "mended").exists():
            raise ConnectionError("gone")
        asked.append(prompt)
        return "[swap]" if len(prompt) % 3 else "<b>no idea</b>"

    agent = agents.TextAgent(ask, concurrency=1)
    with pytest.raises(envs.InputError, match="gone"):
        arena.review(agent, games=10, out=tmp_path, **TWO)
    assert not (tmp_path / "decisions.jsonl").exists()
    (tmp_path / "mended").touch()
    found = arena.review(agent, games=10, out=tmp_path, resume=True, **TWO)
    lines = lines_of(tmp_path)
    assert sorted(asked) == sorted(line["prompt"] for line in lines)
    assert 0 < found.invalid_rate == np.mean([line["reply"] != "[swap]" for line in lines]) < 1
    assert found == arena.review(agent, games=10, **TWO)


def test_a_replay_gets_the_grades_that_its_moves_got_in_play(tmp_path):
    record_game(["random", "expert@4"], "stop", 2, seed=3).save(tmp_path / "game.json")
    found = trevite("review", tmp_path / "game.json", "--seat", 0, "--out", tmp_path / "a", "--json").json
    in_play = arena.review("random", "expert@4", games=1, seed=3, out=tmp_path / "b", **TWO)
    assert (found["against"], found["win_rate"]) == ("expert-v0@4", None)
    assert found["mistakes"] == in_play.to_json()["mistakes"] != []
    assert lines_of(tmp_path / "a") == lines_of(tmp_path / "b")


def test_a_replay_never_names_code_or_a_file_to_load(tmp_path):
    (tmp_path / "trap.py").write_text("raise SystemExit(9)")
    replay = record_game(["random"], "stop", 2).model_copy(
        update={"agents": ["me", f"py:{tmp_path}/trap.py:x"]}
    )
    replay.save(tmp_path / "game.json")
    assert "against: is required" in trevite("review", tmp_path / "game.json", "--seat", 0).err
    assert trevite("review", tmp_path / "game.json", "--seat", 0, "--against", "expert").status == 0
    assert "seat: is required" in trevite("review", tmp_path / "game.json").err
    assert "holds its own game" in trevite("review", tmp_path / "game.json", "--seat", 0, "--games", 5).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["--game", "manaccia"],
        ["--game", "salta_cavallo"],
        [*FLAGS, "--against", "threshold"],
        ["--game", "stop", "--against", "expert,casual"],
    ],
    ids=str,
)
def test_where_moves_have_no_values_it_says_so_and_names_eval(arguments, tmp_path):
    outcome = trevite("review", "expert", *arguments, "--out", tmp_path / "out")
    assert (outcome.status, "eval`" in outcome.err, (tmp_path / "out").exists()) == (2, True, False)


def test_the_command_prints_the_figures_and_the_worst_moves_and_overwrites_nothing(tmp_path):
    printed, found = trevite("review", "casual", *FLAGS, "--out", tmp_path).out, arena.review("casual", **TWO)
    for figure in found.win_rate, *found.ci95, found.best_win_rate:
        assert f"{figure:.4f}" in printed
    assert f"{found.mistakes[0].move} cost {100 * found.mistakes[0].regret:.1f} points" in printed
    assert "is not empty" in trevite("review", "casual", *FLAGS, "--out", tmp_path).err


def test_a_review_still_has_every_key_and_value_of_a_stored_one(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "review-1"
    arena.review("casual", games=4, out=tmp_path, **TWO)

    def assert_kept(old, new):
        if isinstance(old, dict):
            for key in old:
                assert_kept(old[key], new[key])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                assert_kept(*pair)
        else:
            assert new == pytest.approx(old)

    assert_kept(lines_of(stored), lines_of(tmp_path))
    assert_kept(*(json.loads((folder / "review.json").read_text()) for folder in (stored, tmp_path)))


def test_the_situations_are_different_and_their_costs_are_those_of_their_moves(tmp_path):
    review = arena.review("casual", out=tmp_path, **TWO)
    lines = lines_of(tmp_path)
    assert len({situation.name for situation in review.situations}) == len(review.situations) > 2
    assert review.situations == sorted(review.situations, key=lambda situation: -situation.cost)
    for situation in review.situations:
        regrets = [line["regret"] for line in lines if line["situation"] == situation.name]
        assert (situation.moves, situation.worst.regret) == (len(regrets), max(regrets))
        assert situation.cost == pytest.approx(sum(regrets) / 200)
    for line in lines:
        call = "Swapping" if line["action"] else "Keeping"
        assert line["situation"].replace(",", "").split()[:3:2] == [call, str(line["view"]["held"][-1])]


TEN = {"game": "stop", "players": 10, "rules": {"lives": 1}}


@pytest.mark.slow
def test_a_sampled_review_gives_the_win_rate_that_many_more_games_do():
    review = arena.review("casual", games=1500, samples=32, **TEN)
    low, high = arena.evaluate("casual", games=90_000, seed=1, **TEN).ci95
    assert (review.exact, review.best_win_rate) == (False, None)
    assert review.ci95[0] < high < 0.095
    assert low < review.ci95[1] < min(review.ci95[0] + 0.01, 0.1)


def test_the_opponents_own_play_has_no_advantage_and_noise_is_taken_for_no_regret(tmp_path):
    review = arena.review("expert", games=300, samples=16, out=tmp_path, **TEN)
    assert review.win_rate == 0.1
    assert review.regret_per_move < 0.0003 < 0.001 < np.mean([line["regret"] for line in lines_of(tmp_path)])
    assert all(mistake.regret > mistake.margin for mistake in review.mistakes)


def test_a_sampled_mistake_is_an_exact_one_of_about_that_cost():
    best = exact.exploit(agents.load("solved", **TWO))
    review = arena.review("casual", "solved", games=60, exact=False, **TWO)
    assert len(review.mistakes) == 10
    for mistake in review.mistakes:
        values = best.action_values(mistake.view)
        assert mistake.regret == pytest.approx(max(values) - values[mistake.action], abs=2 * mistake.margin)
        assert 0 < mistake.margin < mistake.regret


def test_a_sampled_review_does_not_depend_on_the_threads():
    one, two = (arena.review("casual", games=40, threads=threads, **TEN) for threads in (1, 2))
    assert one == two


def test_a_replay_of_a_large_table_gets_sampled_grades(tmp_path):
    record_game(["random", *["expert"] * 9], "stop", 10, seed=3).save(tmp_path / "game.json")
    printed = trevite("review", tmp_path / "game.json", "--seat", 0, "--out", tmp_path / "out").out
    lines = lines_of(tmp_path / "out")
    worst = max(lines, key=lambda line: line["regret"])
    assert "The values are sampled" in printed
    assert f"step {worst['step']}: {worst['move']} cost" in printed
    assert all(sorted(line["errors"])[0] == 0 < max(line["errors"]) for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--players", 20, "--exact"], "there are no exact values here"),
        (["--exact", "--samples", 10], "samples: exact values take no samples"),
        (["--samples", 0], "samples: must be a whole number"),
    ],
)
def test_a_choice_of_values_that_cannot_be_met_is_refused(arguments, message):
    assert message in trevite("review", "casual", "--game", "stop", *arguments).err
