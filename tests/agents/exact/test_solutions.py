import numpy as np
import pytest
from cli import trevite
from exact_tables import LE_HER, LE_HER_RULES, within_chance

from trevite import agents, envs
from trevite.agents.exact import exploit, solve
from trevite.agents.exact.building.tables import graph_of
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL
from trevite.agents.exact.by_hand.stop.standings import payoffs_after, round_at
from trevite.agents.exact.methods import own_solver
from trevite.common.errors import InputError
from trevite.envs.spec import Spec
from trevite.train.config import load_config


def test_le_her_has_its_published_value():
    solution = solve(LE_HER)
    assert solution.win_by_position == pytest.approx((11327 / 22100, 10773 / 22100), abs=1e-12)


@pytest.mark.parametrize(("swaps", "draws", "wins"), [(7, 8, 2828), (7, 7, 2838), (6, 8, 2834), (6, 7, 2828)])
def test_le_her_has_its_published_matrix(swaps, draws, wins):
    round_ = round_at(LE_HER, 2)
    rule = [
        held < gave if gave else held <= (draws if calls else swaps)
        for calls, held, gave in round_.infosets.real
    ]
    played = np.array([0] * FIRST_REAL + rule, float)
    values = round_.counterfactual_values(played, payoffs_after((1, 1), {(1, 1): np.full(2, 0.5)}))
    first, _ = round_.sum_by_player(values[np.arange(len(played)), played.astype(int)])
    assert first == pytest.approx(wins / 5525, abs=1e-12)


def test_le_her_has_its_published_mixes():
    solved = agents.load("solved", "stop", 2, LE_HER_RULES)

    def swaps(seat, calls):
        view = {"game": "stop", "seat": seat, "dealer": 1, "lives": [1, 1], "calls": calls}
        return [solved.move({**view, "held": [rank]})["probabilities"][1] for rank in range(1, 14)]

    assert swaps(0, [None, None]) == pytest.approx([1] * 6 + [3 / 8] + [0] * 6, abs=1e-8)
    assert swaps(1, ["keep", None]) == pytest.approx([1] * 7 + [5 / 8] + [0] * 5, abs=1e-8)


def test_the_shipped_config_is_le_her():
    config = load_config("le_her")
    assert Spec.of(config.game, config.players, config.rules) == LE_HER


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "first_wins"),
    [("stop", 0.5151045384), ("giardino_fiorito", 0.4935186202), ("salta_cavallo", 0.4748691275)],
)
def test_the_first_of_two_players_wins_at_the_known_rate(game, first_wins):
    result = trevite("solve", "--game", game, "--players", 2, "--json").json
    assert result["win_by_position"] == pytest.approx([first_wins, 1 - first_wins], abs=1e-10)
    assert abs(result["gain"]) < 1e-8


def test_salta_cavallo_takes_the_known_number_of_cards():
    assert solve(Spec.of("salta_cavallo", 2)).facts["cards_per_game"] == pytest.approx(20.148532, abs=5e-7)


@pytest.mark.slow
@pytest.mark.parametrize(("players", "lives"), [(2, 3), (3, 2)])
def test_salta_cavallos_own_solver_agrees_with_the_general_method(players, lives):
    spec = Spec.of("salta_cavallo", players, {"lives": lives})
    method, solution = own_solver(spec), solve(spec)
    theirs = method.solve(spec)
    assert "keys" in solution.agent.tensors
    assert solution.win_by_position == pytest.approx(theirs.win_by_position, abs=1e-12)
    assert solution.facts == pytest.approx(theirs.facts)
    assert method.play(theirs.strategy, spec, np.zeros((2, spec.size), np.float32)).tolist() == [[1], [1]]


TWO_PLAYER_TABLES = [
    *(
        Spec.of("stop", 2, {"lives": lives, "ranks": ranks, "ties": ties})
        for lives, ranks, ties in [
            (1, 13, "all_lose"),
            (1, 13, "first_loses"),
            (3, 10, "all_lose"),
            (2, 13, "first_loses"),
        ]
    ),
    *(Spec.of("giardino_fiorito", 2, {"lives": lives}) for lives in [1, 3]),
]


@pytest.mark.slow
@pytest.mark.parametrize("spec", TWO_PLAYER_TABLES, ids=str)
def test_nothing_gains_on_solved_with_two_players(spec):
    assert abs(exploit(solve(spec).agent).gain) < 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("spec", [*TWO_PLAYER_TABLES, Spec.of("giardino_fiorito", 3)], ids=str)
