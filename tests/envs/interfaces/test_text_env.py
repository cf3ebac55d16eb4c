import copy
import functools
import random
import re
import socket
from unittest import mock

import numpy as np
import pytest
from tables import SHORT_GAMES

from trevite import agents, envs
from trevite.agents import exact, search
from trevite.envs.drawing.prompter import EVENTS_RECALLED, Prompter
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

with_turns = pytest.mark.parametrize(
    ("game", "players", "rules"), [each for each in SHORT_GAMES if each.values[0] != "manaccia"]
)


def moves_in(text):
    return re.findall(r"\[(.*?)\]", text.rpartition("Legal moves:")[2])


def prompt_at(game, players, actions=(), rules=None, **setup):
    live = LiveTable(Spec.of(game, players, rules))
    live.reset(0, setup)
    for live.actions[0] in actions:
        live.step()
    return Prompter(live.spec, live.turn).prompt(live.records, live.events(live.turn))


@pytest.fixture(scope="module")
def textarena():
    with mock.patch.object(socket.socket, "connect", side_effect=AssertionError) as connect:
        import textarena
    assert not connect.called
    return textarena


def test_a_prompt_has_the_rules_of_its_table_what_was_seen_and_the_moves():
    deck = ["3D", "7C", "2S"]
    text = prompt_at("stop", 3, [1], {"lives": 5}, dealer=2, deck=deck).text
    for said in "Lives each: 5", "Primo, You and Ugo", "You give the 7 di coppe for the 3 di denari":
        assert said in text
    assert "Ugo: lives 5, dealer\n" in text
    assert "2 di spade" not in text
    assert re.findall(r"\[(.*?)\]", text) == ["keep", "swap"]


def test_each_bet_is_told_in_the_words_of_its_own_flower():
    text = prompt_at("giardino_fiorito", 9, [0] * 36, {"lives": 9}).text
    assert (text.count("1 on sotto."), "1 on dispari." in text) == (35, True)
    assert moves_in(text)[0] == "dispari 1"
    assert not re.search(r"side \d|[Ss]eat \d|\d[DCSB]\b", text)


def test_a_long_game_is_told_from_its_latest_events():
    text = prompt_at("giardino_fiorito", 40, [0] * 100, {"lives": 9}).text
    assert (
        len(text.partition("The latest of the game:\n")[2].partition("\n\n")[0].splitlines())
        == EVENTS_RECALLED
    )


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("[sotto 1]", 0),
        ("Not [sotto 1], but\n[ **SOPRA, 2** ].", 4),
        ("[Sopra 1], as in [1]", 3),
        ("[[sotto 2]]", 1),
        ("[sotto 1], or rather [sotto 3]", None),
        ("sotto 1", None),
        ("[sotto 12] [sotto] [dispari 1]", None),
        ("", None),
        ("<think>If I were to [sopra 1] I would", None),
        ("<think>[sopra 1] is best.</think> I cannot say.", None),
        ("[sopra 1] is best.</think> I cannot say.", None),
        ("<think>[sopra 1]?</think>[sotto 2]<THINKING>or [sopra 2]</THINKING>", 1),
        ("[THINK]Perhaps [sopra 1][/THINK]", None),
        ("<|channel|>analysis<|message|>[sopra 1]<|end|><|channel|>final<|message|>[sotto 2]", 1),
        ("Legal moves: [sotto 1] [sotto 2] [sopra 1] [sopra 2]", None),
        ("Legal moves: [sotto 1] [sotto 2] [sop", None),
        ("1. [sotto 1]\n2. [sopra 1]", None),
        ("Either **[sotto 1]** or **[sopra 1]**.", None),
        ("Legal moves: [sotto 1] [sotto 2] [sopra 1] [sopra 2]\n[sotto 2]", 1),
        ("I play [sotto 2]. Legal moves: [sotto 1], [sotto 2], [sopra 1], [sopra 2]", 1),
        ("<|START_THINKING|>[sopra 1]<|END_THINKING|>Hm.", None),
        ('<think budget="9">[sopra 1] is', None),
        ("analysisPerhaps [sopra 1].assistantfinalI cannot say.", None),
        ("(a) [sotto 1]\n(b) [sopra 1]", None),
        ("[sotto 1] vs. [sopra 1]", None),
        (r"\[sopra 1\]", 3),
        ("Surely not [sotto 1]\n\n[sopra 1]", 3),
    ],
)
def test_the_move_is_the_last_in_square_brackets_outside_thinking_and_lists(reply, action):
    assert prompt_at("giardino_fiorito", 2, rules={"lives": 2}).read(reply) == action


