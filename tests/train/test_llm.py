import copy
import importlib.util
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from chat_server import says, server  # noqa: F401
from cli import trevite
from registered import example_games, own_registry  # noqa: F401

from trevite import agents, arena, envs
from trevite.agents import exact, search
from trevite.agents.search import Grader
from trevite.envs.drawing.prompter import Prompter
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.train import llm
from trevite.train.llm import positions

STOP = {"game": "stop", "players": 3, "rules": {"lives": 2}}
GIARDINO = {"game": "giardino_fiorito", "players": 3, "rules": {"lives": 2}}
both_games = pytest.mark.parametrize("table", [STOP, GIARDINO], ids=["stop", "giardino"])
both_forms = pytest.mark.parametrize("brief", [False, True], ids=["full", "brief"])
FIXTURE = Path(__file__).parents[1] / "fixtures" / "dataset-1.jsonl"


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


class First(agents.Player):
    def choose(self, view, events):
        return view["legal"][0]


def first_move(prompt):
    return re.search(r"\[.*?\]", prompt)[0]


@both_games
@both_forms
def test_every_interface_gives_the_same_prompt(table, brief, server, monkeypatch):  # noqa: F811
    monkeypatch.setitem(positions.FIRST_GAME, "train", 0)
    env = envs.text_env(table["game"], 3, regret=False, brief=brief, **table["rules"])
    env.reset(seed=4)
    from_env, from_function = [], []
    while not env.state.done:
        if env.state.current_player_id == 0:
            from_env.append(env.prompt())
            from_function.append(llm.prompt(env.view(), env._live.events(0), brief=brief))
        env.step(first_move(env.prompt()))

    class FirstAgent(agents.Agent):
        def probabilities(self, observations, masks):
            return np.eye(masks.shape[1])[masks.argmax(axis=1)]

    from_agent = []
    agent = agents.TextAgent(lambda prompt: from_agent.append(prompt) or first_move(prompt), brief=brief)
    server.answer = lambda _: says(first_move(server.requests[-1]["messages"][0]["content"]))
    for player in agent, f"chat:m?brief={brief}":
        arena.evaluate(player, First, **table, games=1, seed=4, allow_code=True)
    from_chat = [request["messages"][0]["content"] for request in server.requests]
    rows = llm.dataset(**table, positions=len(from_env), seed=4, against=FirstAgent(), brief=brief)
    assert from_env == from_function == from_agent == from_chat == columns_of(rows)["prompt"] != []


@pytest.mark.slow
@pytest.mark.parametrize("table", [STOP, GIARDINO, STOP | {"rules": {"faces": "french"}}])
def test_positions_with_one_brief_prompt_have_the_same_values(table):
    values = defaultdict(list)
    for row in llm.dataset(**table, positions=800, agent="random", brief=True):
        values[row["prompt"]].append(row["action_values"])
    assert len(values) < 700
    assert max(np.ptp(same, axis=0).max() for same in values.values()) < 1e-6
    assert max(map(len, values)) < 170


def test_a_brief_prompt_names_each_unusual_rule():
    env = envs.text_env("stop", 4, regret=False, brief=True, ranks=13, ties="first_loses", lives=5)
    env.reset(seed=0)
    assert env.prompt().startswith("Stop. Cards in a suit: 13. On a tie for lowest: first loses. [keep]")
    assert [text for _, text, _ in env.get_observation()[1]] == [env.prompt()]


@pytest.mark.usefixtures("example_games")
def test_under_a_house_rule_a_brief_prompt_has_the_rule_the_suits_and_this_round():
    live = LiveTable(Spec.of("stop_asso", 3)).reset(0, {"dealer": 2, "deck": ["3D", "7C", "2S"]})
    live.actions[0] = 1
    live.step()
    text = llm.prompt(live.view(1), live.events(1), brief=True)
    assert "costs two lives" in text
    assert "You give the 7 di coppe for the 3 di denari" in text
    assert "2 di spade" not in text


