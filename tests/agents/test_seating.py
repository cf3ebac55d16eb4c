"""Players, memories, mixtures and line-ups, wherever agents are seated."""

import collections
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from cli import trevite
from kinds import Counter, Tally, TallyByHand
from players import Rule, stop_view

from trevite import agents, arena, envs
from trevite.agents import exact
from trevite.arena.recording import record_game
from trevite.envs.stop.observation import CARD
from trevite.train import Collector

LE_HER = {"game": "stop", "players": 2, "rules": {"lives": 1, "ranks": 13, "ties": "first_loses"}}


@pytest.mark.parametrize(("game", "games"), [("stop", 60), ("giardino_fiorito", 30), ("manaccia", 3)])
def test_a_player_wins_the_same_games_in_eval_as_in_a_pettingzoo_loop(game, games):
    env, expert, wins = envs.env(game, 3), agents.load("expert", game, 3), 0
    for index in range(games):
        env.reset(seed=None if index else 5)
        own, player, read = f"player_{index % 3}", Counter(index % 3, None, None), 0
        for name in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            if terminated or truncated:
                wins += name == own and reward > 0
                env.step(None)
            elif name == own and observation["action_mask"].sum() > 1:
                events = env.events(name, read)
                read += len(events)
                env.step(player.choose(env.view(name), events))
            else:
                env.step(expert.act(observation))
    for tables in 1, 7:
        result = arena.evaluate(Counter, game=game, players=3, games=games, seed=5, tables=tables)
        assert result.win_rate == pytest.approx(wins / games)


@pytest.mark.parametrize("paired", [False, True])
def test_batched_memory_belongs_to_one_seat_of_one_game(paired):
    def rate(agent, **options):
        return arena.evaluate("casual", agent, game="stop", games=400, paired=paired, **options).win_rate

    assert rate(Tally(), tables=3) == rate(Tally(), threads=2) == rate(TallyByHand) != rate("random")


@pytest.mark.parametrize("opponent", [TallyByHand, Tally()], ids=["player", "memory"])
def test_the_gymnasium_environments_seat_agents_with_a_memory_alike(opponent):
    one, many = envs.gym_env("stop", opponents=Tally()), envs.sb3_env("stop", 1, opponents=opponent)
    many.seed(3)
    assert np.array_equal(one.reset(seed=3)[0], many.reset()[0])
    for _ in range(200):
        observation, reward, terminated, *_ = one.step(0)
        observations, rewards, *_ = many.step(np.zeros(1, int))
        assert np.array_equal(one.reset()[0] if terminated else observation, observations[0])
        assert reward == rewards[0]


class Raises(agents.Player):
    def choose(self, view, events):
        return view["nothing"]


class Cheats(agents.Player):
    def choose(self, view, events):
        view["legal"].append(7)
        return 7


@pytest.mark.parametrize(
    ("player", "said"), [(Raises, "raised KeyError"), (Cheats, "returned 7; the legal moves were")]
)
def test_a_faulty_player_is_named_in_one_line(player, said):
    outcome = trevite("eval", f"py:{__file__}:{player.__name__}", "--game", "stop", "--games", 5)
    assert outcome.status == 2
    assert f"{player.__name__}, in seat" in outcome.err
    assert said in outcome.err
    assert "Traceback" not in outcome.err


@pytest.mark.parametrize("method", ["act", "move"])
def test_an_override_that_would_not_be_played_is_refused(method):
    agent = type("Mine", (Rule,), {method: lambda *_: 0})(lambda observations, masks: 0 * masks[:, 0])
    observation = {"observation": np.zeros(1), "action_mask": [1, 1]}
    for use in (
        lambda: arena.evaluate(agent, game="stop", games=1),
        lambda: exact.exploit(agents.load(agent, "stop", 2)),
        lambda: envs.gym_env("stop", opponents=agent),
        lambda: agents.Mixture([agent]),
        lambda: agent.at_level(2),
        lambda: agent.move(stop_view([3])) if method == "act" else agent.act(observation),
    ):
        with pytest.raises(envs.InputError, match=f"Mine overrides {method}.*Player"):
            use()


def test_an_agent_that_always_slaps_can_be_recorded():
    always = Rule(lambda observations, masks: np.ones(len(masks)))
    assert record_game([always, "expert", Counter], "manaccia", 3, {"max_steps": 200}).agents[0] == "Rule"
    assert arena.evaluate(always, game="manaccia", players=3, games=3).games == 3


def test_a_line_up_follows_the_agent_in_playing_order():
    seats = collections.defaultdict(list)

    def noting(name):
        def choose(self, view, events):
            seats[name].append(self.seat)
            return 0

        return type(name, (agents.Player,), {"choose": choose})

    result = arena.evaluate(noting("own"), [noting("next"), noting("last")], game="stop", games=1, seed=2)
    assert {name: set(found) for name, found in seats.items()} == {"own": {0}, "next": {1}, "last": {2}}
    assert (result.against, result.spec.players) == ("next, last", 3)


def test_a_line_up_on_the_command_line_is_the_one_in_python():
    printed = trevite(
        "eval", "expert", "--against", "random,casual,expert", "--game", "stop", "--games", 500, "--json"
    )
    result = arena.evaluate("expert", ["random", "casual", "expert"], game="stop", games=500)
    assert printed.json["win_rate"] == result.win_rate
    with pytest.raises(envs.InputError, match="each of the 4 other seats, not 2"):
        arena.evaluate("expert", ["random", "casual"], game="stop", players=5)


