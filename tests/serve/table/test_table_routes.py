import json
import mimetypes

import pytest
import schemathesis
from browser_table import table_client
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from tables import GAMES

from trevite.serve.table.app import table_app
from trevite.serve.table.lobby import Lobby
from trevite.serve.table.menu import Menu, NewGame
from trevite.serve.table.session import ReplaySession

FUZZ = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def open_table(client, game="stop", **order):
    return "/api/tables/" + client.post("/api/tables", json={"game": game, **order}).json()["key"]


def test_the_replay_and_its_seed_are_withheld_until_the_game_is_over():
    client = table_client(Menu(seed=987654321))
    opened = client.post("/api/tables", json={"game": "salta_cavallo"})
    table = "/api/tables/" + opened.json()["key"]
    early = [client.get("/api/menu"), opened, client.post(f"{table}/advance"), client.get(f"{table}/replay")]
    assert [answer.status_code for answer in early] == [200, 200, 200, 422]
    assert not any("987654321" in answer.text for answer in early)
    assert client.post(f"{table}/skip").json()["over"]
    replay = client.get(f"{table}/replay").json()
    assert replay["seed"] == 987654321
    rerun = "/api/tables/" + client.post("/api/replays", json=replay).json()["key"]
    assert client.post(f"{rerun}/advance").json()["scenes"]
    assert "shows a replay" in client.post(f"{rerun}/skip").json()["error"]


@pytest.mark.parametrize("field", ["bots", "adviser"])
@pytest.mark.parametrize("name", ["py:os:getcwd", "sb3:model.zip", "runs/stop", "solved"])
def test_a_request_names_only_the_agents_given_at_start_up(field, name):
    answer = table_client().post("/api/tables", json={"game": "stop", field: name})
    assert (answer.status_code, answer.json()["field"]) == (422, [field])
    assert "not named at start-up" in answer.json()["error"]


def test_a_request_cannot_name_a_replay_file(tmp_path):
    Menu().deal(NewGame(game="stop")).record().save(tmp_path / "game.json")
    assert table_client().post("/api/replays", json=str(tmp_path / "game.json")).status_code == 422


@pytest.mark.parametrize(
    ("game", "answer", "field"),
    [
        ("stop", {"action": 2}, "action"),
        ("stop", {}, "action"),
        ("stop", {"slap_ms": 300}, "slap_ms"),
        ("manaccia", {"action": 1}, "action"),
        ("manaccia", {"slap_ms": -1}, "slap_ms"),
    ],
)
def test_a_bad_answer_is_refused_by_name_and_changes_nothing(game, answer, field):
    client = table_client()
    table = open_table(client, game)
    scene = client.post(f"{table}/advance").json()["prompt"]["scene"]
    assert client.post(f"{table}/answer", json=answer).json()["field"] == [field]
    assert client.post(f"{table}/advance").json()["prompt"]["scene"] == scene


def test_a_request_that_comes_twice_is_played_once():
    client = table_client()
    table = open_table(client)
    seen = client.post(f"{table}/advance").json()["number"]
    first, again = (client.post(f"{table}/answer?after={seen}", json={"action": 1}).json() for _ in range(2))
    assert first == again == client.get(table).json()["update"]
    assert first["number"] == seen + 1


def test_a_table_stays_while_any_tab_shows_it():
    client = table_client(lobby=Lobby(max_tables=1))
    table = open_table(client)
    client.get(table, headers={"tab": "copy"})
    client.post(f"{table}/leave", headers={"tab": "copy"})
    assert client.post("/api/tables", json={"game": "stop"}).status_code == 429


def test_a_table_whose_page_has_gone_gives_way_to_a_new_one():
    client = table_client(lobby=Lobby(max_tables=2))
    reloaded, closed = open_table(client), open_table(client)
    for table in reloaded, closed:
        client.post(f"{table}/leave")
    client.get(reloaded)
    open_table(client)
    assert [client.get(table).status_code for table in (reloaded, closed)] == [200, 404]


def test_the_pages_files_have_their_types_whatever_the_system_says():
    types = {"main.js": "text/javascript", "page.css": "text/css", "icon.svg": "image/svg+xml"}
    for name in types:
        mimetypes.add_type("text/plain", name[name.index(".") :])
    client = table_client()
    assert {
        name: client.get(f"/static/{name}").headers["content-type"].split(";")[0] for name in types
    } == types


def test_tables_are_capped_and_expire_when_idle():
    now = [0]
    client = table_client(lobby=Lobby(max_tables=2, idle=100, clock=lambda: now[0]))
    idle, busy = open_table(client), open_table(client)
    assert client.post("/api/tables", json={"game": "stop"}).status_code == 429
    now[0] = 60
    client.post(f"{busy}/advance")
    now[0] = 120
    assert [client.post(f"{table}/advance").status_code for table in (idle, busy)] == [404, 200]
    open_table(client)
    client.post(f"{busy}/leave")
    assert client.post("/api/tables", json={"game": "stop"}).status_code == 200


@pytest.mark.parametrize("route", ["/api/tables", "/api/tables/any/answer"])
def test_huge_and_deeply_nested_bodies_are_refused(route):
    client = table_client()
    assert client.post(route, content=json.dumps({"game": "x" * 1_000_000})).status_code == 413
    assert "nested too deeply" in client.post(route, content="[" * 100_000).json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "cards.test"}, 400),
        ({"host": "127.0.0.1.cards.test", "origin": "http://127.0.0.1.cards.test"}, 400),
        ({"origin": "http://cards.test"}, 403),
        ({"origin": "http://127.0.0.1:9"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
    ],
)
def test_only_the_tables_own_page_is_answered(headers, status):
    assert table_client().post("/api/tables", json={"game": "stop"}, headers=headers).status_code == status


def test_the_page_may_load_nothing_from_elsewhere():
    assert "default-src 'self'" in table_client().get("/").headers["content-security-policy"]


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(monkeypatch):
    monkeypatch.setattr("trevite.agents.exact.is_cheap", lambda spec: False)  # Stop for 4 takes a minute
    menu, lobby, statuses = Menu(seed=0), Lobby(max_tables=10_000), set()
    app = table_app(menu, lobby=lobby)
    schema = schemathesis.openapi.from_dict(app.openapi())
    matches = [menu.deal(NewGame(game=game)) for game in GAMES]
    keys = [lobby.open(session) for session in (*matches, ReplaySession(matches[0].record()))]

    def call(client, case):
        # No generated key is ever that of an open table, so each case also goes to those.
        real = keys if case.path_parameters else []
        for path in [case.formatted_path, *(case.path.format(key=key) for key in real)]:
            body = case.body if isinstance(case.body, bytes) else json.dumps(case.body, default=repr)
            status = client.request(case.method, path, content=body).status_code
            assert status < 500
            statuses.add(status)

    with TestClient(app, base_url="http://127.0.0.1") as client:
        for result in schema.get_all_operations():
            operation = result.ok()
            modes = list(GenerationMode) if operation.body else [GenerationMode.POSITIVE]
            cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes])
            examples = settings(FUZZ, max_examples=40 if operation.body else 5)
            examples(given(case=cases)(lambda case: call(client, case)))()
    assert {200, 404, 422} <= statuses