@both_forms
@pytest.mark.parametrize("game", ["stop", "giardino_fiorito"])
def test_changing_the_hidden_cards_changes_no_prompt_of_a_large_table(game, brief):
    live = LiveTable(Spec.of(game, 10)).reset(0)
    for step in range(24):
        twin = copy.deepcopy(live)
        hidden = [card for seat, card in enumerate(getattr(live.table, "card", ())[:10]) if seat != live.turn]
        if hidden:
            twin.table.card[np.flatnonzero(np.arange(10) != live.turn)] = hidden[::-1]
        twin.table.deck[twin.table.drawn : 40] = live.table.deck[live.table.drawn : 40][::-1]
        texts = [
            Prompter(live.spec, live.turn).prompt(table.records, live.events(live.turn), brief).text
            for table in (live, twin)
        ]
        assert texts[0] == texts[1]
        assert twin.records.tobytes() != live.records.tobytes()
        live.actions[0] = step % 2
        live.step()


@both_games
def test_a_rows_values_are_the_exact_ones_of_its_legal_moves(table):
    best_response = exact.exploit(agents.load("casual", **table))
    for row in llm.dataset(**table, positions=30, against="casual"):
        values = best_response.action_values(row["view"])
        assert row["action_values"] == pytest.approx([values[action] for action in row["view"]["legal"]])
        assert f"Legal moves: [{'] ['.join(row['moves'])}]" in row["prompt"]


def test_at_a_large_table_the_values_are_sampled_from_the_view_alone():
    table = {"game": "stop", "players": 10, "rules": {"lives": 1}}
    rows = llm.dataset(**table, positions=8, samples=256, seed=3, threads=1)
    assert rows[:5] == llm.dataset(**table, positions=5, samples=256, seed=3, threads=2)
    grader = Grader("expert", Spec.of(**table), samples=256, seed=3)
    for row in rows:
        assert not row["exact"]
        assert row["action_values"] == grader.of_views([row["view"]])[0].action_values
    gaps = [np.ptp(search.estimate(row["view"], samples=2000).action_values) for row in rows]
    assert np.corrcoef(gaps, [np.ptp(row["action_values"]) for row in rows])[0, 1] > 0.8


@pytest.mark.slow
def test_the_seed_the_split_the_player_and_the_gap_choose_the_positions():
    def views(**options):
        return [row["view"] for row in llm.dataset(**STOP, positions=40, **options)]

    assert views() == views() != views(seed=1)
    assert views(agent="random") != views() != views(split="test")
    train, test = (llm.dataset(**STOP, positions=200, split=split) for split in ("train", "test"))
    assert not {row["game"] for row in train} & {row["game"] for row in test}
    clear = [row for row in train if np.ptp(row["action_values"]) >= 0.1]
    assert 10 < len(clear) < 190
    assert llm.dataset(**STOP, positions=len(clear), min_gap=0.1) == clear


@both_games
def test_the_reward_is_minus_the_regret_of_the_move_that_an_agent_would_read(table):
    replies = [
        *("[keep]", "So **[SWAP]**.", "[keep] [swap]", "<think>[keep]", ""),
        *(
            "[sopra 1]",
            "[Cinque sotto 1]",
            "[sotto 1], no, wait: [sotto 3]",
            "<think>[sotto 1]</think>[sopra 1]",
        ),
    ]
    rows = llm.dataset(**table, positions=12)
    best_response = exact.exploit(agents.load("expert", **table))
    kinds = set()
    for row in rows:
        view = row["view"]
        live = LiveTable.from_view(view, seed=0)
        question = Prompter(live.spec, view["seat"]).question(live.records)
        values = best_response.action_values(view)
        expected = [
            llm.INVALID_REWARD if action is None else values[action] - max(row["action_values"])
            for action in map(question.read, replies)
        ]
        columns = columns_of([row] * len(replies))
        chats = [[{"role": "assistant", "content": reply}] for reply in replies]
        assert llm.reward(completions=replies, **columns) == pytest.approx(expected)
        assert llm.reward(columns["prompt"], chats, trainer_state=None, **columns) == pytest.approx(expected)
        kinds |= {np.sign(value) if value > -1 else "invalid" for value in expected}
    assert kinds == {0, -1, "invalid"}