def test_a_mixture_keeps_one_member_for_each_seat_of_each_game():
    made = collections.Counter()

    def member(action):
        class Member(agents.Player):
            def __init__(self, *given):
                super().__init__(*given)
                made[action] += 1

            def choose(self, view, events):
                assert all(
                    e["call"] == ["keep", "swap"][action]
                    for e in events
                    if "call" in e and e["seat"] == self.seat
                )
                return action

        return Member

    mixture = agents.Mixture({member(0): 1, member(1): 3})
    rates = {arena.evaluate("expert", mixture, game="stop", games=300, tables=n).win_rate for n in (5, 64)}
    assert len(rates) == 1
    assert made[1] / made.total() == pytest.approx(0.75, abs=0.05)


def test_a_mixture_is_exact_in_a_game_of_one_round_and_elsewhere_says_why_not():
    mixture = agents.Mixture({"random": 1, "expert": 3})
    found = exact.exploit(agents.load(mixture, **LE_HER))
    low, high = arena.evaluate(found.reply, mixture, games=200_000).ci95
    assert low < found.best_response_win_rate < high
    with pytest.raises(envs.InputError, match="keeps one member for a whole game"):
        exact.exploit(agents.load(mixture, "stop", 2))


@pytest.mark.parametrize("target", ["casual", f"py:{__file__}:TallyByHand"], ids=["exact", "learned"])
def test_a_best_response_is_saved_and_plays_as_any_agent(target, tmp_path):
    path, table = tmp_path / "reply.safetensors", ("--game", "stop", "--players", 2)
    command = "exploit", target, *table, "--steps", 500, "--games", 2000, "--out", path, "--json"
    found = trevite(*command).json
    assert found["exact"] == (target == "casual")
    low, high = trevite("eval", path, "--against", target, "--games", 4000, "--json").json["ci95"]
    assert low - 0.02 < found["best_response_win_rate"] < high + 0.02
    assert "new file" in trevite(*command).err


def test_an_exact_exploit_refuses_a_player():
    outcome = trevite("exploit", f"py:{__file__}:TallyByHand", "--game", "stop", "--players", 2, "--exact")
    assert (outcome.status, "is a Player" in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("players", "rules"), [(2, {}), (5, {}), (3, {"stay_in": True, "decks": 3})], ids=str
)
def test_sharp_beats_the_expert(players, rules):
    result = arena.evaluate("sharp", game="manaccia", players=players, rules=rules, games=200)
    assert result.ci95[0] > 0.92


def test_with_noise_by_seat_each_seat_is_played_equally_often():
    result = arena.evaluate("expert", game="manaccia", rules={"noise": [9, 9, 9, 0.1]}, games=1)
    assert (result.games, result.verdict) == (4, "not distinguishable")


@pytest.mark.parametrize("name", ["expert", "casual", "pretrained", "solved"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_observation_that_is_no_number_is_refused(name, bad):
    observations = np.zeros((2, envs.Batch("stop", 1, 2).observations.shape[-1]), np.float32)
    observations[1, CARD] = bad
    with pytest.raises(envs.InputError, match="NaN or infinity"):
        agents.load(name, "stop", 2).probabilities(observations, np.ones((2, 2), np.int8))


def test_the_memory_limit_counts_what_evaluation_keeps():
    with pytest.raises(envs.InputError, match="limit is 4,096 MB"):
        arena.evaluate("expert", game="stop", players=39, tables=4194304, games=10**8)


def threaded(_=None):
    batch = envs.Batch("stop", 1000, threads=2)
    batch.reset()
    batch.step(np.zeros_like(batch.seats))
    return batch.observations.sum(), arena.evaluate("casual", game="stop", games=9000, threads=2).win_rate


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_repeats_what_its_parent_did_on_threads():
    own = threaded()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded).get(timeout=120) == own


@pytest.mark.slow
def test_two_python_threads_share_numbas_workqueue():
    script = """
from concurrent.futures import ThreadPoolExecutor
from trevite import envs
def run(_):
    batch = envs.Batch("stop", threads=2)
    batch.reset()
    for _ in range(200):
        batch.step(batch.seats % 2)
    return batch.observations.tobytes()
assert len(set(ThreadPoolExecutor(2).map(run, range(4)))) == 1
"""
    settings = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.run([sys.executable, "-c", script], env=settings).returncode == 0


def test_a_forced_move_reaches_only_the_members_that_ask_for_it_and_is_no_decision():
    class Notes(agents.Agent):
        def __init__(self, forced):
            self.sees_forced_moves, self.choices = forced, set()

        def probabilities(self, observations, masks):
            self.choices.update(masks.sum(axis=1).tolist())
            return masks / masks.sum(axis=1, keepdims=True)

    asks, spared = Notes(True), Notes(False)
    config = {"game": "manaccia", "players": 2, "tables": 8, "opponents": {"self": 1}}
    config["rules"] = {"false_slap_penalty": False}  # which leaves a seat no choice on most cards
    decisions = Collector(config, agents.Mixture([asks, spared])).collect(2000)
    assert (asks.choices, spared.choices) == ({1, 2}, {2})
    assert set(decisions.masks.sum(axis=1).tolist()) == {2}


def test_a_heuristic_that_adds_a_memory_can_still_ask_its_parent():
    expert = agents.load("expert", "stop", 3)

    class Counting(type(expert)):
        seat_memory = 1

        def probabilities(self, observations, masks, memory):
            memory += 1
            return super().probabilities(observations, masks)

    rates = [arena.evaluate(each, games=200).win_rate for each in (expert, Counting(expert.spec))]
    assert rates[0] == rates[1]
