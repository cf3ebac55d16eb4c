"""The exported module in Node, against Python."""

import random

import numpy as np
import pytest
from bots import GIARDINO, MANACCIA, STOP, decisions, in_node, random_network, samples
from cli import trevite

from trevite import agents
from trevite.agents.stored.writing import write_agent
from trevite.envs.registry import find
from trevite.envs.spec import Spec
from trevite.serve.bots.protocol import Exchange, ask_either
from trevite.serve.export.folder import export

VIEWS = {"stop": STOP, "giardino_fiorito": GIARDINO, "manaccia": MANACCIA}
every_game = pytest.mark.parametrize("game", VIEWS)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("js")
    for game in VIEWS:
        assert (
            trevite("export", "pretrained", "--game", game, "--format", "js", "--out", folder / game).status
            == 0
        )
    return folder


def in_python(agent, requests):
    kept = {}
    for request in requests:
        seat = repr(request.get("seat"))
        own = request | {"memory": kept.get(seat)} if request.get("memory") is True else request
        exchange = Exchange(own, {"it": agent}, ask_either)
        list(exchange.steps())
        if not exchange.refused:
            kept[seat] = exchange.reply.get("memory")
        yield exchange.reply


def compare(agent, folder, requests):
    """Both give the same answers, or both refuse. Returns the share that was answered."""
    requests = [{"seed": seed} | request for seed, request in enumerate(requests)]
    answered = 0
    for request, wanted, given in zip(
        requests, in_python(agent, requests), in_node(folder, requests), strict=True
    ):
        assert ("error" in given) == ("error" in wanted), (request, given, wanted)
        if "error" not in wanted:
            answered += 1
            gap = np.subtract(given.pop("probabilities", 0), wanted.pop("probabilities", 0))
            assert np.abs(gap).max() < 1e-5, request
            assert bool(given.pop("memory", None)) == bool(wanted.pop("memory", None))
            assert given == wanted, request
    return answered / len(requests)


@pytest.mark.slow
@every_game
def test_one_small_module_gives_pythons_moves_on_whole_games_at_every_level(game, shipped):
    sizes = (2, 5, 30) if game == "manaccia" else (2, 3, 4, 5, 10, 11, 19, 30)
    views = [each.view for players in sizes for each in samples(Spec.of(game, players), 100)]
    requests = [view | {"level": place % 5 + 1} if place % 2 else view for place, view in enumerate(views)]
    assert compare(agents.load("pretrained"), shipped / game, requests) == 1
    assert (shipped / game / "bot.mjs").stat().st_size < 300_000


@every_game
def test_the_module_covers_the_tables_and_rules_that_python_covers(game, shipped):
    options = {
        "lives": [1, 3, 9],
        "ranks": [10, 13],
        "ties": ["all_lose", "first_loses"],
        "decks": [None, 2, 3],
        "ticks": [6, 4],
        "noise": [1, 0.5],
        "faces": ["french"],
    } | {option: [False, True] for option in ("false_slap_penalty", "stay_in", "spoken_count")}
    known = [option for option in options if option in find(game).rules.model_fields]
    rng, requests = random.Random(0), []
    for players in [*range(2, 41)] * 4:
        rules = {option: rng.choice(options[option]) for option in rng.sample(known, rng.randint(0, 2))}
        table = {"seat": 0, "dealer": 1 if game != "stop" else players - 1, "lives": [2] * players}
        table |= {"stacks": [1] * players, "held": [4], "calls": [None] * players}
        requests.append({key: table.get(key, value) for key, value in VIEWS[game].items()} | {"rules": rules})
    answered = compare(agents.load("pretrained"), shipped / game, requests)
    assert answered == 1 if game == "giardino_fiorito" else 0.3 < answered < 0.9  # it has no other rules


def test_a_seed_gives_pythons_reaction(shipped):
    tables = {}, {"players": 12}, {"stacks": [9, 0, 30], "pile": 13, "seat": 2, "turner": 1}, {"level": 1}
    requests = [{"card": card, "count": 3} | table for card in ("3b", 3, 3, "4D") * 15 for table in tables]
    assert compare(agents.load("pretrained"), shipped / "manaccia", requests) == 1


