import functools
import json
import os
import re
import shutil
import signal
import threading
import time
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from registered import example_games, own_registry  # noqa: F401

from trevite import agents, arena, envs
from trevite.agents import TextAgent
from trevite.agents.answers import Answers, Call

STOP = {"game": "stop", "players": 3, "rules": {"lives": 2}, "games": 24}
GIARDINO = {"game": "giardino_fiorito", "players": 3, "rules": {"lives": 2}, "games": 12}


def is_stumped_by(prompt):
    return zlib.crc32(prompt.encode()) % 4 == 0


class Model:
    """Its reply depends on the prompt alone, and one in four names no move."""

    def __init__(self, before=lambda calls: None):
        self.prompts, self.before, self.lock = [], before, threading.Lock()

    def __call__(self, prompt):
        with self.lock:
            self.before(len(self.prompts))
            self.prompts.append(prompt)
        moves, number = re.findall(r"\[.*?\]", prompt), zlib.crc32(prompt.encode())
        return "Hmm \ud83d" if is_stumped_by(prompt) else f"I play {moves[number // 4 % len(moves)]}"


def casual(prompt):
    return "[swap]" if re.search(r"You hold the (Asso|[234]) ", prompt) else "[KEEP]"


class First(agents.Player):
    def choose(self, view, events):
        return 0


def test_a_function_that_reads_its_card_plays_as_the_baseline_with_the_same_rule():
    result = arena.evaluate(TextAgent(casual), **STOP, paired=True)
    expected = arena.evaluate("casual", **STOP, paired=True)
    assert result == replace(expected, agent="TextAgent(casual)", invalid_rate=0)
    assert expected.invalid_rate is None and "replies" not in str(expected)


def test_a_table_that_waits_for_a_call_adds_nothing_to_its_control_variate_meanwhile():
    first = TextAgent(lambda prompt: re.search(r"\[.*?\]", prompt)[0], name="First")
    result = arena.evaluate(first, **GIARDINO, paired=True)
    assert replace(result, invalid_rate=None) == arena.evaluate(First, **GIARDINO, paired=True)


def test_replies_with_no_move_are_counted_and_play_as_random_does():
    result = arena.evaluate(TextAgent(lambda _: "[fold]"), **STOP, paired=True)
    assert result.win_rate == arena.evaluate("random", **STOP, paired=True).win_rate
    assert result.to_json()["invalid_rate"] == 1
    assert "100.0% of its replies" in str(result)


@pytest.mark.slow
def test_an_opponents_invalid_replies_are_reported_apart_from_the_agents():
    result = arena.evaluate(TextAgent(casual), TextAgent(lambda _: ""), **STOP, paired=True)
    assert (result.invalid_rate, result.to_json()["opponents_invalid_rate"]) == (0, 1)
    assert "100.0% of the opponents' replies had no legal move" in str(result)


def test_eval_and_review_give_a_mixture_the_same_invalid_rate():
    mixture = agents.Mixture([TextAgent(Model()), "expert"])
    assert (
        0 < arena.review(mixture, **STOP).invalid_rate == arena.evaluate(mixture, **STOP).invalid_rate < 0.5
    )


def test_where_no_result_has_a_rate_the_first_invalid_reply_is_announced(capsys):
    env = envs.gym_env("stop", 3, opponents=TextAgent(lambda _: agents.Reply("[keep]", "length"), name="m"))
    env.reset(seed=0)
    env.step(0)
    env.step(0)
    assert capsys.readouterr().err.count("A reply of m was cut off") == 1


def test_a_level_or_a_mixture_keeps_the_count_and_the_default_of_few_games():
    mute = TextAgent(lambda _: "")
    for agent in mute.at_level(3), agents.Mixture([mute, "expert"]):
        result = arena.evaluate(agent, game="stop", players=2, rules={"max_steps": 1})
        assert (result.invalid_rate, result.games) == (1, 200)


@pytest.mark.parametrize("table", [STOP, GIARDINO])
def test_the_games_depend_on_neither_concurrency_nor_tables(table):
    def played(concurrency, tables):
        model = Model()
        return arena.evaluate(TextAgent(model, concurrency), **table, tables=tables), sorted(model.prompts)

    assert (alone := played(1, 1)) == played(5, None) == played(16, 7)
    assert alone[0].invalid_rate == sum(map(is_stumped_by, alone[1])) / len(alone[1])


