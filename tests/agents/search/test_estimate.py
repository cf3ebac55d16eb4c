"""Sampled action values, and the agent that plays by them."""

import pickle

import hidden_hands
import numpy as np
import pytest
from cli import trevite
from registered import registry_restored
from scipy import stats

from trevite import agents, arena, envs
from trevite.agents import exact, search
from trevite.agents.search.opponents import memoryless_policy
from trevite.envs.chance.rounds import PlayedGame, as_tables, before_the_deal
from trevite.envs.chance.sampler import Positions
from trevite.envs.chance.walk import prepare_chains
from trevite.envs.engine import suit
from trevite.envs.live import LiveTable
from trevite.envs.replay import read_replay
from trevite.envs.spec import Spec
from trevite.envs.stop import rules as stop
from trevite.envs.stop.table import STOPPED
from trevite.envs.views import read_view

TEN = {"game": "stop", "seat": 5, "dealer": 9, "lives": [3] * 10, "held": [4, 2]}
TEN |= {"calls": ["keep", "swap", "keep", "keep", "swap", *[None] * 5]}


def decisions(spec, count):
    """Live tables at decisions of random play, many of which `solved` never leads to."""
    rng = np.random.default_rng(0)
    for game in range(count):
        live = LiveTable(spec).reset(0, game=game)
        for _ in range(rng.integers(7)):
            if not live.over:
                live.actions[0] = rng.choice(live.view(live.turn)["legal"])
                live.step()
        if not live.over:
            yield live


@pytest.mark.slow
@pytest.mark.parametrize(("game", "players", "samples"), [("stop", 3, 4000), ("giardino_fiorito", 2, 1000)])
def test_sampled_values_are_the_exact_ones_within_their_errors(game, players, samples):
    """`solved` is a best response to itself, so both kinds of value assume the same later play."""
    solved = agents.load("solved", game, players)
    truth = exact.exploit(solved)
    grader = search.Grader(solved, solved.spec, exact=False, samples=samples)
    z_scores = []
    for live in decisions(solved.spec, 16):
        view = live.view(live.turn)
        values = truth.action_values(view)
        for estimate in search.estimate(view, solved, samples), grader.of_table(live):
            best = estimate.best_action
            assert [error is None for error in estimate.errors] == [value is None for value in values]
            assert estimate.action_values[best] == pytest.approx(values[best], abs=0.03)
            z_scores += [
                (estimate.regret(action) - (values[best] - values[action])) / max(error, 1e-7)
                for action, error in enumerate(estimate.errors)
                if error is not None and action != best
            ]
    assert np.abs(z_scores).max() < 4
    assert np.std(z_scores) > 0.5


def test_values_depend_on_the_seed_and_not_on_the_threads_the_batch_or_the_compiled_policy():
    class InPython(agents.Agent):
        def probabilities(self, observations, masks):
            return agents.load("expert", "stop", 10).probabilities(observations, masks)

    alone = search.estimate(TEN, samples=2048, threads=1)
    grader = search.Grader("expert", Spec.of("stop", 10), threads=2)
    assert grader.of_views([TEN | {"held": [5, 3]}, TEN])[1] == alone
    assert search.estimate(TEN, InPython(), samples=2048) == alone
    assert search.estimate(TEN, samples=2048, seed=1) != alone


def test_the_grader_is_exact_at_a_small_table():
    live = LiveTable(Spec.of("stop", 2)).reset(0)
    estimate = search.Grader("expert", live.spec).of_table(live)
    values = exact.exploit("expert", live.spec).action_values(live.view(live.turn))
    assert estimate == search.Estimate(values, [0, 0], exact=True)


def test_a_network_can_be_the_opponent():
    estimate = search.estimate(TEN, "pretrained", samples=4000)
    assert estimate.action_values == pytest.approx(search.estimate(TEN, samples=4000).action_values, abs=0.03)


class Broken(agents.Agent):
    def probabilities(self, observations, masks):
        return np.full(masks.shape, np.nan)