def changed(request, rng):
    """`request` with a key, or an entry of a list, changed or left out."""
    odd = [None, True, False, -1, 0, 1, 2, 3, 4, 9, 10, 11, 13, 40, 577, 1.5, "", "1", "1B", "11D", [], {}]
    near = [0, 0, 1, 2, 3, 10, True, False, None, "keep", "swap", "stop", "3C", "5b"]
    key = rng.choice([*request, "other"])
    value = request.get(key)
    if isinstance(value, dict) and value:
        return request | {key: changed(value, rng)}
    if isinstance(value, list) and value and rng.random() < 0.85:
        place = rng.randrange(len(value))
        entry = value[place]
        fitting = [each for each in near if type(each) in map(type, value)] or odd
        inner = changed(entry, rng) if isinstance(entry, dict) else rng.choice(fitting)
        part = rng.choice([[inner]] * 4 + [[], [entry] * 2, [rng.choice(odd)]])
        return request | {key: [*value[:place], *part, *value[place + 1 :]]}
    if rng.random() < 0.3:
        return {each: request[each] for each in request if each != key}
    return request | {key: rng.choice([each for each in odd if type(each) is type(value)] * 3 + odd)}


def fuzzed(requests, count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        request = rng.choice(requests)
        for _ in range(rng.choice([1, 1, 2, 3])):
            request = changed(request, rng)
        yield request


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "players", "rules"),
    [
        ("stop", 39, {}),
        ("giardino_fiorito", 6, {}),
        ("manaccia", 4, {"decks": 1}),
        ("manaccia", 4, {"ranks": 3}),
        ("manaccia", 4, {"decks": 1, "spoken_count": True, "stay_in": True, "false_slap_penalty": False}),
    ],
)
def test_the_module_refuses_the_views_that_python_refuses(game, players, rules, tmp_path):
    network = random_network(Spec.of(game, players, rules))
    export(network, network.spec, tmp_path, "js")
    views = [each.view for size in (2, 4, players) for each in samples(Spec.of(game, size, rules), 40)]
    required = find(game).view.model_json_schema()["required"]
    views += [{key: view[key] for key in required} for view in views] + [views[0] | {"level": 2, "id": "a"}]
    if game == "manaccia":
        keys = "seat", "stacks", "pile", "count", "playing", "turner"
        views += [{"card": "3B", "players": None} | {key: view[key] for key in keys} for view in views[:60]]
    assert 0.1 < compare(network, tmp_path, fuzzed(views, 2000)) < 0.7