def test_a_reply_that_was_cut_off_scores_below_the_worst_of_all_moves():
    columns = {"moves": [["keep", "swap"]] * 2, "action_values": [[1.0, 0.0]] * 2}
    worst, cut_off = llm.reward(
        completions=["[swap]", "[keep]"], finish_reasons=["stop", "length"], **columns
    )
    assert cut_off < worst == -1


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: llm.dataset("manaccia"), "no turns"),
        (lambda: llm.dataset("salta_cavallo"), "no decisions"),
        (lambda: llm.dataset(**STOP, min_gap=2), "min_gap: must be a win rate"),
        (lambda: llm.dataset(**STOP, min_gap=0.99), "min_gap: no moves differ"),
        (lambda: llm.dataset(**STOP, split="validation"), "split"),
        (lambda: llm.dataset(**STOP, out=FIXTURE / "rows.jsonl"), "out: cannot write in"),
        (lambda: llm.dataset(**STOP, positions=0), "positions"),
        (lambda: llm.dataset(**STOP, brief="no"), "brief"),
        (lambda: llm.dataset(**STOP, against=First), "Player"),
        (lambda: llm.dataset(**STOP, agent="py:os:getcwd"), "run code"),
        (lambda: llm.reward(completions="[keep]"), "list of replies"),
        (lambda: llm.reward(completions=["[keep]"]), "moves: is required"),
        (lambda: llm.reward(completions=["a", "b"], moves=["keep", "swap"], action_values=[0, 1]), "one row"),
        (lambda: llm.reward(completions=[3], moves=[["keep"]], action_values=[[0]]), "chat messages"),
    ],
)
def test_misuse_is_refused_by_name(call, said, monkeypatch):
    monkeypatch.setattr(positions, "MAX_SKIPPED_IN_A_ROW", 100)
    with pytest.raises(envs.InputError, match=said):
        call()


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito"])
def test_the_commands_file_opens_in_datasets_and_is_never_overwritten(tmp_path, game, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    path = tmp_path / "rows.jsonl"
    command = "dataset", "--game", game, "--players", 3, "--rule", "lives=2", "--positions", 50, "--out", path
    assert trevite(*command, "--json").json["positions"] == 50
    assert "never overwritten" in trevite(*command).err
    loaded = datasets.Dataset.from_json(str(path), cache_dir=str(tmp_path))
    assert loaded.to_list() == llm.dataset(game, 3, {"lives": 2}, positions=50)


@pytest.mark.slow
def test_stored_rows_of_format_1_are_scored_without_torch():
    script = (
        "import json, sys; from trevite.train import llm\n"
        f"rows = [json.loads(line) for line in open({str(FIXTURE)!r})]\n"
        "columns = {name: [row[name] for row in rows] for name in rows[0]}\n"
        "print(llm.reward(completions=['[sopra 1]'] * len(rows), **columns))\n"
        "assert not {'torch', 'trl'} & sys.modules.keys()"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    rows = [json.loads(line) for line in FIXTURE.read_text().splitlines()]
    values = [dict(zip(row["moves"], row["action_values"], strict=True)) for row in rows]
    assert json.loads(printed) == [by_move["sopra 1"] - max(by_move.values()) for by_move in values]


def tiny_model():
    """It has a token for each move, so that even random weights give replies that differ in reward."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    words = ["<end>", "<other>", "[keep]", "[swap]"]
    splitter = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<other>"))
    splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=splitter, eos_token="<end>", pad_token="<end>")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(words), eos_token_id=0, **sizes)), tokenizer


def test_the_grpo_example_takes_a_real_step_on_the_reward(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    source = importlib.util.spec_from_file_location(
        "grpo", Path(__file__).parents[2] / "examples" / "grpo.py"
    )
    example = importlib.util.module_from_spec(source)
    source.loader.exec_module(example)
    example.SETTINGS.update(bf16=False, logging_steps=1)
    model, tokenizer = tiny_model()
    example.warm_start(model, tokenizer, steps=1)
    before = model.lm_head.weight.detach().clone()
    scored = []

    def reward(**arguments):
        scored.extend(llm.reward(**arguments))
        return scored[-16:]

    trainer = example.train(model, tokenizer, steps=2, reward=reward)  # the first has a learning rate of 0
    assert len(scored) == 32
    assert min(scored) == llm.INVALID_REWARD < max(scored) <= 0
    assert trainer.state.log_history[0]["reward"] == pytest.approx(np.mean(scored[:16]))
    assert trainer.state.log_history[0]["frac_reward_zero_std"] < 1
    assert not model.lm_head.weight.equal(before)
    assert arena.review(example.as_agent(model, tokenizer, "tiny"), **STOP, games=1).moves > 0
