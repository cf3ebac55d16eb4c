import inspect
from pathlib import Path

import numpy as np
import pytest
from cli import trevite
from PIL import Image

from trevite.arena.recording import record_game
from trevite.cli.replay import command
from trevite.envs.drawing import gif, render
from trevite.envs.replay import read_replay

REPLAYS = Path(__file__).parents[1] / "fixtures" / "replays"
STOP = REPLAYS / "stop.json"


def test_a_recorded_game_reads_back_as_it_was_printed(tmp_path):
    path = tmp_path / "game.json"
    recorded = trevite(
        "replay", path, "--record", "random", "--record", "expert", "--game", "stop", "--seed", 3
    )
    assert recorded.out.splitlines()[:2] == ["Stop, 4 players, seed 3", "Seats: 0 random-v0, 1-3 expert-v0"]
    assert recorded.out.endswith("wins.\n")
    assert trevite("replay", path).out == recorded.out


def test_the_seed_alone_decides_a_recorded_game():
    first, again, other = (record_game(["random"], "stop", seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.actions != other.actions


def test_a_seat_is_told_of_its_own_cards_alone():
    everything, own = trevite("replay", STOP).out, trevite("replay", STOP, "--seat", 1).out
    assert "Seat 0 gets" in everything
    assert "Seat 1 gets" in own
    assert "Seat 0 gets" not in own
    assert "Seat 0 gives" not in own


def test_a_gif_has_a_frame_for_each_step_and_ends_on_the_last_position(tmp_path):
    assert trevite("replay", STOP, "--gif", tmp_path / "game.gif", "--seat", 2).status == 0
    replay = read_replay(STOP)
    with Image.open(tmp_path / "game.gif") as animation:
        assert animation.n_frames == len(replay.steps()) + 1
        animation.seek(animation.n_frames - 1)
        last = np.array(animation.convert("RGB"), int)
    first, final = (render(live, "rgb_array", 2) for live in (next(replay.tables()), replay.last_table()))
    assert (abs(last - final) > 64).sum() * 20 < (abs(last - first) > 64).sum()


def test_a_long_game_makes_a_small_replay_and_a_short_gif(tmp_path):
    replay = record_game(["expert"], "manaccia", 8, {"decks": 16, "max_steps": 2000})
    replay.save(tmp_path / "game.json")
    assert replay.steps().size > 10_000
    assert (tmp_path / "game.json").stat().st_size < replay.steps().size / 5
    assert gif.write_gif(replay, tmp_path / "game.gif", frames=5) == 5
    with Image.open(tmp_path / "game.gif") as animation:
        assert animation.n_frames == 5


def test_the_command_and_the_function_have_the_same_defaults():
    defaults = inspect.signature(command).parameters
    assert defaults["frames"].default == gif.DEFAULT_FRAMES
    assert defaults["milliseconds"].default == gif.DEFAULT_MILLISECONDS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([STOP, "--record", "random", "--game", "stop"], "exists already"),
        ([STOP, "--seat", 9], "seat: must be a whole number from 0 to 2"),
        ([STOP, "--seed", 0], "go with --record"),
        ([STOP, "--gif", STOP], "ends in .gif"),
        ([STOP, "--gif", "a.gif", "--frames", 501], "from 2 to 500"),
        (["missing.json"], "cannot read the replay missing.json"),
        (["new.json", "--record", "random"], "game: is required"),
        (["new.json", "--record", "exprt", "--game", "stop"], "did you mean 'expert'"),
        (["new.json", "--record", "random", "--game", "stop", "--seat", 4], "seat"),
        (
            ["new.json", *["--record", "random"] * 3, "--game", "stop", "--players", 2],
            "3 agents are named for 2",
        ),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = trevite("replay", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())
