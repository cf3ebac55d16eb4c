import base64
import copy
import json
import random
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from registered import example_games, own_registry  # noqa: F401
from tables import every_game, random_turns, short_games, started

from trevite import envs
from trevite.envs.drawing.story import story
from trevite.envs.replay import MAX_BYTES, Replay, read_replay

FIXTURES = Path(__file__).parents[1] / "fixtures"


def packed(actions):
    return base64.b64encode(zlib.compress(bytes(actions))).decode()


def finished(env):
    for _ in random_turns(env):
        pass
    return env


def document(env):
    return Replay.of(env._live).model_dump(mode="json")


def comes_back(env, path):
    env.unwrapped.save_replay(path)
    again = read_replay(path).last_table()
    return again.events(None) == env._live.events(None) and np.array_equal(again.state(), env._live.state())


@short_games
def test_a_saved_game_plays_again_exactly(game, players, rules, tmp_path):
    assert comes_back(finished(started(game, players, rules, seed=2**64 - 1)), tmp_path / "game.json")


@every_game
def test_set_ups_later_games_and_views_play_again(game, tmp_path):
    path, env = tmp_path / "a folder" / "partita è.json", envs.env(game, 3, max_steps=40)
    for options in {"dealer": 1, "deck": ["10D", "3C"]}, {"dealer": None}, None:
        env.reset(options=options)
        assert comes_back(env, path)
        view = env.view(env.agent_selection)
        assert comes_back(finished(env), path)
    assert read_replay(path).game_index == 2
    assert comes_back(finished(envs.from_view(view, seed=5)), path)


@pytest.mark.parametrize("game", ["stop", "manaccia"])
def test_the_parallel_and_gymnasium_interfaces_save_replays(game, tmp_path):
    parallel, seat = started(game, 3, face=envs.parallel_env), envs.gym_env(game, 3, opponents="random")
    seat.reset(seed=0)
    for _ in range(2):
        parallel.step(dict.fromkeys(parallel.agents, 0))
        seat.step(0)
    assert comes_back(parallel, tmp_path / "parallel.json")
    assert comes_back(seat, tmp_path / "seat.json")


def test_tables_are_the_deal_and_then_each_step():
    env = finished(started("stop", 3))
    steps = [len(live.history) for live in Replay.of(env._live).tables()]
    assert steps == list(range(len(env._live.history) + 1))


@every_game
def test_a_replay_of_format_1_still_tells_the_same_game(game):
    told = story(read_replay(FIXTURES / "replays" / f"{game}.json"))
    assert "\n".join(told) + "\n" == (FIXTURES / "replays" / f"{game}.txt").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("replays/from_view/*.json")), ids=lambda path: path.stem
)
@pytest.mark.usefixtures("example_games")
def test_a_stored_replay_from_a_view_plays_the_same_cards_also_when_it_is_saved_again(path):
    live = read_replay(path).last_table()
    for each in live, Replay.of(live).last_table():
        told = [" ".join(map(str, event.values())) for event in each.events(None)]
        assert told == path.with_suffix(".txt").read_text().splitlines()


