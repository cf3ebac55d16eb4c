import asyncio
import json
import re

import httpx
import pytest
import schemathesis
from bots import GIARDINO, STOP, VIEWS, random_network
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from trevite import agents
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.serve.bots.api import bot_app
from trevite.serve.limits import MAX_BYTES

BOUNDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)


@pytest.fixture(scope="module")
def client():
    with TestClient(bot_app({name: agents.load(name) for name in ("expert", "random")})) as client:
        yield client


def test_the_body_is_a_view_a_list_or_an_envelope(client):
    def posted(body):
        return client.post("/v1/move", json=body).raise_for_status().json()

    swap, random = {"action": 1, "move": "swap", "probabilities": [0, 1]}, agents.load("random")
    assert posted(STOP) == posted({"view": STOP}) == swap
    assert posted([STOP, STOP]) == posted({"views": [STOP, STOP]}) == [swap, swap]
    assert posted([]) == []
    for seed in range(5):
        choice = {"agent": "random", "seed": seed}
        assert posted(choice | {"view": GIARDINO}) == posted(choice | GIARDINO) == random.move(GIARDINO, seed)


def test_a_reaction_is_what_python_gives(client):
    cards = [{"card": "5S", "count": 5, "players": 9, "seed": seed} for seed in range(10)]
    delays = [agents.load("expert").react(**card) for card in cards]
    assert [answer["delay_ms"] for answer in client.post("/v1/react", json=cards).json()] == delays
    assert client.post("/v1/react", json=cards[0]).json() == {"slap": bool(delays[0]), "delay_ms": delays[0]}


def test_only_the_agents_named_at_start_up_answer(client, tmp_path):
    assert [(each["name"], each["agent"]) for each in client.get("/v1/agents").json()] == [
        ("expert", "expert-v0"),
        ("random", "random-v0"),
    ]
    (tmp_path / "marker.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for name in ("casual", str(tmp_path), f"py:{tmp_path / 'marker.py'}:agent"):
        response = client.post("/v1/move", json={"agent": name, "view": STOP})
        assert (response.status_code, response.json()["field"]) == (422, ["agent"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("route", ["/v1/move", "/v1/react"])
@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b"\xff\xfe", 400, "not JSON"),
        (b"[" * 500_000, 400, "nested too deeply"),
        (b" " * (MAX_BYTES + 1), 413, "1 MB"),
        (b'{"game": "manaccia", "seat": 99, "count": 1e999}', 422, ":"),
    ],
    ids=["empty", "binary", "deep", "large", "impossible"],
)
def test_a_bad_body_is_refused_with_its_cause(client, route, body, status, cause):
    response = client.post(route, content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize(("headers", "most_read"), [({}, 11), ({"content-length": "100000000"}, 0)])
def test_a_large_body_is_refused_without_being_read(client, headers, most_read):
    read = []

    async def chunks():
        for chunk in range(1000):
            read.append(chunk)
            yield b" " * 100_000

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app)) as direct:
            return await direct.post("http://testserver/v1/move", content=chunks(), headers=headers)

    assert asyncio.run(post()).status_code == 413
    assert len(read) == most_read


def test_the_openapi_page_loads_everything_from_the_server_itself(client):
    page = client.get("/").raise_for_status().text
    needed = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
    assert "/openapi.json" in needed
    assert any(url.endswith(".js") for url in needed)
    for url in needed:
        assert re.match("/[^/]", url)
        assert client.get(url).status_code == 200


@pytest.mark.parametrize(
    ("served", "moves", "reactions"),
    [
        ([("expert",)], 6, 2),
        ([("pretrained",)], 5, 2),
        ([("sharp",)], 3, 2),
        ([("sharp", "manaccia", 3, {"spoken_count": True})], 3, 2),
        ([("pretrained", "manaccia", 3)], 3, 2),
        ([(random_network(Spec.of("stop", 3, {"ranks": 13})),)], 3, 0),
        ([("expert", "stop", 7), ("pretrained",)], 5, 2),
    ],
)
def test_every_example_on_the_openapi_page_is_answered(served, moves, reactions):
    client = TestClient(bot_app({f"bot{place}": agents.load(*each) for place, each in enumerate(served)}))
    paths = client.get("/openapi.json").json()["paths"]
    for route, count in ("/v1/move", moves), ("/v1/react", reactions):
        examples = paths[route]["post"]["requestBody"]["content"]["application/json"]["examples"]
        assert [client.post(route, json=each["value"]).status_code for each in examples.values()] == [
            200
        ] * count


def test_an_error_repeats_the_id_of_its_request(client):
    response = client.post("/v1/move", json=STOP | {"id": 7, "seat": 4})
    assert (response.status_code, response.json()["id"], response.json()["field"]) == (422, 7, ["seat"])


def test_a_list_is_dropped_once_its_client_has_gone():
    asked = []

    class Counts(agents.Agent):
        def probabilities(self, observations, masks):
            asked.append(1)
            return masks

    messages = [{"type": "http.request", "body": json.dumps([STOP] * 100).encode()}]

    async def receive():
        while not messages and len(asked) < 5:
            await asyncio.sleep(0)
        return messages.pop() if messages else {"type": "http.disconnect"}

    async def send(_):
        pass

    scope = {"type": "http", "method": "POST", "path": "/v1/move", "headers": [], "query_string": b""}
    asyncio.run(bot_app({"counts": Counts()})(scope, receive, send))
    assert len(asked) == 5


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize("route", ["/v1/move", "/v1/react"])
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(client, route, mode):
    operation = schemathesis.openapi.from_asgi("/openapi.json", client.app)[route]["POST"]

    @settings(BOUNDED, max_examples=40)
    @given(operation.as_strategy(generation_mode=mode))
    def answers_as_documented(case):
        case.call_and_validate(
            checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    answers_as_documented()


@pytest.mark.slow
def test_a_real_view_with_one_key_changed_is_answered_or_refused(client):
    """Bodies made from the schema alone are seldom possible views, so they stop at the first checks."""
    views = [agent_view | {"turn": None, "over": False, "rules": {}, "version": 0} for agent_view in VIEWS]
    views[1] |= {"yet_to_bet": None, "reshuffled": False, "pot": 1}
    views[3] |= {"playing": None, "turner": 1, "slapped": False, "speaking": None}
    cards = [
        {
            "card": 3,
            "count": 3,
            "seat": 1,
            "players": None,
            "stacks": None,
            "pile": 3,
            "playing": None,
            "turner": 0,
        }
    ]
    scalars = [
        None,
        True,
        False,
        -1,
        0,
        1,
        2,
        3,
        10,
        13,
        63,
        576,
        640,
        1 << 70,
        0.5,
        "",
        "stop",
        "swap",
        "1B",
        {},
    ]
    changes = [*scalars, [], *([value] * times for value in scalars for times in (1, 2, 3, 4))]
    statuses = set()

    @settings(BOUNDED, max_examples=600)
    @given(st.sampled_from(views + cards), st.data())
    def is_no_server_error(question, data):
        changed = question | {
            data.draw(st.sampled_from(sorted(question))): data.draw(st.sampled_from(changes))
        }
        statuses.add(client.post("/v1/react" if "card" in question else "/v1/move", json=changed).status_code)

    is_no_server_error()
    assert statuses == {200, 422}


def test_a_server_for_one_game_loads_no_other(monkeypatch):
    loaded, reset = set(), LiveTable.reset
    monkeypatch.setattr(
        LiveTable, "reset", lambda live, seed: loaded.add(live.spec.game.name) or reset(live, seed)
    )
    bot_app({"expert": agents.load("expert", game="stop")})
    assert loaded == {"stop"}
