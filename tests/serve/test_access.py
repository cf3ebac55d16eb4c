"""Nothing here listens beyond loopback: where the command is given another address, its socket is a mock."""

from unittest import mock

import pytest
from bots import STOP
from cli import trevite
from fastapi.testclient import TestClient

from trevite import agents
from trevite.serve import web
from trevite.serve.bots.api import bot_app

PAGE = "http://localhost:5173"


@pytest.fixture
def unplugged(monkeypatch):
    monkeypatch.delenv("TREVITE_TOKEN", raising=False)
    with mock.patch.multiple(web, listen=mock.DEFAULT, url_of=mock.DEFAULT, server_for=mock.DEFAULT) as mocks:
        yield mocks


def served(unplugged, *arguments):
    outcome = trevite("serve", *arguments)
    assert outcome.status == 0, outcome.err
    return TestClient(unplugged["server_for"].call_args.args[0])


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example", "127.0.0.1.example"]
)
def test_an_address_beyond_loopback_is_refused_without_a_token(unplugged, host):
    outcome = trevite("serve", "--host", host)
    assert outcome.status == 2
    assert "TREVITE_TOKEN" in outcome.err
    unplugged["listen"].assert_not_called()


@pytest.mark.parametrize("token", ["", " ", "two words", "città"])
def test_a_token_that_no_header_could_carry_is_refused(unplugged, token):
    outcome = trevite("serve", "--host", "0.0.0.0", "--token", token)
    assert outcome.status == 2
    unplugged["listen"].assert_not_called()


@pytest.mark.parametrize("host", [None, "localhost", "::1"])
def test_loopback_is_the_default_and_needs_no_token(unplugged, host):
    client = served(unplugged, *(["--host", host] if host else []))
    unplugged["listen"].assert_called_once_with(host or "127.0.0.1", 8000)
    assert client.post("/v1/move", json=STOP).status_code == 200


def test_with_a_token_every_v1_route_needs_it_and_health_does_not(unplugged, monkeypatch):
    monkeypatch.setenv("TREVITE_TOKEN", "sesamo")
    client = served(unplugged, "--host", "0.0.0.0")
    bodies = {"/v1/move": STOP, "/v1/react": {"card": 1, "count": 1}, "/v1/agents": None}
    assert {*client.get("/openapi.json").json()["paths"]} == {*bodies, "/health"}
    headers = {
        None: 401,
        b"Bearer sesam": 401,
        b"Basic sesamo": 401,
        b"Bearer \xe0": 401,
        b"Bearer sesamo": 200,
    }
    for route, body in bodies.items():
        for header, status in headers.items():
            sent = {"Authorization": header} if header else {}
            assert (
                client.request("POST" if body else "GET", route, json=body, headers=sent).status_code
                == status
            )
    assert client.get("/health").json()["status"] == "ok"


def test_only_the_origins_named_may_call_from_a_browser(unplugged):
    def allowed(client, origin):
        asks = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        preflight = client.options("/v1/move", headers={"Origin": origin, **asks})
        refusal = client.post("/v1/move", json={}, headers={"Origin": origin})
        return preflight.is_success, refusal.headers.get("access-control-allow-origin")

    assert allowed(TestClient(bot_app({"expert": agents.load("expert")})), PAGE) == (False, None)
    client = served(unplugged, "--cors", f"{PAGE}/", "--token", "sesamo")
    assert allowed(client, PAGE) == (True, PAGE)
    assert allowed(client, "http://localhost:5174") == (False, None)


def test_a_label_hides_where_an_agent_comes_from(unplugged):
    client = served(unplugged, "easy=casual", "expert", "--game", "stop", "--players", 6)
    assert client.get("/v1/agents").json()[0] == {
        "name": "easy",
        "agent": "casual-v0",
        "game": "stop",
        "players": 6,
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["expert", "expert"], "two agents"), (["exprt"], "'expert'"), (["--cors", "localhost:5173"], "--cors")],
)
def test_a_bad_command_line_is_refused_before_listening(unplugged, arguments, cause):
    outcome = trevite("serve", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True)
    unplugged["listen"].assert_not_called()


def test_a_port_in_use_is_one_line():
    with web.listen("127.0.0.1", 0) as taken:
        outcome = trevite("serve", "--port", taken.getsockname()[1])
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "cannot listen" in outcome.err