@pytest.mark.parametrize(
    ("view", "options", "message"),
    [
        (
            TEN | {"turn": 4, "held": [4], "calls": [*TEN["calls"][:4], *[None] * 6]},
            {},
            "seat 5 is not to move",
        ),
        (TEN, {"samples": 0}, "samples: must be a whole number"),
        (TEN, {"threads": 0}, "threads: must be a whole number"),
        (TEN, {"against": "threshold"}, "keeps one member for a whole game"),
        (TEN, {"against": "search"}, "searches from a view"),
        (TEN, {"against": Broken()}, "Broken gave probabilities that are negative, not finite"),
        (
            {"game": "manaccia", "seat": 0, "stacks": [9, 9], "pile": 1, "count": 1, "glimpses": [1]},
            {},
            "by turns",
        ),
    ],
)
def test_what_has_no_values_is_refused_by_its_cause(view, options, message):
    with pytest.raises(envs.InputError, match=message):
        search.estimate(view, **options)


@pytest.mark.slow
def test_the_search_gains_most_of_what_the_exact_best_response_does():
    review = arena.review(search.Search("casual", samples=2048), "casual", game="stop", players=3, games=400)
    assert review.exact
    assert review.win_rate - 1 / 3 > 0.9 * (review.best_win_rate - 1 / 3)


def test_the_hidden_cards_change_no_move_of_the_search():
    """The two games differ in the cards of the seats that have not moved."""

    def first_call(deck):
        env = envs.gym_env("stop", 5, opponents=search.Search(samples=256), seat=1)
        env.reset(seed=0, options={"dealer": 4, "deck": deck})
        return env.unwrapped._live.view(1)["calls"][0]

    cards = "2D", "4D", "5D", "7D"
    before_low_cards = [first_call([card, "1C", "1S", "1B"]) for card in cards]
    assert before_low_cards == [first_call([card, "9C", "9S", "9B"]) for card in cards]
    assert set(before_low_cards) == {"keep", "swap"}


def test_the_search_answers_a_view_by_name_and_survives_a_pickle():
    agent = pickle.loads(pickle.dumps(agents.load("search", "stop", 10)))
    assert agent.move(TEN)["move"] == "swap"
    assert agent.move(TEN | {"held": [1, 2]})["move"] == "keep"


@pytest.mark.slow
def test_exploit_shows_each_candidate_and_measures_the_search_by_its_advantages():
    table = "--game", "stop", "--players", 10, "--rule", "lives=1"
    result = trevite("exploit", "casual", *table, "--games", 150, "--threads", 2, "--json").json
    low, high = result["ci95"]
    assert {"search", "expert-v0", "pretrained-v1"} <= result["candidates"].keys()
    assert result["candidate_intervals"].keys() == result["candidates"].keys()
    assert (result["exact"], result["reply"], result["games"]) == (False, "search", 150)
    assert 0.1 < low < high < low + 0.02


@pytest.fixture(scope="module")
def doubles():
    with registry_restored():
        hidden_hands.register()
        yield hidden_hands.DoublesHighCards()


def test_an_outside_game_with_private_cards_has_them_weighed_by_the_play(doubles):
    view = {"game": "doubles", "seat": 7, "dealer": 9, "lives": [2] * 10, "card": "9C"}
    view["calls"] = ["stand", "double", *["stand"] * 4, "double", None, None, None]
    guesses = envs.Batch.from_views([view], 300, against=doubles)
    assert {guesses.view(table, 7)["card"] for table in range(300)} == {"9C"}  # no observation has its suit
    ranks = guesses._core.records["card"][:, :10] // 4
    assert ((ranks[:, :7] >= 8) == [call == "double" for call in view["calls"][:7]]).all()
    assert len(np.unique(ranks[:, 8])) == 10
    with pytest.raises(envs.InputError, match="no list of moves was found"):
        search.estimate(view | {"calls": [None, *view["calls"][1:]]}, doubles, samples=16)


