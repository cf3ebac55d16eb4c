# ruff: noqa: F811
import json
import multiprocessing
import pickle
import sys
import threading
import traceback

import pytest
from browser_table import table_client
from chat_server import KEY, says, server, serving  # noqa: F401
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
    tried_again = threading.Event()

    def answer(number):
        if number == 1:
            tried_again.wait(60)
        tried_again.set()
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
    assert len(server.requests) == (3 if status in (307, 401) else 4)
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
        ("chat:m?base_url=http://me:secret@127.0.0.1/v1", "^base_url .* no password"),
        ("chat:m?api_key_env=sk-pasted", "^api_key_env must name an environment variable[^-]*$"),
        ("chat:m?extra_body.stream=true", "stream: cannot be set"),
        ("chat:m?chat_template_kwargs=off", "must be a mapping"),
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


def stored_replies(folder):
    return [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()[1:]]


@pytest.mark.parametrize(
    ("finish_reason", "invalid_rate"), [("stop", 0), (None, 0), ("length", 1), ("content_filter", 1)]
)
def test_a_reply_that_was_cut_off_is_no_move_even_when_resumed(server, tmp_path, finish_reason, invalid_rate):
    server.answer = lambda _: says("If I were to [swap] I would", finish_reason)
    assert arena.evaluate("chat:m", **TABLE, out=tmp_path).invalid_rate == invalid_rate
    assert {line.get("finish_reason") for line in stored_replies(tmp_path)} == {finish_reason}
    server.answer = lambda _: (400, {})
    assert arena.evaluate("chat:m", **TABLE, out=tmp_path, resume=True).invalid_rate == invalid_rate


@pytest.mark.parametrize(
    "failure",
    [
        says("[swap]", "error"),
        says("", "abort"),
        (200, says("[swap]")[1] | {"error": {"code": 502}}),
        (200, {"choices": []}),
        (200, "Bad gateway"),
    ],
)
def test_a_failure_under_http_200_is_tried_again_and_never_stored(server, tmp_path, failure):
    server.answer = lambda number: says("[keep]") if number in (1, 4) else failure
    with pytest.raises(envs.InputError, match=r"failed.*--resume"):
        arena.evaluate("chat:m?retries=2&concurrency=1", **TABLE, out=tmp_path)
    assert len(server.requests) == 7
    assert [line["reply"] for line in stored_replies(tmp_path)] == ["[keep]", "[keep]"]


def test_of_a_reply_in_parts_only_the_text_counts(server, tmp_path):
    parts = [{"type": "text", "text": "[ke"}, {"type": "text", "text": "ep]"}]
    server.answer = lambda _: says([*parts, {"type": "reasoning", "text": "Or rather [swap]"}])
    arena.evaluate("chat:m", **TABLE, out=tmp_path)
    assert {line["reply"] for line in stored_replies(tmp_path)} == {"[keep]"}


def test_another_server_or_served_model_is_given_no_stored_reply(server, tmp_path, monkeypatch):
    def resume(games=12):
        return arena.evaluate("chat:m", **TABLE | {"games": games}, out=tmp_path, resume=True)

    server.models = [{"id": "m", "root": "step-100"}, {"id": "other"}]
    first = resume()
    server.models = [{"id": "m", "root": "step-200"}]
    with pytest.raises(envs.InputError, match="had step-100, and now it has step-200"):
        resume()
    server.models = []
    server.answer = lambda _: says("[swap]", model="newer")
    with pytest.raises(envs.InputError, match="came from 'served', and now 'newer' answers"):
        resume(games=24)
    with serving() as moved:
        monkeypatch.setenv("OPENAI_BASE_URL", moved.address)
        with pytest.raises(envs.InputError, match=r"delete .*models\.json and resume"):
            resume()
        (tmp_path / "models.json").unlink()
        assert resume() == first
        assert not moved.requests


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_opens_its_own_connection(server):
    agent = agents.load("chat:m", allow_code=True)
    agent.ask("from the parent")
    child = multiprocessing.get_context("fork").Process(target=agent.ask, args=["from the child"])
    child.start()
    child.join(60)
    agent.ask("from the parent")
    parent, forked, parent_again = server.peers
    assert parent == parent_again != forked


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_call_to_this_machine_goes_through_no_proxy(server, monkeypatch, host):
    with serving() as proxy:
        for variable in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(variable, raising=False)
        for variable in "http_proxy", "HTTP_PROXY", "ALL_PROXY":
            monkeypatch.setenv(variable, proxy.address.removesuffix("/v1"))
        monkeypatch.setenv("OPENAI_BASE_URL", server.address.replace("127.0.0.1", host))
        arena.evaluate("chat:m", **TABLE)
    assert server.requests and not proxy.requests


@pytest.mark.parametrize(("option", "key"), [("", "none"), ("&api_key_env=OTHER_KEY", "sk-the-other-key")])
def test_two_servers_meet_at_one_table_and_each_gets_only_its_own_key(server, monkeypatch, option, key):
    monkeypatch.setenv("OTHER_KEY", "sk-the-other-key")
    with serving() as other:
        other.answer = lambda _: says("I pass.")
        result = arena.evaluate("chat:m", f"chat:m?base_url={other.address}{option}", **TABLE)
    assert (result.invalid_rate, result.opponents_invalid_rate) == (0, 1)
    assert result.against == f"chat:m?base_url={other.address}"
    assert {request["key"] for request in server.requests} == {f"Bearer {KEY}"}
    assert {request["key"] for request in other.requests} == {f"Bearer {key}"}


@pytest.mark.parametrize(
    "template",
    ["chat_template_kwargs.enable_thinking=false", 'chat_template_kwargs={"enable_thinking":false}'],
)
def test_further_fields_go_into_the_request_and_into_a_name_that_opens_again(server, template):
    name = arena.evaluate(f"chat:m?seed=3&top_k=20&{template}&extra_body.priority=2", **TABLE).agent
    fields = {"seed": 3, "top_k": 20, "chat_template_kwargs": {"enable_thinking": False}, "priority": 2}
    assert fields.items() <= server.requests[0].items()
    assert (
        agents.load(name, allow_code=True).options
        == agents.load(f"chat:m?seed=3&top_k=20&{template}&extra_body.priority=2", allow_code=True).options
    )
