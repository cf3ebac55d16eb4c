import io
import json

import pytest
from bots import GIARDINO, MANACCIA, STOP, VIEWS, bot, random_network, samples

from trevite import agents
from trevite.agents.stored.writing import write_agent
from trevite.envs.spec import Spec
from trevite.serve.bots.lines import answer_lines
from trevite.serve.limits import MAX_BYTES


def test_one_process_answers_every_game_and_table_size():
    views = [samples(Spec.of(view["game"], players), 20)[-1].view for view in VIEWS for players in (2, 7, 39)]
    for view, answer in zip(views, bot(views, "expert"), strict=True):
        assert answer["action"] in view["legal"]


@pytest.mark.parametrize(
    ("view", "field"),
    [
        (GIARDINO | {"turned": ["3C", "3c"]}, ["turned"]),
        (STOP | {"seat": 4}, ["seat"]),
        (STOP | {"calls": ["swap", None, "keep", None]}, ["calls", 2]),
        (STOP | {"calls": [None] * 4}, ["calls", 0]),
        (STOP | {"held": [7]}, ["held"]),
        (STOP | {"lives": [3, "3", 3, 3]}, ["lives", 1]),
        (STOP | {"rules": {"lives": True}}, ["rules", "lives"]),
        (STOP | {"rules": {"game": 1}}, ["rules", "game"]),
        (STOP | {"game": "stopp"}, ["game"]),
        (STOP | {"seed": -1}, ["seed"]),
        *((STOP | {"id": tag}, ["id"]) for tag in ([1], True, "x" * 201, float("nan"))),
        (STOP | {"agent": "random"}, ["agent"]),
        (MANACCIA | {"glimpses": [float("nan")]}, ["glimpses", 0]),
        ([STOP, STOP | {"dealer": 9}], [1, "dealer"]),
        ({"views": [STOP, 7]}, ["views", 1]),
        ({"view": STOP | {"seat": 4}}, ["view", "seat"]),
        ({"view": STOP, "views": []}, ["view"]),
        ({"card": "3B"}, ["count"]),
    ],
)
def test_an_impossible_view_gets_an_error_that_names_the_field_and_the_bot_goes_on(view, field):
    good = STOP | {"rules": {"lives": 1}, "lives": [1] * 4}
    before, refused, after = bot([good, view, good], "expert")
    assert refused["field"] == field
    assert all(str(part) in refused["error"].partition(":")[0] for part in field)
    assert before["move"] == after["move"] == "swap"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{game: stop}", "not JSON"),
        (b'"\xff"', "not JSON"),
        (b'{"game": "\\ud800"}', "not JSON"),
        (b"null", "must be a JSON object"),
        (b"[" * 400_000 + b"]" * 400_000, "nested too deeply"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"[" + b"0," * 10_000 + b"0]", "10,000 entries"),
        *((b" " * (MAX_BYTES + more), "1 MB") for more in (1, 2, 3, MAX_BYTES + 3, 3 * MAX_BYTES)),
    ],
    ids=lambda value: str(value[:20]) + str(len(value)),
)
def test_an_unreadable_line_gets_one_error_and_the_bot_goes_on(line, cause):
    refused, answered = bot([line + b"\n", STOP], "expert")
    assert cause in refused["error"]
    assert answered["move"] == "swap"


def test_an_endless_line_is_refused_before_it_ends():
    class Watched(io.BytesIO):
        def readline(self, size):
            answered.append(sink.getvalue() != "")
            return super().readline(size)

    sink, answered = io.StringIO(), []
    answer_lines({"expert": agents.load("expert")}, Watched(b"1" * 5 * MAX_BYTES), sink)
    assert answered[:3] == [False, True, True]
    assert sink.getvalue().count("\n") == 1


def test_lines_are_read_as_programs_write_them():
    view = json.dumps(STOP).encode()
    lines = [b"\xef\xbb\xbf" + view + b"\r\n", b"\r\n", view.ljust(MAX_BYTES) + b"\r\n", b"\n", view]
    assert [answer["move"] for answer in bot(lines, "expert")] == ["swap"] * 3


