"""The general method on games that have no solver. One variant holds all the house rules, to compile once."""

import pytest
from exact_tables import Whimsical, within_chance
from registered import example_games, own_registry  # noqa: F401

from trevite import agents, envs
from trevite.agents.exact import can_exploit, exploit, is_cheap, solve, why_no_values, why_not_exploitable
from trevite.agents.exact.building.assembly import build_graph
from trevite.agents.exact.building.builder import BY_RANK, EVERY_CARD, SubgameBuilder, rules_hash
from trevite.agents.exact.building.tables import CheckedGraph, survey_of
from trevite.agents.exact.responses import exploit_seated
from trevite.arena import evaluate
from trevite.arena.charts import chart_text
from trevite.envs.engine import ASSO, note, rank
from trevite.envs.engine.cards import CAVALLO, CODES
from trevite.envs.spec import Spec
from trevite.envs.stop import observation, rules
from trevite.envs.stop.table import KING_SHOWN, STOPPED

TWO_OF_COPPE = CODES["2C"]
FORGETS_GAVE, FORGETS_LIVES = 1, 4  # starting lives at which the observation is poorer


def penalty(table, seat):
    return 2 if rank(table.card[seat]) == ASSO or table.card[seat] == TWO_OF_COPPE else 1


def cavallo_stops_too(table, seat):
    neighbour = table.after[seat]
    if rank(table.card[neighbour]) != CAVALLO:
        return rules.swap_with_neighbour(table, seat)
    note(table, KING_SHOWN, neighbour, table.card[neighbour])
    rules.record_call(table, neighbour, STOPPED)
    return neighbour


def observe(table, seat, out):
    observation.observe(table, seat, out)
    if table.starting_lives == FORGETS_GAVE:
        out[observation.GAVE : observation.HEAD] = 0
    if table.starting_lives == FORGETS_LIVES:
        out[2] = out[observation.HEAD] = out[observation.HEAD + observation.SLOT] = 0


@pytest.fixture(scope="module", autouse=True)
def house(example_games):  # noqa: F811
    envs.variant("stop", "house", penalty=penalty, swap_with_neighbour=cavallo_stops_too, observe=observe)


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.parametrize("game", ["house", "alto_basso"])
def test_a_best_response_wins_its_figure_in_the_engine(game, players):
    result = exploit(agents.load("casual", game, players, {"lives": 2}))
    played = evaluate(result.reply, "casual", games=100_000)
    assert result.gain > 0.01
    assert within_chance(played.win_rate, result.best_response_win_rate, played.games)


@pytest.mark.parametrize(
    ("game", "players", "most"), [("house", 2, 1e-9), ("alto_basso", 2, 1e-9), ("house", 3, 1e-5)]
)
def test_nothing_gains_on_the_solution_and_it_holds_its_own_in_the_engine(game, players, most):
    solution = solve(Spec.of(game, players, {"lives": 2}))
    assert -1e-12 < solution.gain < most
    assert sum(solution.win_by_position) == pytest.approx(1, abs=1e-12)
    played = evaluate(exploit(solution.agent).reply, solution.agent, games=50_000)
    assert within_chance(played.win_rate, 1 / players, played.games)


def test_a_card_that_a_rule_singles_out_is_not_merged_with_its_rank():
    spec = Spec.of("house", 2, {"lives": 5})
    survey = survey_of(spec)
    assert [survey.dealt_as[CODES[f"2{suit}"]] for suit in "DCSB"] == [8, 9, 8, 8]
    assert len(set(survey.dealt_as[4:44])) == 11

    def gain(dealt_as):
        graph = build_graph(lambda: SubgameBuilder(spec, survey.decomposition, dealt_as), 10_000, int)
        return exploit_seated(Whimsical(), spec, CheckedGraph(graph, False)).gain

    merged = exploit(Whimsical(), spec).gain
    assert merged == pytest.approx(gain(EVERY_CARD), abs=1e-12)
    assert abs(merged - gain(BY_RANK)) > 1e-5


def test_values_grade_a_player_who_sees_events_only_if_those_tell_nothing_more():
    """Here they tell a 2 of coppe from the other 2s, which hardly changes the best move."""
    casual = agents.load("casual", "house", 2, {"lives": 2})
    assert why_no_values(casual, casual.spec, player=casual) is None
    assert "show suits or cards that matter" in why_no_values(casual, casual.spec)


@pytest.mark.parametrize("lives", [FORGETS_GAVE, FORGETS_LIVES])
def test_an_observation_that_forgets_what_matters_gets_no_exact_figure(lives):
    spec = Spec.of("house", 2, {"lives": lives})
    assert not can_exploit(spec)
    assert not is_cheap(spec)
    with pytest.raises(envs.InputError, match="leaves out something"):
        exploit("random", spec)


def test_the_rules_hash_changes_with_a_house_rule():
    hashes = {rules_hash(Spec.of(game, 2)) for game in ("stop", "stop_asso", "house")}
    assert len(hashes) == 3


def test_a_chart_leaves_out_the_positions_that_a_strategy_never_meets():
    spec = Spec.of("house", 2, {"lives": 2})
    cavallo_taken = chart_text(solve(spec).agent, spec).splitlines()[-1]
    assert cavallo_taken.split() == ["9", *"-" * 10]


def test_a_graph_that_outgrows_its_estimate_gives_the_reason_and_no_figure(monkeypatch):
    monkeypatch.setattr("trevite.agents.exact.building.assembly.MAX_BYTES", 1000)
    agent = agents.load("casual", "house", 2, {"lives": 7})
    assert "its trees take over" in why_not_exploitable(agent, agent.spec)
    assert not can_exploit(agent.spec)