def test_saving_before_a_reset_says_so(tmp_path):
    with pytest.raises(envs.InputError, match="reset"):
        envs.env("stop").save_replay(tmp_path / "game.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3, "newer": True}, "format: this trevite reads formats 1 to 2, not 3"),
        ({"game": "stopp"}, "did you mean 'stop'"),
        ({"version": 7}, "stop-v7"),
        ({"players": 40}, "2 to 39 players"),
        ({"rules": {"live": 1}}, "rules.live: unknown key"),
        ({"seed": -1}, "seed"),
        ({"game_index": 2**63}, "game_index"),
        ({"agents": ["expert"]}, "names 1 for 3 seats"),
        ({"agents": ["a", "b", "\x1b[2J"]}, r"agents\[2\]"),
        ({"origin": {"options": {"deler": 1}}}, "origin.options.deler: unknown key"),
        ({"origin": {"options": {}, "view": {}}}, "not both"),
        ({"origin": {"view": started("salta_cavallo", 3).view("player_0")}}, "is of Salta cavallo"),
        ({"actions": "not base64"}, "damaged"),
        ({"actions": packed([0, 1])[:-4]}, "damaged"),
        ({"actions": packed([0, 2])}, "run from 0 to 1, not 2"),
        ({"actions": packed([0] * 5000)}, "the game ends after"),
        ({"game": "manaccia", "rules": {}, "actions": packed([0] * 4)}, "whole steps of 3"),
    ],
)
def test_a_faulty_replay_is_refused_with_its_cause(change, cause):
    with pytest.raises(envs.InputError, match=cause):
        read_replay(document(started("stop", 3)) | change)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b"GIF89a\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"game": "stop"}', "not a replay"),
        (b"[]", "not a replay"),
    ],
    ids=["empty", "binary", "deep", "view", "list"],
)
def test_a_foreign_file_is_named_as_such(content, cause, tmp_path):
    (tmp_path / "foreign").write_bytes(content)
    with pytest.raises(envs.InputError, match=f"foreign.*{cause}"):
        read_replay(tmp_path / "foreign")


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(envs.InputError, match="over the limit"):
        read_replay(tmp_path / "large.json")


def test_too_many_steps_are_refused_before_they_are_unpacked():
    endless = document(started("stop", 3)) | {"actions": packed(bytes(40_000_000))}
    tracemalloc.start()
    try:
        with pytest.raises(envs.InputError, match="at most 1,000,000 steps"):
            read_replay(endless)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


def test_too_many_events_are_refused(monkeypatch):
    long_game = document(finished(started("stop", 20)))
    read_replay(long_game)
    monkeypatch.setattr("trevite.envs.replay.MAX_EVENTS", 100)
    with pytest.raises(envs.InputError, match="at most 100 events"):
        read_replay(long_game)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_replay_saved_again_by_an_editor_is_the_same(encoding, tmp_path):
    original = FIXTURES / "replays" / "stop.json"
    (tmp_path / "game.json").write_text(original.read_text(), encoding, newline="\r\n")
    assert read_replay(tmp_path / "game.json") == read_replay(original)


ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    9,
    64,
    1.5,
    1e300,
    float("nan"),
    10**30,
    "",
    "1D",
    "\ud800",
    [],
    [0],
    {},
    {"a": 1},
]


def mutate(value, rng):
    """Replace or remove one part of a JSON value, at any depth."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.85:
        mutate(value[key], rng)
    elif rng.random() < 0.2:
        del value[key]
    else:
        value[key] = copy.deepcopy(rng.choice(ODD))


def is_read(source):
    try:
        return len(list(story(read_replay(source)))) > 0
    except envs.InputError as error:
        assert len(str(error)) < 600
        return False


@pytest.mark.slow
@every_game
def test_a_mangled_replay_is_read_or_refused_and_never_crashes(game, tmp_path):
    env, rng, outcomes = started(game, 3, {"max_steps": 12}, dealer=1, deck=["3C"]), random.Random(0), set()
    from_view = envs.from_view(env.view(env.agent_selection), seed=1)
    for original in document(finished(env)), document(finished(from_view)):
        for _ in range(400):
            mangled = copy.deepcopy(original)
            mutate(mangled["origin"] if rng.random() < 0.4 else mangled, rng)
            outcomes.add(is_read(mangled))
        for _ in range(100):
            content = bytearray(json.dumps(original).encode())
            content[rng.randrange(len(content))] = rng.choice(b'0123456789-."{}[],Aa\x00\xff')
            (tmp_path / "mangled.json").write_bytes(
                content[: rng.choice([None, rng.randrange(len(content))])]
            )
            outcomes.add(is_read(tmp_path / "mangled.json"))
    assert outcomes == {True, False}