def test_all_tables_gather_for_calls_that_run_together_up_to_the_limit():
    """Each of these games has one call, whichever seat the agent has."""
    together, running, most = threading.Barrier(6, timeout=20), set(), []

    def ask(_):
        running.add(threading.get_ident())
        together.wait()
        most.append(len(running))
        together.wait()
        running.remove(threading.get_ident())
        return "[sotto 1]"

    arena.evaluate(TextAgent(ask, 6), "casual", **GIARDINO | {"players": 2, "rules": {"max_steps": 2}})
    assert most == [6] * 12


@pytest.mark.slow
@pytest.mark.usefixtures("example_games")
@pytest.mark.parametrize(
    ("game", "said"),
    [
        ("alto_basso", ["higher or lower", "shown: the", "[lower] [higher]"]),
        ("stop_asso", ["costs two lives"]),
    ],
)
def test_an_outside_game_or_a_house_rule_needs_no_words_of_its_own(game, said):
    model = Model()
    result = arena.evaluate(TextAgent(model), game=game, players=3, games=10)
    assert result.invalid_rate == sum(map(is_stumped_by, model.prompts)) / len(model.prompts)
    assert all(words in prompt for words in said for prompt in model.prompts)


def fail():
    raise ConnectionError("no route")


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    time.sleep(0.1)  # these calls end after the interrupt


def terminate():
    assert callable(signal.getsignal(signal.SIGTERM)), "SIGTERM would end the process at once"
    signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
    time.sleep(0.1)


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    ("mishap", "raised"),
    [(fail, envs.InputError), (press_ctrl_c, KeyboardInterrupt), (terminate, KeyboardInterrupt)],
)
def test_after_a_mishap_resuming_asks_nothing_twice_and_gives_the_same_result(
    tmp_path, mishap, raised, concurrency
):
    whole, first, second = Model(), Model(lambda calls: calls == 30 and mishap()), Model()
    expected = arena.evaluate(TextAgent(whole, name="m"), **STOP)
    with pytest.raises(raised):
        arena.evaluate(TextAgent(first, concurrency, name="m"), **STOP, out=tmp_path)
    with (tmp_path / "answers.jsonl").open("a") as file:
        file.write('{"agent": "TextAg')  # as a crash would leave it
    assert arena.evaluate(TextAgent(second, name="m"), **STOP, out=tmp_path, resume=True) == expected
    assert second.prompts and sorted(first.prompts + second.prompts) == sorted(whole.prompts)
    assert json.loads((tmp_path / "evaluation.json").read_text()) == expected.to_json()
    assert (
        arena.evaluate(TextAgent(Model(lambda _: fail()), name="m"), **STOP, out=tmp_path, resume=True)
        == expected
    )


def test_the_same_prompt_in_another_game_or_in_the_control_is_a_new_call(tmp_path):
    kept, plain = Model(), Model()
    table = {"game": "stop", "players": 2, "rules": {"max_steps": 1}, "games": 100, "paired": True}
    arena.evaluate(TextAgent(kept, 1), TextAgent(kept, 1), **table, out=tmp_path)
    arena.evaluate(TextAgent(plain, 1), TextAgent(plain, 1), **table)
    assert len(set(kept.prompts)) < 100 and len(kept.prompts) == len(plain.prompts) == 200


def test_a_folder_is_never_overwritten_nor_resumed_with_other_games(tmp_path):
    def run(**options):
        return arena.evaluate(TextAgent(casual), **STOP | {"games": 2, "out": tmp_path} | options)

    run()
    for options, said in [
        ({}, "add --resume"),
        ({"resume": True, "seed": 1}, "seed=0, and this is seed=1"),
        ({"resume": True, "against": "casual"}, "casual"),
        ({"resume": True, "out": None}, "needs --out"),
        ({"resume": True, "out": tmp_path.parent}, "not empty"),
    ]:
        with pytest.raises(envs.InputError, match=said):
            run(**options)
    assert run(resume=True, games=4) == run(out=None, games=4)
    (tmp_path / "answers.jsonl").write_text('{"format": 3}\n')
    with pytest.raises(envs.InputError, match=r"line 1 .* later trevite"):
        run(resume=True)


def test_stored_answers_of_format_1_keep_opening(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "answers-1", tmp_path, dirs_exist_ok=True)
    head, *lines = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
    answers = Answers(tmp_path, head["settings"])
    assert [answers.get(Call(**{key: line[key] for key in Call.model_fields})).text for line in lines] == [
        "[swap]",
        "[KEEP]",
    ]


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito"])
def test_a_folder_of_format_1_resumes_without_a_call(tmp_path, game):
    def ask(prompt):
        raise AssertionError("the reply is stored")

    shutil.copytree(
        Path(__file__).parents[1] / "fixtures" / f"answers-1-{game}", tmp_path, dirs_exist_ok=True
    )
    stored = json.loads((tmp_path / "evaluation.json").read_text())
    table = {key: stored[key] for key in ("game", "players", "rules", "games", "seed")}
    resumed = arena.evaluate(TextAgent(ask), **table, out=tmp_path, resume=True)
    assert (resumed.win_rate, resumed.invalid_rate) == (stored["win_rate"], 0)