@pytest.mark.slow
@pytest.mark.usefixtures("doubles")
@pytest.mark.parametrize("steps", [5, 13], ids=["rolled in begin", "rolled in the step that shuffles"])
def test_hidden_dice_are_rolled_again_and_weighed_by_the_play(steps):
    """Five of eight seats have called, and they double just when their die shows its highest face."""
    against = hidden_hands.DoublesHighDice()
    live = LiveTable(Spec.of("doubles", 8, {"lives": hidden_hands.WITH_DICE})).reset(0)
    dice = live.records["die"][0, :8]
    for _ in range(steps):
        live.actions[0] = dice[live.turn] == 2
        live.step()
    view = live.view(live.turn)
    played = PlayedGame(before_the_deal(live.spec, 0, 0), np.array(live.history), np.array([steps]))
    chains = Positions.of_games(live.spec, [played], 0)[np.zeros(300, int)].afresh(np.arange(300)).chains()
    from_the_true_deal = as_tables(live.spec, chains.draw(memoryless_policy(against, live.spec), 1)[:, 0])
    from_the_view = envs.Batch.from_views([view], 300, against=against)._core.records

    faces = {"double": [2], "stand": [0, 1], None: [0, 1, 2]}
    for tables in from_the_true_deal, from_the_view:
        for seat, call in enumerate(view["calls"]):
            rolled, counts = np.unique(tables["die"][:, seat], return_counts=True)
            assert rolled.tolist() == ([view["die"]] if seat == live.turn else faces[call])
            assert len(counts) == 1 or stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.usefixtures("doubles")
def test_a_weighed_environment_and_its_replay_have_the_weighed_dice(tmp_path):
    view = {"game": "doubles", "rules": {"lives": hidden_hands.WITH_DICE}, "seat": 6, "dealer": 7}
    view |= {"lives": [4] * 8, "card": "9C", "die": 1, "calls": [*["double"] * 6, None, None]}
    envs.from_view(view, 0, against=hidden_hands.DoublesHighDice()).save_replay(tmp_path / "game.json")
    assert read_replay(tmp_path / "game.json").last_table().records["die"][0, :7].tolist() == [2] * 6 + [1]


@pytest.mark.slow
def test_a_die_that_stays_hidden_through_a_shuffle_is_refused_and_not_given_away(doubles):
    live = LiveTable(Spec.of("doubles", 4, {"lives": hidden_hands.WITH_SECRETS})).reset(0)
    for _ in range(4):
        live.step()
    with pytest.raises(envs.InputError, match=r"`table\.die` is hidden and outlasts a shuffle"):
        search.Grader(doubles, live.spec, exact=False).of_table(live)


@pytest.mark.slow
@pytest.mark.usefixtures("doubles")
def test_a_chain_whose_round_was_not_found_tries_another_deal(monkeypatch):
    view = {"game": "doubles", "seat": 1, "dealer": 2, "lives": [3] * 3, "card": "9C"}
    position = read_view(view | {"calls": ["stand", None, None]})

    def prepare_and_lose_half(spec, records, sweeps, made_up):
        prepare_chains(spec, records, sweeps, made_up)
        records["round"]["moves"] *= records["card"][:, 0] % 2

    monkeypatch.setattr("trevite.envs.chance.sampler.prepare_chains", prepare_and_lose_half)
    positions = Positions.of_views(position.spec, [position] * 20, 0).afresh(np.arange(20))
    assert not positions.chains(must_weigh=False).records["round"]["moves"].all()
    assert positions.chains().records["round"]["moves"].all()


@pytest.mark.slow
def test_under_a_rule_that_reads_suits_a_move_is_valued_by_the_suit_that_its_seat_saw():
    def coins_are_safe(table, seat):
        return 0 if suit(table.card[seat]) == 0 else 1

    def cups_stop_unseen(table, seat):
        neighbour = table.after[seat]
        if table.players == 6 and suit(table.card[neighbour]) == 1:
            stop.record_call(table, neighbour, STOPPED)
            return neighbour
        return stop.swap_with_neighbour(table, seat)

    with registry_restored():
        envs.variant("stop", "stop_coins", penalty=coins_are_safe, swap_with_neighbour=cups_stop_unseen)
        spec = Spec.of("stop_coins", 5, {"lives": 1})
        grader = search.Grader("expert", spec)
        tables = [LiveTable(spec).reset(0, {"dealer": 4, "deck": [card]}) for card in ("2D", "2C")]
        assert [grader.of_table(live).best_action for live in tables] == [0, 1]

        # A stop tells of the suit alone. Had the stopper an Asso, keeping a 2 would be sure to survive.
        spec = Spec.of("stop_coins", 6, {"lives": 1})
        grader = search.Grader("expert", spec)
        values = []
        for stopper in "1C", "7C":
            live = LiveTable(spec).reset(0, {"dealer": 5, "deck": ["3S", stopper, "2S"]})
            live.actions[0] = 1
            live.step()
            values.append(grader.of_table(live).action_values[0])
        assert values[0] == pytest.approx(values[1], abs=0.04)