def test_a_finish_reason_is_understood_in_any_servers_words():
    env = envs.text_env("stop", regret=False)
    env.reset(seed=0)
    for reason in "network_error", "FAILED", "rate_limit":
        with pytest.raises(envs.InputError, match="ask the model again"):
            env.step("[keep]", reason)
    for reason in "max_output_tokens", "model_context_window_exceeded", "SAFETY":
        assert env.step("[keep]", reason)[1]["invalid_move"]
    for reason in "stop", "end_turn", "eos_token", "stop_sequence", "COMPLETE":
        assert not env.step("[keep]", reason)[1]["invalid_move"]


@with_turns
def test_replies_play_the_same_game_as_their_actions(game, players, rules):
    text, twin, rng = (
        envs.text_env(game, regret=False, **rules),
        envs.env(game, players, **rules),
        random.Random(0),
    )
    text.reset(players, seed=5)
    twin.reset(seed=5)
    payoffs, done = dict.fromkeys(range(players), 0.0), False
    while not done:
        seat, messages = text.get_observation()
        legal = twin.view(f"player_{seat}")["legal"]
        action, name = rng.choice(list(zip(legal, moves_in(messages[-1][1]), strict=True)))
        done, info = text.step(f"[{name.upper()}]")
        assert (twin.agent_selection, info["action"], info["invalid_move"]) == (
            f"player_{seat}",
            action,
            False,
        )
        twin.step(action)
        while twin.agents and any(twin.last()[2:4]):
            payoffs[int(twin.agent_selection[7:])] = twin.last()[1]
            twin.step(None)
    assert text.close()[0] == pytest.approx(payoffs, abs=1e-5)


def test_a_reply_with_no_move_is_counted_and_gets_a_random_one_from_the_seed():
    def played(seed):
        env, actions = envs.text_env("stop", regret=False), []
        env.reset(3, seed)
        while not env.state.done:
            info = env.step("I fold.")[1]
            assert info["invalid_move"]
            actions.append(info["action"])
        counts = env.close()[1].values()
        assert sum(each["invalid_count"] for each in counts) == sum(each["turn_count"] for each in counts)
        return actions

    assert played(0) == played(0) != played(1)
    assert set(played(0)) == {0, 1}


def test_a_seat_gets_the_rules_once_each_event_once_and_no_others_reply():
    env, heard = envs.text_env("stop", regret=False, lives=2), {0: [], 1: []}
    env.reset(2, seed=0)
    while not env.state.done:
        seat, messages = env.get_observation()
        heard[seat] += messages
        events = len(env._live.events(seat))
        assert [kind.name for *_, kind in heard[seat]].count("GAME_MESSAGE") == events
        env.step("My secret is a good card. [keep]")
    for messages in heard.values():
        assert [kind.name for *_, kind in messages].count("PROMPT") == 1
        assert "secret" not in str(messages)


def test_a_bots_move_is_a_reply_and_a_copy_plays_on_alike():
    env, expert = (
        envs.text_env("giardino_fiorito", 2, regret=False, faces="french", lives=9),
        agents.load("expert"),
    )
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    while not env.state.done:
        answer = expert.move(env.view(), seed=0)
        assert env.get_observation() == twin.get_observation()
        for each in env, twin:
            assert each.step(f"[{answer['move']}]")[1]["action"] == answer["action"]
    first = env.state.logs
    env.reset()
    assert env.view()["lives"] == [9, 9] and first and not env.state.logs