def saying(reply):
    return lambda prompt: reply


def saying_setting(settings):
    return lambda prompt: settings["reply"]


def echo(reply, prompt):
    return reply


class Checkpoint:
    def __init__(self, reply):
        self.reply = reply

    def ask(self, prompt):
        return self.reply


@pytest.mark.parametrize("name", ["", "model"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda _: "[keep]", lambda _: "[swap]"),
        (saying("[keep]"), saying("[swap]")),
        (functools.partial(echo, "[keep]"), functools.partial(echo, "[swap]")),
        (Checkpoint("[keep]").ask, Checkpoint("[swap]").ask),
    ],
)
def test_another_function_is_given_no_stored_reply(tmp_path, first, second, name):
    table = STOP | {"games": 1, "out": tmp_path, "resume": True}
    arena.evaluate(TextAgent(first, name=name), **table)
    with pytest.raises(envs.InputError, match=r"may be another model's.*another --out"):
        arena.evaluate(TextAgent(second, name=name), **table)


def test_without_a_name_only_a_function_whose_data_can_be_seen_resumes(tmp_path, monkeypatch):
    def resume(ask, folder, name=""):
        arena.evaluate(TextAgent(ask, name=name), **STOP | {"games": 1}, out=tmp_path / folder, resume=True)

    def logging(prompt):
        prompts.append(prompt)
        return casual(prompt) + os.environ.get("CHECKPOINT", "")

    prompts = []
    for _ in range(2):
        resume(logging, "logging")
        resume(saying_setting({"reply": "[keep]"}), "setting")
        resume(Model(), "named", name="step 100")
    assert len(set(prompts)) == len(prompts) > 0
    with pytest.raises(envs.InputError, match="they came from"):
        resume(saying_setting({"reply": "[swap]"}), "setting")
    monkeypatch.setenv("CHECKPOINT", "2")
    with pytest.raises(envs.InputError, match="they came from"):
        resume(logging, "logging")
    resume(Model(), "object")
    with pytest.raises(envs.InputError, match="no name="):
        resume(Model(), "object")


def test_a_model_behind_an_attribute_a_variable_or_an_import_is_told_apart(monkeypatch):
    variable = "CHECKPOINT"

    def ask(prompt):
        return ask.reply + os.environ[variable]

    def importing(prompt):
        import my_model

        return my_model.run(prompt)

    sources = set()
    for ask.reply, checkpoint in ("[keep]", "1"), ("[swap]", "1"), ("[swap]", "2"):
        monkeypatch.setenv(variable, checkpoint)
        sources.add(TextAgent(ask).model_identity().source)
    assert len(sources - {None}) == 3
    assert TextAgent(importing).model_identity().source is None


def test_a_bot_is_given_the_same_prompts_as_a_seated_agent():
    for game in "stop", "giardino_fiorito":
        seated, bot = Model(), Model()

        def first_move(model):
            return TextAgent(lambda prompt: model(prompt) and re.search(r"\[.*?\]", prompt)[0], 1)

        arena.evaluate(first_move(seated), First, game=game, players=3, games=1, seed=2)
        env, agent, memory, told = envs.env(game, 3), first_move(bot), None, 0
        env.reset(seed=2)
        while not env.view("player_0")["over"]:
            if env.agent_selection == "player_0":
                events = env.events("player_0")
                memory = agent.move(env.view("player_0"), events=events[told:], memory=memory)["memory"]
                told = len(events)
            env.step(0)
        assert bot.prompts == seated.prompts != []


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: TextAgent("gpt"), "plain function"),
        (lambda: TextAgent(casual, 0), "concurrency"),
        (lambda: agents.load(TextAgent(casual), "manaccia"), "no turns"),
        (lambda: arena.evaluate(TextAgent(lambda _: agents.Reply("", "abort")), **STOP), "gave no reply"),
        (lambda: arena.evaluate(TextAgent(lambda _: None), **STOP), "str, not None"),
        (lambda: arena.evaluate(TextAgent(lambda _: fail(), 1), **STOP), "ConnectionError: no route"),
    ],
)
def test_misuse_is_refused_by_name(make, said):
    with pytest.raises(envs.InputError, match=said):
        make()
