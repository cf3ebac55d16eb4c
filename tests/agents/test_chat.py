# ruff: noqa: F811
import json
import pickle
import sys
import time
import traceback

import pytest
from browser_table import table_client
from chat_server import KEY, says, server  # noqa: F401
from cli import trevite
from training import TINY

from trevite import agents, arena, envs

TABLE = {"game": "stop", "players": 2, "rules": {"max_steps": 1}, "games": 12, "allow_code": True}


def test_the_prompt_and_the_options_go_to_the_named_server(server):
    result = arena.evaluate("chat:org/llama:1b?temperature=0&concurrency=2&max_tokens=9", **TABLE)
    assert (result.agent, result.invalid_rate) == ("chat:org/llama:1b?temperature=0.0&max_tokens=9", 0)
    (message,) = server.requests[0].pop("messages")
    assert "[keep] [swap]" in message["content"]
    sent = {"model": "org/llama:1b", "temperature": 0, "max_tokens": 9}
    assert server.requests[0] == sent | {"path": "/v1/chat/completions", "key": f"Bearer {KEY}"}


def test_a_rate_limit_or_a_time_out_is_tried_again_and_is_no_bad_move(server):
    def answer(number):
        time.sleep(1.2 * (number == 1))
        return (429, {}) if number % 2 == 0 else says("[keep]" if number > 1 else "too late")

    server.answer = answer
    assert arena.evaluate("chat:m?timeout=1&concurrency=1", **TABLE).invalid_rate == 0


@pytest.mark.parametrize("content", ["", None])
def test_an_empty_reply_has_no_move_and_a_local_server_needs_no_key(server, monkeypatch, content):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.answer = lambda _: says(content)
    assert arena.evaluate("chat:m", **TABLE).invalid_rate == 1


@pytest.mark.parametrize("status", [200, 307, 401, 429, 500])
def test_a_failed_call_stops_the_games_and_the_key_is_in_no_message_or_file(server, tmp_path, status):
    server.answer = lambda number: (
        (status, {"error": f"bad key {KEY}"}) if number > 2 else says(f"{KEY} [keep]")
    )
    with pytest.raises(envs.InputError, match="--resume") as raised:
        arena.evaluate("chat:m?retries=1&concurrency=1", **TABLE, out=tmp_path)
    assert "bad key ***" in str(raised.value)
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    server.answer = lambda _: says("[keep]")
    assert arena.evaluate("chat:m", **TABLE, out=tmp_path, resume=True).invalid_rate == 0
    written = [path.read_text() for path in tmp_path.iterdir()]
    copied = pickle.dumps(agents.load("chat:m", allow_code=True))
    assert KEY not in str([traceback.format_exception(raised.value), written, copied])


@pytest.mark.parametrize("address", [None, "", "127.0.0.1:8000"])
def test_there_is_no_default_address(monkeypatch, address):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    if address is not None:
        monkeypatch.setenv("OPENAI_BASE_URL", address)
    with pytest.raises(envs.InputError, match="OPENAI_BASE_URL"):
        agents.load("chat:m", allow_code=True)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("chat:", "chat:MODEL"),
        ("chat:m?temprature=1", "did you mean 'temperature'"),
        ("chat:m?base_url=here", "need base_url to be"),
        ("chat:m?timeout=1&timeout=2", "twice"),
        ("chat:m?concurrency=0", "concurrency"),
    ],
)
def test_a_bad_name_is_refused(server, name, said):
    with pytest.raises(envs.InputError, match=said):
        agents.load(name, allow_code=True)


def test_without_the_extra_the_message_says_how_to_get_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(envs.InputError, match=r"\.\[chat\]"):
        agents.load("chat:m", allow_code=True)


def test_the_command_names_it_keeps_its_answers_and_resumes(server, tmp_path):
    command = "eval", "chat:m", "--game", "stop", "--games", 3, "--out", tmp_path, "--json"
    first, asked = trevite(*command).json, len(server.requests)
    assert "--resume" in trevite(*command).err
    assert trevite(*command, "--resume").json == first
    assert (first["invalid_rate"], len(server.requests)) == (0, asked)


@pytest.mark.parametrize(
    "named",
    [{"opponents": "chat:m"}, {"opponents": "expert,chat:m@3"}, {"evaluation": {"against": ["chat:m"]}}],
)
def test_no_config_or_sweep_names_it_by_itself(server, tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.yaml").write_text(json.dumps(TINY | named))
    (tmp_path / "s.yaml").write_text(json.dumps({"config": TINY | named, "seeds": 1}))
    for command in ("train", "c.yaml"), ("sweep", "s.yaml"):
        assert "chat: agents call a server" in trevite(*command).err
    assert not server.requests


def test_no_request_and_no_call_without_allow_code_names_it(server):
    assert table_client().post("/api/tables", json={"game": "stop", "bots": "chat:m"}).status_code == 422
    with pytest.raises(envs.InputError, match="allow_code"):
        arena.evaluate("chat:m", game="stop")
    assert not server.requests
