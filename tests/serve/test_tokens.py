"""A bot refuses a memory or events that do not belong to the request, in Python and in JavaScript."""

import base64
import functools
import json

import pytest
from bots import decisions, in_node, random_network
from kinds import Counter, TallyByHand

from trevite import agents, envs
from trevite.agents.bot import one_seat
from trevite.envs.spec import Spec
from trevite.serve.export.folder import export

SPECS = {
    "stop": Spec.of("stop", 4, observation="raw"),
    "giardino_fiorito": Spec.of("giardino_fiorito", 4, observation="raw"),
    "manaccia": Spec.of("manaccia", 3, {"decks": 1}, observation="raw"),
}


def requests_of(agent, spec, seed=0, seat=0):
    """One seat's requests in a game, each with the memory that belongs to it."""
    requests, memory = [], None
    for view, events, _ in decisions(spec, "expert@3", seed, [seat], most_steps=150):
        requests.append(view | {"events": events, "memory": memory})
        memory = ask(agent, requests[-1])["memory"]
    return requests


def ask(agent, request):
    view = {key: value for key, value in request.items() if key not in ("events", "memory")}
    try:
        return agent.move(view, 0, events=request["events"], memory=request["memory"])
    except envs.InputError as error:
        return {"error": str(error), "field": list(error.path)}


def misuses(agent, other, spec):
    """By what is wrong with them."""
    own = requests_of(agent, spec)
    at = [place for place, request in enumerate(own) if request["events"]][2]
    right, events = own[at], own[at]["events"]
    stale = max(place for place in range(at) if own[place]["events"])
    told = [place for place, event in enumerate(events) if event["type"] not in ("slap", "out", "stock_king")]
    return right, {
        "another agent": right | {"memory": requests_of(other, spec)[at]["memory"]},
        "another seat": right | {"memory": requests_of(agent, spec, seat=1)[1]["memory"]},
        "another deal": right | {"memory": requests_of(agent, spec, seed=1)[-1]["memory"]},
        "an earlier move": right | {"memory": own[stale]["memory"]},
        "no memory": right | {"memory": None},
        "a damaged memory": right | {"memory": right["memory"][3:]},
        "no events": right | {"events": []},
        "all events twice": right | {"events": events + events},
        **{f"event {at} missed": right | {"events": events[:at] + events[at + 1 :]} for at in told},
        "the last event twice": right | {"events": [*events, events[told[-1]]]},
    }


@pytest.mark.parametrize("game", SPECS)
def test_each_misuse_is_refused_alike_in_python_and_javascript_with_what_to_send(game, tmp_path):
    spec = SPECS[game]
    network = random_network(spec, memory=8)
    right, wrong = misuses(network, random_network(spec, memory=8, slots=2), spec)
    export(network, spec, tmp_path, "js")
    requests = [right, right | {"memory": ""}, *wrong.values()]
    in_python, in_js = [ask(network, each) for each in requests], in_node(tmp_path, requests)
    assert [each.get("field") for each in in_python] == [each.get("field") for each in in_js]
    assert "error" not in in_python[0] | in_python[1]
    for answers in in_python, in_js:
        said = dict(zip(wrong, (each.get("error", "") for each in answers[2:]), strict=True))
        assert [name for name, error in said.items() if "last answer" not in error] == []


@pytest.mark.parametrize("game", SPECS)
def test_a_player_refuses_the_same_misuses(game):
    agent, other = (agents.load(functools.partial(Counter, offset=offset)) for offset in (0, 1))
    right, wrong = misuses(agent, other, SPECS[game])
    assert [name for name, request in wrong.items() if "error" not in ask(agent, request)] == []
    assert "error" not in ask(agent, right)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        *SPECS.values(),
        Spec.of("stop", 2, {"lives": 1, "ties": "first_loses"}),
        Spec.of("giardino_fiorito", 40, {"lives": 1}),
        Spec.of("manaccia", 3, {"decks": 1, "spoken_count": True, "stay_in": True}),
    ],
    ids=str,
)
@pytest.mark.parametrize("agent", [Counter, agents.Mixture(["expert", "random"]), agents.Mixture([Counter])])
def test_no_request_of_a_real_game_is_refused(spec, agent):
    agent = agents.load(agent)
    for seed in range(1 if spec.movers > 1 else 6):
        memory = {}
        for view, events, _ in decisions(spec, "random", seed, most_steps=80):
            memory[view["seat"]] = agent.move(view, events=events, memory=memory.get(view["seat"]))["memory"]


def test_a_memory_from_another_game_or_table_is_refused_also_by_an_agent_that_reads_no_events():
    mixture = agents.Mixture(["expert", "random"])
    stop, giardino = (requests_of(mixture, SPECS[game]) for game in ("stop", "giardino_fiorito"))
    for agent, request, memory, said in [
        (mixture, stop[1], giardino[1]["memory"], "from another game"),
        (mixture, stop[1], requests_of(mixture, Spec.of("stop", 3))[1]["memory"], "from another table"),
        (mixture, stop[0], stop[-1]["memory"], "from another game"),
        (mixture, giardino[-1], None, "is required"),
        (agents.load("expert"), stop[1], stop[1]["memory"], "keeps none"),
    ]:
        assert said in ask(agent, request | {"memory": memory})["error"]


@pytest.mark.parametrize("forged", [{"state": {}}, {"state": {"memory": [0]}}, {"standing": {"lives": 1}}])
def test_a_memory_with_other_contents_is_called_damaged(forged):
    network = random_network(SPECS["stop"], memory=8)
    request = requests_of(network, SPECS["stop"])[1]
    memory = base64.b64encode(json.dumps(json.loads(base64.b64decode(request["memory"])) | forged).encode())
    assert "damaged" in ask(network, request | {"memory": memory.decode()})["error"]


def test_in_a_running_bot_a_player_hears_each_event_once_and_a_new_bot_catches_up():
    heard = []

    class Listens(TallyByHand):
        def choose(self, view, events):
            heard.append(events)
            return super().choose(view, events)

    agent = agents.load(Listens)
    requests = requests_of(agent, SPECS["manaccia"])
    assert heard == [request["events"] for request in requests]
    one_seat._running.clear()
    ask(agent, requests[-1])
    assert heard[-1] == [event for request in requests for event in request["events"]]
