"""The general method on games that have no solver.

One variant holds nearly all the house rules, so that it compiles once. The starting lives switch them on.
"""

import random

import numba
import numpy as np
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
from trevite.envs.engine import ASSO, RE, below, normal, note, rank, suit
from trevite.envs.engine.cards import CAVALLO, CODES
from trevite.envs.spec import Spec
from trevite.envs.stop import observation, rules
from trevite.envs.stop.table import KING_SHOWN, STOPPED

TWO_OF_COPPE = CODES["2C"]
FORGETS_GAVE = 1
FIRST_SEAT_PAYS = 3
FORGETS_LIVES = 4
SINGLES_OUT = 5
TOSSES_A_COIN = 6
DENARI_ARE_SAFE = 8
ALL_MAY_LOSE = 9


@numba.njit
def coin(table):
    return below(table, 2)


def penalty(table, seat):
    card = table.card[seat]
    if table.starting_lives == FIRST_SEAT_PAYS and seat == 0 and rank(card) == RE and table.pot == 1:
        return 2
    if table.starting_lives == SINGLES_OUT and card == TWO_OF_COPPE:
        return 2
    if table.starting_lives == TOSSES_A_COIN and coin(table) == 0:
        return 3
    if table.starting_lives == DENARI_ARE_SAFE and suit(card) == 0:
        return 0
    if table.starting_lives == ALL_MAY_LOSE:
        return 9
    return 2 if rank(card) == ASSO else 1


def anyone_would_survive(table):
    return table.starting_lives == ALL_MAY_LOSE or rules.anyone_would_survive(table)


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
    envs.variant(
        "stop",
        "house",
        penalty=penalty,
        swap_with_neighbour=cavallo_stops_too,
        anyone_would_survive=anyone_would_survive,
        observe=observe,
    )


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_card_that_a_rule_singles_out_is_not_merged_with_its_rank():
    spec = Spec.of("house", 2, {"lives": SINGLES_OUT})
    survey = survey_of(spec)
    assert [survey.dealt_as[CODES[f"2{suit}"]] for suit in "DCSB"] == [8, 9, 8, 8]
    assert len(set(survey.dealt_as[4:44])) == 11

    def gain(dealt_as):
        graph = build_graph(lambda: SubgameBuilder(spec, survey.decomposition, dealt_as), 10_000, int)
        return exploit_seated(Whimsical(), spec, CheckedGraph(graph, False)).gain

    merged = gain(survey.dealt_as)
    assert merged == pytest.approx(gain(EVERY_CARD), abs=1e-12)
    assert abs(merged - gain(BY_RANK)) > 1e-5


def test_values_grade_a_player_who_sees_events_only_if_those_tell_nothing_more():
    """The third player sees whether a King or a Cavallo stopped the swap. That hardly changes a move."""
    heads_up, casual = (agents.load("casual", "house", players, {"lives": 2}) for players in (2, 3))
    assert why_no_values(heads_up, heads_up.spec) is None
    assert why_no_values(casual, casual.spec, player=casual) is None
    assert "show suits or cards that matter" in why_no_values(casual, casual.spec)


@pytest.mark.slow
@pytest.mark.parametrize("lives", [FORGETS_GAVE, FORGETS_LIVES])
def test_an_observation_that_forgets_what_matters_gets_no_exact_figure(lives):
    spec = Spec.of("house", 2, {"lives": lives})
    assert not can_exploit(spec)
    assert not is_cheap(spec)
    with pytest.raises(envs.InputError, match="leaves out something"):
        exploit("random", spec)


@pytest.mark.slow
def test_a_rule_that_makes_a_players_own_suit_matter_gets_no_exact_figure():
    with pytest.raises(envs.InputError, match="the suits of cards"):
        exploit("random", Spec.of("house", 2, {"lives": DENARI_ARE_SAFE}))


@pytest.mark.slow
def test_a_rare_rule_that_reads_the_seat_is_found_without_the_help_of_samples(monkeypatch):
    monkeypatch.setattr(
        "trevite.agents.exact.building.survey._Surveyor._sampled_merges_hold", lambda *_: True
    )
    spec = Spec.of("house", 2, {"lives": FIRST_SEAT_PAYS})
    assert survey_of(spec).decomposition.by_record
    assert not can_exploit(spec)


@pytest.mark.slow
def test_chance_that_is_drawn_in_a_helper_of_numbas_own_is_listed_too():
    result = exploit(agents.load("random", "house", 2, {"lives": TOSSES_A_COIN}))
    played = evaluate(result.reply, "random", games=100_000)
    assert within_chance(played.win_rate, result.best_response_win_rate, played.games)


@pytest.mark.slow
def test_a_rule_that_reads_the_steps_is_refused_however_late_it_acts(monkeypatch):
    monkeypatch.setattr("trevite.agents.exact.building.survey.EXHAUSTIVE_POSITIONS", 1_000_000)
    envs.variant("stop", "sudden_death", penalty=lambda table, seat: 1 + (table["steps"] >= 5000))
    with pytest.raises(envs.InputError, match=r"read `table\.steps`"):
        exploit("random", Spec.of("sudden_death", 2, {"lives": 1}))


@pytest.mark.slow
def test_the_last_players_who_leave_together_share_the_win():
    result = exploit(agents.load("casual", "house", 2, {"lives": ALL_MAY_LOSE}))
    played = evaluate(result.reply, "casual", games=100_000)
    assert within_chance(played.win_rate, result.best_response_win_rate, played.games)
    assert sum(solve(result.spec).win_by_position) == pytest.approx(1, abs=1e-12)


RANDINT = np.random.randint


@pytest.mark.parametrize(
    "rule",
    [
        lambda table, seat: np.random.randint(1, 3),
        lambda table, seat: RANDINT(1, 3),
        lambda table, seat: random.randint(1, 2),
        lambda table, seat: 1 + (normal(table) > 0),
    ],
)
def test_chance_that_cannot_be_listed_is_refused(rule):
    name = f"unlisted_{rule.__code__.co_firstlineno}"
    envs.variant("stop", name, penalty=rule)
    with pytest.raises(envs.InputError, match="takes chance from more than"):
        exploit("random", Spec.of(name, 2))


def test_an_array_that_is_changed_in_place_changes_neither_a_variant_nor_its_hash():
    costs = np.ones(14, np.int64)

    def cost_of_rank(table, seat):
        return costs[rank(table.card[seat])]

    envs.variant("stop", "costs", penalty=cost_of_rank)
    before = rules_hash(Spec.of("costs", 2))
    costs[:4] = 3
    envs.variant("stop", "new_costs", penalty=cost_of_rank)
    assert rules_hash(Spec.of("costs", 2)) == before != rules_hash(Spec.of("new_costs", 2))


def test_the_rules_hash_changes_with_a_house_rule():
    hashes = {rules_hash(Spec.of(game, 2)) for game in ("stop", "stop_asso", "house")}
    assert len(hashes) == 3


def test_a_chart_leaves_out_the_positions_that_a_strategy_never_meets():
    spec = Spec.of("house", 2, {"lives": 2})
    cavallo_taken = chart_text(solve(spec).agent, spec).splitlines()[-1]
    assert cavallo_taken.split() == ["9", *"-" * 10]


@pytest.mark.slow
def test_a_graph_that_outgrows_its_estimate_gives_the_reason_and_no_figure(monkeypatch):
    monkeypatch.setattr("trevite.agents.exact.building.assembly.MAX_BYTES", 1000)
    agent = agents.load("casual", "house", 2, {"lives": 7})
    assert "its trees take over" in why_not_exploitable(agent, agent.spec)
    assert not can_exploit(agent.spec)
