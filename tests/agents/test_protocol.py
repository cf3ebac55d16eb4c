"""Every kind of agent makes the same moves wherever it plays."""

import copy

import numpy as np
import pytest
from bots import decisions
from kinds import KINDS, SPEC
from training import tiny

from trevite import agents, arena, envs
from trevite.agents.play.seating import Seating
from trevite.envs.live import LiveTable
from trevite.serve.table.session import PERSON, Match
from trevite.train import Collector

TABLE = {"game": "stop", "players": 2}


@pytest.fixture(scope="module", params=KINDS)
def agent(request, tmp_path_factory):
    return agents.load(KINDS[request.param](tmp_path_factory.mktemp("kind")), **TABLE)


class Keeps(agents.Agent):
    def probabilities(self, observations, masks):
        return np.tile([1.0, 0.0], (len(masks), 1))


def played(agent, game, seat):
    """Game `game` of seed 3, with `agent` in `seat`, against a player who always keeps."""
    live = LiveTable(SPEC)
    live.reset(3, game=game)
    seating = Seating(live, [Keeps(), agent], lambda *_: [[int(each == seat) for each in range(2)]])
    while not live.over:
        seating.step()
    return live


@pytest.mark.slow
def test_it_wins_the_same_games_in_an_evaluation_as_at_one_table(agent):
    wins = np.cumsum([played(agent, game, 1 - game % 2).rewards[game % 2] > 0 for game in range(12)])
    for games, tables in (5, 1), (9, 4), (12, 12):
        found = arena.evaluate(Keeps(), agent, games=games, seed=3, tables=tables, **TABLE)
        assert found.win_rate == pytest.approx(wins[games - 1] / games)


def test_it_makes_the_same_moves_at_the_browser_table(agent):
    for game in range(3):
        match = Match(SPEC, agent, agent, 3, game)
        match.advance()
        while not match.live.over:
            match.answer(0) if match.stage.asks(PERSON) else match.advance()
        assert match.live.history == played(agent, game, 1 - PERSON).history


def test_it_gives_the_same_probabilities_as_a_bot(agent):
    for seed in range(3):
        memory = {}
        for view, events, wanted in decisions(SPEC, agent, seed):
            answer = agent.move(view, events=events, memory=memory.get(view["seat"]))
            memory[view["seat"]] = answer.get("memory")
            assert answer["probabilities"] == pytest.approx(wanted, abs=1e-5)


def test_as_an_opponent_it_goes_on_across_a_resume_as_if_left_alone(agent):
    config = tiny(players=2, opponents={"other": 1})
    left_alone, resumed = (Collector(config, "random", {"other": agent}) for _ in range(2))
    left_alone.collect(300)
    while left_alone.tables.records["steps"].all():  # until a table's deal has yet to be heard
        left_alone.collect(1)
    resumed.restore({name: values.copy() for name, values in left_alone.state().items()})
    for wanted, found in zip(left_alone.collect(300), resumed.collect(300), strict=True):
        assert np.array_equal(wanted, found)


@pytest.mark.slow
def test_a_copy_of_an_environment_takes_the_opponents_state_with_it(agent):
    env = envs.gym_env(**TABLE, opponents=agent)
    env.reset(seed=1)
    env.step(0)
    steps = [[each.step(0)[0].tolist() for _ in range(2)] for each in (copy.deepcopy(env), env)]
    assert steps[0] == steps[1]


def together(*names):
    return agents.Mixture(names, together=True)


@pytest.mark.parametrize(
    "against",
    [
        together("random", "expert"),
        together("expert", "random"),
        agents.Mixture([together("random", "expert")]),
    ],
    ids=["same order", "other order", "within another"],
)
def test_two_mixtures_draw_apart(against):
    found = arena.evaluate(together("random", "expert"), against, game="stop", games=60_000)
    assert found.win_rate == pytest.approx(0.299, abs=0.006)


def test_a_mixture_draws_apart_from_itself_and_from_one_that_draws_for_each_seat():
    own = together("random", "expert")
    assert arena.evaluate(own, own, game="stop", games=10_000).win_rate > 0.28
    by_seat = [agents.Mixture(names) for names in (["random", "expert"], ["expert", "random"])]
    first, second = (arena.evaluate(each, own, games=40_000, **TABLE).win_rate for each in by_seat)
    apart = arena.evaluate(by_seat[0], own, game="stop", players=3, games=40_000)
    assert (first, second) == pytest.approx((0.5, 0.5), abs=0.01)
    assert apart.win_rate == pytest.approx(
        arena.evaluate(by_seat[1], own, game="stop", players=3, games=40_000).win_rate, abs=0.01
    )


def test_a_mixture_that_is_named_for_several_seats_draws_once_for_them():
    each, all_ = (
        arena.evaluate("expert", named, game="stop", games=2000) for named in (["threshold"] * 3, "threshold")
    )
    assert each.win_rate == all_.win_rate