@pytest.mark.parametrize(("regret", "against"), [(None, "expert"), (True, "expert"), ("random", "random")])
def test_info_has_each_moves_exact_regret(regret, against):
    env, regrets = envs.text_env("stop", regret=regret, lives=2), []
    for players in 2, 3:
        found = exact.exploit(agents.load(against, "stop", players, {"lives": 2}))
        env.reset(players, seed=0)
        while not env.state.done:
            values, info = found.action_values(env.view()), env.step("[swap]")[1]
            assert (info["action_values"], info["regret"]) == (values, max(values) - values[1])
            regrets.append(info["regret"])
    assert min(regrets) == 0 < max(regrets)


def test_at_a_large_table_the_regret_is_sampled_and_agrees_with_the_search():
    env = envs.text_env("stop", 10, lives=1)
    env.reset(seed=0)
    while env.view()["held"] != [1]:
        env.reset()
    twin = copy.deepcopy(env)
    expected = search.estimate(env.view(), samples=20_000, seed=1)
    info = env.step("[keep]")[1]
    assert not info["exact"]
    assert info["regret"] > 3 * max(info["errors"]) > 0
    assert info["regret"] == pytest.approx(expected.regret(info["action"]), abs=4 * max(info["errors"]))
    assert twin.step("[keep]")[1] == info


def test_where_moves_have_no_values_a_regret_is_left_out_unless_it_is_asked_for():
    for env in envs.text_env("salta_cavallo"), envs.text_env("stop", 2, regret=False):
        env.reset()
        assert "regret" not in env.step("[keep]")[1]
    with pytest.raises(envs.InputError, match="no decisions"):
        envs.text_env("salta_cavallo", regret=True).reset()


def test_a_reply_that_was_cut_off_is_invalid_and_a_failed_call_is_not_played():
    env = envs.text_env("stop", regret=False)
    env.reset(seed=0)
    with pytest.raises(envs.InputError, match="ask the model again"):
        env.step("[keep]", "error")
    assert env.step("[keep]", "length")[1]["invalid_move"]
    assert env.state.turn == 1


def test_misuse_is_refused_by_name():
    with pytest.raises(envs.InputError, match="no turns"):
        envs.text_env("manaccia")
    with pytest.raises(envs.InputError, match="lives"):
        envs.text_env("stop", livs=1)
    env = envs.text_env("stop", max_steps=1)
    with pytest.raises(envs.InputError, match="reset"):
        env.get_observation()
    with pytest.raises(envs.InputError, match="2 to 39"):
        env.reset(1)
    env.reset(2)
    with pytest.raises(envs.InputError, match="text"):
        env.step(np.int64(0))
    env.step("")
    with pytest.raises(envs.InputError, match="over"):
        env.step("[keep]")


@pytest.mark.parametrize(
    "wrapper", ["LLM", "GameBoard", "GameMessages", "GameMessagesAndCurrentBoard", "SettlersOfCatan"]
)
def test_textarenas_own_loop_and_wrappers_run_it(textarena, wrapper, capsys):
    wrappers = textarena.wrappers
    usual = [getattr(wrappers, f"{wrapper}ObservationWrapper"), wrappers.ActionFormattingWrapper]
    textarena.register(wrapper, functools.partial(envs.text_env, "stop"), usual, lives=2)
    env = wrappers.SimpleRenderWrapper(wrappers.ClipCharactersActionWrapper(textarena.make(wrapper)))
    env.reset(num_players=3, seed=0)
    done = False
    while not done:
        _, observation = env.get_observation()
        assert "card game Stop" in observation and moves_in(observation) == ["keep", "swap"]
        with mock.patch("time.sleep"):
            done, info = env.step(action="swap")
        assert info["action"] == 1
    rewards, game_info = env.close()
    assert sorted(rewards.values()) == [-0.5, -0.5, 1]
    assert not any(each["invalid_move"] for each in game_info.values())
    assert "Stop, 3 players" in capsys.readouterr().out
