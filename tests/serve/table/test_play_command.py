import io
import sys
import time

import pytest
from cli import trevite

from trevite.common import progress
from trevite.envs.replay import read_replay
from trevite.serve.table.menu import Menu


def play(monkeypatch, typed, *arguments):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    return trevite("play", "--terminal", "--pace", 0, "--seed", 1, *arguments)


@pytest.mark.parametrize(("game", "key"), [("stop", "k"), ("giardino_fiorito", "1"), ("salta_cavallo", "")])
def test_a_game_in_the_terminal_ends_and_leaves_its_replay(monkeypatch, tmp_path, game, key):
    outcome = play(monkeypatch, f"{key}\n" * 500, "--game", game, "--save", tmp_path / "game.json")
    (winner,) = read_replay(tmp_path / "game.json").last_table().playing()
    assert outcome.status == 0
    assert f"{['You win', 'Ada wins', 'Ugo wins', 'Nina wins'][winner]} the game." in outcome.out


def test_the_bots_play_at_the_level_given(monkeypatch, tmp_path):
    play(monkeypatch, "q\n", "--level", 3, "--save", tmp_path / "game.json")
    assert read_replay(tmp_path / "game.json").agents[1] == "expert-v0@3"


def test_the_terminal_gives_hints_asks_again_and_quits_at_the_end_of_input(monkeypatch):
    outcome = play(monkeypatch, "h\nwhat\n", "--hints", "random", "--players", 2)
    assert outcome.status == 0
    assert "Hint: Keep (50%), Swap (50%)" in outcome.out
    assert "Chance to win. " in outcome.out
    assert "Type one of the keys" in outcome.out
    assert "Showdown" not in outcome.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--terminal", "--game", "manaccia"], "needs the browser"),
        (["--players", 31], "seats 2 to 30"),
        (["--level", 6], "level: must be"),
        (["exprt"], "did you mean 'expert'"),
        (["--rule", "lifes=1"], "did you mean 'lives'"),
        (["--replay", "missing.json"], "cannot read the replay"),
        (["--save", "game.json"], "goes with --terminal"),
        (["--terminal", "--save", __file__], "exists"),
    ],
)
def test_bad_input_is_refused_before_any_game(arguments, cause):
    outcome = trevite("play", "--no-browser", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err


def test_a_slow_start_says_what_it_is_doing(monkeypatch):
    def plays_once_reported(*_):
        deadline = time.monotonic() + 30
        while "agents ready" not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.005)
        return True

    monkeypatch.setattr(progress, "FIRST_REPORT", 0)
    monkeypatch.setattr(progress, "SECONDS_A_TICK", 0.01)
    monkeypatch.setattr(Menu, "_plays", plays_once_reported)
    assert "Getting the agents ready" in play(monkeypatch, "q\n", "--players", 2, "--hints", "solved").err