def test_stop_calls_that_need_too_many_kings_or_too_few_are_refused_alike(tmp_path):
    network, rng, requests = random_network(Spec.of("stop", 39)), random.Random(0), []
    export(network, network.spec, tmp_path, "js")
    for _ in range(400):
        calls, seat = [], rng.choice([3, 12, 37, 38, 38])
        said = rng.choice([[["swap"]], [["swap"]] * 30 + [["keep"]], [["swap"], ["keep"], ["swap", "stop"]]])
        while len(calls) < seat:
            calls += rng.choice(said)
        held = rng.choices([1, 9, 10], k=1 + (calls[seat - 1] == "swap"))
        table = {"seat": seat, "dealer": 38, "lives": [1] * 39}
        requests.append(STOP | table | {"held": held, "calls": calls[:seat] + [None] * (39 - seat)})
    assert 0.2 < compare(network, tmp_path, requests) < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "players", "rules", "observation", "memory"),
    [
        ("stop", 6, {"ranks": 13}, "raw", 8),
        ("stop", 3, {}, "summary", 8),
        ("giardino_fiorito", 9, {}, "raw", 0),
        ("manaccia", 3, {"decks": 1, "spoken_count": True}, "raw", 8),
    ],
)
def test_events_and_a_memory_give_pythons_moves(game, players, rules, observation, memory, tmp_path):
    spec = Spec.of(game, players, rules, observation=observation)
    network = random_network(spec, players - 1, memory=memory)
    export(network, spec, tmp_path, "js")
    # In Manaccia the network's own moves include false slaps and wrong numbers.
    requests = []
    for played in decisions(spec, "expert@2", most_steps=200), decisions(spec, network, most_steps=60):
        seats = [view["seat"] for view, _, _ in played]
        requests += [
            view | {"events": events, "memory": view["seat"] in seats[:place] or None}
            for place, (view, events, _) in enumerate(played)
        ]
    if game == "manaccia":
        keys, first = ("seat", "stacks", "pile", "count", "turner", "events"), requests[0] | {"memory": None}
        requests += [
            {"card": 3, "memory": ""} | {key: each[key] for key in keys}
            for each in requests[:90]
            if each["glimpses"]
        ]
        requests += [first | {"seat": seat} for seat in range(players)]  # two of them have no choice
    assert compare(network, tmp_path, requests) == 1
    with_events = [each for each in requests if each["events"]]
    assert compare(network, tmp_path, fuzzed(with_events, 400)) < 0.8
    assert (
        0.05 < compare(network, tmp_path, fuzzed([each | {"memory": ""} for each in with_events], 600)) < 0.8
    )

    # Each reads the other's memory.
    (first,) = in_node(tmp_path, [requests[0] | {"memory": None}])
    (second,) = in_python(network, [requests[0] | {"memory": first["memory"], "events": []}])
    assert compare(network, tmp_path, [requests[0] | {"memory": second["memory"], "events": []}]) == 1


def test_a_network_covers_each_variant_that_it_was_trained_on(tmp_path):
    variants = [{"noise": 0.5}, {"ticks": 4, "stay_in": True}, {"decks": 3}]
    network = random_network(Spec.of("manaccia", 3), variants=variants)
    export(network, Spec.of("manaccia", 3, variants[0]), tmp_path, "js")
    assert (
        compare(network, tmp_path, [MANACCIA | {"rules": rules} for rules in [*variants, {"ticks": 4}]])
        == 0.75
    )


def test_an_agent_that_chooses_among_networks_by_size_and_rules_exports_them_all(tmp_path):
    tables = (3, {}), (6, {}), (6, {"spoken_count": True})
    networks = [random_network(Spec.of("manaccia", players, rules)) for players, rules in tables]

    class Chooses(agents.Agent):
        probabilities = None

        def for_table(self, spec):
            return networks[2 if spec.rules.spoken_count else spec.players > 3].for_table(spec)

    assert export(Chooses(), Spec.of("manaccia"), tmp_path, "js")["networks"] == 3
    views = [
        MANACCIA | {"stacks": [5] * players, "rules": rules}
        for players in (2, 4, 6, 7)
        for _, rules in tables
    ]
    assert compare(Chooses(), tmp_path, views) == 0.75


def test_a_stored_agent_exports_with_its_own_rules_and_level(tmp_path):
    spec = Spec.of("stop", 5, {"ranks": 13, "lives": 2})
    write_agent(random_network(spec, slots=3, activation="tanh"), tmp_path / "agent.safetensors")
    name = f"{tmp_path / 'agent.safetensors'}@3"
    result = trevite("export", name, "--format", "js", "--out", tmp_path / "out", "--json").json
    assert (result["level"], result["most_players"], result["networks"]) == (3, 5, 1)
    views = [{key: each.view[key] for key in STOP} for each in samples(spec, 100)]
    assert compare(agents.load(name), tmp_path / "out", views) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["expert", "--game", "stop"], "expert-v0 is no perceptron"),
        (["expert", "--game", "salta_cavallo"], "Salta cavallo has no JavaScript encoder"),
        (["pretrained-v0", "--game", "stop", "--players", 39], "up to 30 players"),
        (["pretrained", "--game", "stop", "--vectors", 5], "--vectors"),
    ],
)
def test_what_has_no_javascript_form_is_refused_by_name(arguments, cause, tmp_path):
    outcome = trevite("export", *arguments, "--format", "js", "--out", tmp_path / "out")
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert not (tmp_path / "out").exists()