def test_seeds_in_requests_give_what_python_gives():
    agent = agents.load("random")
    wanted = [agent.move(GIARDINO, seed=5 + place) for place in range(8)]
    requests = [{"seed": 5, "views": [GIARDINO] * 8}, [GIARDINO | {"seed": 5 + place} for place in range(8)]]
    assert bot([*requests, {"seed": 6, "view": GIARDINO}], "random") == [wanted, wanted, wanted[1]]
    assert len({answer["action"] for answer in wanted}) > 1


def test_an_answer_or_an_error_repeats_the_id_of_its_request():
    bad = STOP | {"seat": 4}
    requests = [
        STOP | {"id": 0},
        {"id": "a", "card": 3, "count": 3},
        {"id": 1.5, "view": STOP},
        bad | {"id": "b"},
        STOP | {"id": "c", "seed": -1},
        {"id": "d", "views": 7},
        [STOP | {"id": 1}, bad | {"id": 2}],
        {"id": "e", "views": [STOP | {"id": 1}, bad | {"id": 2}]},
        [STOP | {"id": 1}, bad],
        STOP,
        {"id": "f", "views": [STOP | {"id": 1}, STOP]},
    ]
    *single, listed = bot(requests, "expert")
    assert [each.get("id", "none") for each in single] == [0, "a", 1.5, "b", "c", "d", 2, "e", "none", "none"]
    assert ["error" in each for each in single] == [False] * 3 + [True] * 6 + [False]
    assert [each["id"] for each in listed] == [1, "f"]


def test_a_folder_with_an_equals_sign_in_its_name_is_no_label(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "lr=0.01", "lr=0.1/seed=0":
        write_agent(random_network(Spec.of("stop")), tmp_path / folder / "agent.safetensors")
        for name, label in (folder, folder), (f"best={folder}", "best"):
            assert "move" in bot([STOP | {"agent": label}], name)[0]


def test_the_seed_of_the_process_repeats_its_moves():
    first, again, other = (bot([GIARDINO] * 20, "random", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_line_with_a_card_gets_a_reaction():
    lines = [{"card": "3B", "count": 3}, {"card": "3B", "count": 4}]
    answers = bot(lines, "expert", "--game", "manaccia", "--rule", "noise=0")
    assert answers == [{"slap": True, "delay_ms": 300}, {"slap": False, "delay_ms": None}]


def test_what_an_agent_prints_stays_out_of_the_answers(tmp_path):
    (tmp_path / "chatty_bot.py").write_text(
        "from trevite.agents import Agent\n"
        "print('loading')\n"
        "class Chatty(Agent):\n"
        "    def probabilities(self, observations, masks):\n"
        "        print('thinking')\n"
        "        return masks\n"
    )
    (answer,) = bot([STOP], f"py:{tmp_path / 'chatty_bot.py'}:Chatty")
    assert answer["probabilities"] == [0.5, 0.5]


def test_an_agent_that_raises_gets_one_error_and_the_bot_goes_on():
    class Fails(agents.Agent):
        def probabilities(self, observations, masks):
            raise KeyError("oops")

    requests = "\n".join(json.dumps(STOP | {"agent": name}) for name in ("mine", "expert"))
    answers = io.StringIO()
    answer_lines({"mine": Fails(), "expert": agents.load("expert")}, io.BytesIO(requests.encode()), answers)
    failed, answered = map(json.loads, answers.getvalue().splitlines())
    assert failed["error"].startswith("Fails raised KeyError: 'oops'")
    assert answered["move"] == "swap"


def test_search_is_served_as_a_bot():
    view = samples(Spec.of("stop", 10), 20)[0].view | {"held": [10], "calls": [None] * 10}
    view |= {"dealer": (view["seat"] - 1) % 10, "lives": [3] * 10, "pot": 0}
    assert bot([view], "search")[0]["move"] == "keep"


def test_a_bot_plays_a_larger_table_only_with_the_flag(tmp_path):
    write_agent(random_network(Spec.of("stop", 2)), tmp_path / "small.safetensors")
    assert "--extrapolate" in bot([STOP], tmp_path / "small.safetensors")[0]["error"]
    assert "move" in bot([STOP], tmp_path / "small.safetensors", "--extrapolate")[0]