def test_solved_plays_as_the_games_own_solver_does_at_every_position(spec):
    graph, method, solution = graph_of(spec).graph, own_solver(spec), solve(spec)
    observations, theirs = graph.observations(slice(None)), method.solve(spec)
    assert "keys" in solution.agent.tensors
    assert solution.win_by_position == pytest.approx(theirs.win_by_position, abs=1e-12)
    played = solution.agent.probabilities(observations, graph.masks)
    np.testing.assert_allclose(played, method.play(theirs.strategy, spec, observations), atol=1e-7)


def test_solved_answers_a_position_that_no_game_reaches():
    view = {"game": "giardino_fiorito", "seat": 0, "dealer": 1, "lives": [3, 3], "flower": "margherite"}
    view["turned"] = ["1B", "10D", "6C", "7C", "8C"]  # the pot cards have come, and have cost nobody a life
    assert agents.load("solved").move(view)["move"].startswith("sotto")


@pytest.mark.parametrize("spec", [Spec.of("stop", 3), Spec.of("giardino_fiorito", 3)], ids=str)
def test_solved_is_within_a_hundredth_of_a_point_with_more_players(spec):
    solution = solve(spec)
    assert solution.gain == pytest.approx(exploit(solution.agent).gain, abs=1e-12)
    assert -1e-9 < solution.gain < 1e-4
    assert sum(solution.win_by_position) == pytest.approx(1, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "lives"), [("stop", 1), ("giardino_fiorito", 1), ("salta_cavallo", 2)])
def test_each_position_wins_in_the_engine_at_its_solved_rate(game, lives):
    games, rng = 40_000, np.random.default_rng(0)
    solution = solve(Spec.of(game, 3, {"lives": lives}))
    batch = envs.Batch(game, tables=games, players=3, games=games, lives=lives)
    batch.reset()
    first, payoffs = batch.seats[:, 0].copy(), np.zeros((games, 3))
    while not batch.finished:
        live, actions = batch.seats[:, 0] >= 0, np.zeros((games, 1), int)
        chances = solution.agent.probabilities(batch.observations[live, 0], batch.masks[live, 0])
        actions[live, 0] = (chances / rng.exponential(size=chances.shape)).argmax(axis=1)
        batch.step(actions)
        payoffs += batch.rewards
    rates = np.bincount((payoffs.argmax(axis=1) - first) % 3) / games
    assert all(map(within_chance, rates, solution.win_by_position, [games] * 3))


def test_solved_answers_a_view_of_another_size():
    view = {"game": "stop", "seat": 0, "dealer": 2, "lives": [3, 2, 1], "calls": [None] * 3}
    solved = agents.load("solved", "stop", 2)
    assert [solved.move({**view, "held": [rank]})["move"] for rank in (1, 10)] == ["swap", "keep"]


@pytest.mark.parametrize(
    "view",
    [
        {"game": "stop", "lives": [5, 1], "held": [3], "calls": [None, None]},
        {"game": "giardino_fiorito", "lives": [5, 4], "flower": "rose", "turned": []},
        {"game": "giardino_fiorito", "lives": [50, 4], "flower": "rose", "turned": []},
    ],
)
def test_solved_refuses_more_lives_than_the_rules_hand_out(view):
    with pytest.raises(InputError, match="cannot arise"):
        agents.load("solved").move({**view, "seat": 0, "dealer": 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--game stop --players 5", "too large"),
        ("--game manaccia", "by turns"),
        (
            "--game stop --players 4 --rule lives=9",
            "too many lives or cards to solve in a few minutes. The largest table that works has 3",
        ),
        ("--game stop --rule max_steps=10", "max_steps"),
    ],
)
def test_a_table_beyond_reach_is_refused_with_an_alternative(arguments, cause):
    outcome = trevite("solve", *arguments.split())
    assert outcome.status == 2
    assert cause in outcome.err
    assert "trevite eval" in outcome.err


def test_solved_settles_an_exact_tie_as_it_always_has():
    view = {"game": "stop", "seat": 1, "dealer": 1, "lives": [1, 1], "held": [1, 1], "calls": ["swap", None]}
    assert agents.load("solved").move(view | {"rules": {"lives": 1, "ties": "first_loses"}})["move"] == "swap"
