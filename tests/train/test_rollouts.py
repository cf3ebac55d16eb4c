import tracemalloc

import numpy as np
import pytest
from training import tiny, weights_hash

from trevite import envs
from trevite.agents import Agent, Mixture, Player
from trevite.agents.play.compiled import DecisionRows
from trevite.agents.play.loop import Step
from trevite.envs.engine.layout import FAIR_SHARE, STANDING, players_in
from trevite.train import Collector
from trevite.train.learner import Learner
from trevite.train.rollout.buffer import PENDING, TERMINAL, RowSizes, SeatBuffer
from trevite.train.rollout.storage import add_decisions, add_outcomes


class Uniform(Agent):
    def __init__(self):
        self.rows = 0

    def probabilities(self, observations, masks):
        self.rows += len(masks)
        return (masks / masks.sum(axis=1, keepdims=True)).astype(np.float32)


def writer_of(buffer):
    return buffer.writer(slice(0, 1), np.zeros(1, [("rng", np.uint64)]), np.zeros(0, np.int64))


def add_decision(buffer, seat, standing=1.0):
    observations = np.zeros((1, 3), np.float32)
    observations[0, FAIR_SHARE] = 0.5
    observations[0, STANDING] = standing
    decisions = DecisionRows(
        step_number=buffer.size,
        rows=np.array([seat]),
        observations=observations,
        masks=np.ones((1, 2), np.int8),
        probabilities=np.full((1, 2), 0.5, np.float32),
        actions=np.zeros((1, 1), np.int64),
        game_indices=np.zeros(1, np.int64),
    )
    add_decisions(writer_of(buffer), decisions, observations)


def add_step(buffer, rewards=(0, 0), control_variates=(0.0, 0.0)):
    """A seat that is paid is terminated."""
    step = Step(
        number=0,
        chosen=np.array([True]),
        actions=np.zeros((1, 1), np.int64),
        control_variates=np.array([control_variates]),
        rewards=np.float32([rewards]),
        terminated=np.array([rewards]) != 0,
        done=np.array([False]),
        truncated=np.array([False]),
    )
    add_outcomes(writer_of(buffer), step)


def duel():
    """Seats 0, 1, 0, 1 decide. Seat 0 then wins, and seat 1's last decision is pending."""
    buffer = SeatBuffer(8, np.array([2]), RowSizes(observation=3, actions=2), last_wins=True)
    for seat, standing in (0, 1.0), (1, 1.0), (0, 1.5), (1, 0.5):
        add_decision(buffer, seat, standing)
    add_step(buffer, rewards=(1, 0))
    return buffer


def test_a_decision_is_followed_by_the_same_seats_next():
    buffer = duel()
    assert buffer.next_index.tolist() == [2, 3, TERMINAL, PENDING]
    assert buffer.complete_rows().tolist() == [0, 1, 2]
    assert buffer.terminal_rows().tolist() == [2]


def test_a_pending_decision_is_linked_to_the_seats_next_in_the_next_rollout():
    buffer = duel()
    buffer.keep_pending()
    assert buffer.observations[:, STANDING].tolist() == [0.5]
    add_decision(buffer, 1)
    assert buffer.next_index.tolist() == [1, PENDING]
    assert buffer.decision_counts.tolist() == [2, 3]


def test_after_clearing_a_seat_begins_a_new_trajectory():
    buffer = duel()
    buffer.clear()
    add_decision(buffer, 1)
    assert buffer.decision_counts.tolist() == [1]


def test_advantages_follow_the_seat_and_bootstrap_from_its_pending_decision():
    critic = np.array([0.8, 1.2, 1.0, 0.6], np.float32)  # values of 0.4, 0.6, 0.5 and 0.3
    advantages = duel().gae(critic, shaping=0, gamma=1.0, gae_lambda=0.5).advantages
    assert advantages[:3] / 2 == pytest.approx([0.1 + 0.5 * 0.5, -0.3, 0.5])


def test_shaping_changes_a_whole_return_only_by_the_first_potential():
    plain, shaped = (duel().gae(np.zeros(4, np.float32), weight, 1.0, 1.0).advantages for weight in (0, 1))
    assert (plain - shaped)[[0, 2]] == pytest.approx([1.0, 1.5])


def test_a_control_variate_is_taken_from_the_decision_that_is_pending():
    buffer = duel()
    plain = buffer.gae(np.zeros(4, np.float32), 0, 1.0, 0.0).advantages
    add_step(buffer, control_variates=(0.25, 0.125))  # seat 0 is out by now
    add_decision(buffer, 1)
    controlled = buffer.gae(np.zeros(5, np.float32), 0, 1.0, 0.0).advantages
    assert (controlled[:4] - plain).tolist() == [0, 0, 0, -0.25]


def test_the_control_variate_leaves_the_mean_advantage_and_little_of_its_spread():
    def advantages(less_luck):
        collector = Collector(
            tiny(game="giardino_fiorito", ppo__rollout=20_000, ppo__less_luck=less_luck), "casual"
        )
        collector.play(20_000)
        buffer = collector.buffer
        return buffer.gae(np.zeros(buffer.size, np.float32), 1.0, 1.0, 0.0).advantages[buffer.complete_rows()]

    plain, calm = advantages(False), advantages(True)
    assert calm.std() < plain.std() / 4
    assert abs(calm.mean() - plain.mean()) < 3 * plain.std() / len(plain) ** 0.5


def test_chunks_cover_each_complete_decision_once_along_its_own_trajectory():
    collector = Collector(tiny(game="giardino_fiorito", tables=4), Uniform())
    collector.play(1000)
    buffer = collector.buffer
    chunks = buffer.chunks(5)
    assert sorted(chunks[chunks >= 0]) == buffer.complete_rows().tolist()
    linked = chunks[:, 1:] >= 0
    assert (buffer.next_index[chunks[:, :-1][linked]] == chunks[:, 1:][linked]).all()
    assert linked.all(axis=1).mean() > 0.1


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_only_real_and_legal_decisions_are_collected(game):
    decisions = Collector(tiny(game=game, players=[2, 5]), Uniform()).collect(5000)
    assert 4800 < len(decisions.actions) < 5500
    assert decisions.masks.sum(axis=1).min() >= 2
    assert decisions.masks[np.arange(len(decisions.actions)), decisions.actions].all()
    assert {2, 5} <= set(players_in(decisions.observations)) <= {2, 3, 4, 5}


@pytest.mark.parametrize(
    ("game", "payoffs"), [("stop", {1, -0.5}), ("giardino_fiorito", {1, -0.5}), ("manaccia", {-1, 0.5})]
)
def test_decisions_link_up_into_trajectories_that_end_in_a_payoff(game, payoffs):
    collector = Collector(tiny(game=game, tables=2), Uniform())
    parts = [collector.collect(count) for count in (3, 9000, 700)]
    decisions = type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
    assert set(decisions.rewards[decisions.dones].round(5)) == payoffs
    assert not decisions.rewards[~decisions.dones].any()
    assert not decisions.next_masks[decisions.dones].any()
    for game_and_seat in set(zip(decisions.games, decisions.seats, strict=True)):
        rows = np.flatnonzero((decisions.games == game_and_seat[0]) & (decisions.seats == game_and_seat[1]))
        assert np.array_equal(decisions.next_observations[rows[:-1]], decisions.observations[rows[1:]])
        assert not decisions.dones[rows[:-1]].any()


def test_a_long_unroll_takes_no_more_memory_than_the_trajectories():
    learner = Learner(tiny(network__memory=4, ppo__unroll=4096)).learn(1000)
    tracemalloc.start()
    learner.learn(2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000  # 4,096 rows for each trajectory would be 17 MB


def test_next_masks_are_those_of_the_seats_next_decision():
    played = Collector(tiny(game="giardino_fiorito"), Uniform()).collect_games(20)
    continued = np.flatnonzero(~played.dones)
    assert np.array_equal(played.next_masks[continued], played.masks[continued + 1])
    assert not np.array_equal(played.next_masks[continued], played.masks[continued])


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_whole_games_give_each_row_its_seats_payoff_and_sum_to_zero(game):
    played = Collector(tiny(game=game, tables=4), "casual").collect_games(10)
    ends = np.flatnonzero(played.dones)
    assert list(zip(played.games[ends], played.seats[ends], strict=True)) == list(np.ndindex(10, 3))
    payoffs = played.rewards[ends].reshape(10, 3)
    assert payoffs.sum(axis=1) == pytest.approx(0, abs=1e-6)
    assert payoffs.all()
    assert np.array_equal(played.returns, payoffs[played.games, played.seats])


def test_whole_games_depend_on_neither_the_tables_nor_the_calls():
    collector = Collector(tiny(tables=7), "casual")
    first, _, second = collector.collect_games(1), collector.collect(50), collector.collect_games(29)
    at_once = Collector(tiny(tables=64), "casual").collect_games(30)
    for whole, *parts in zip(at_once, first, second, strict=True):
        assert np.array_equal(whole, np.concatenate(parts))


def test_a_few_whole_games_meet_the_opponents_by_their_shares():
    played = Collector(tiny(tables=1024, opponents=["self", "casual"]), "expert").collect_games(40)
    assert np.bincount(np.bincount(played.games[played.dones])).tolist() == [0, 20, 0, 20]


class Swaps(Player):
    def choose(self, view, events):
        return 1


def test_a_player_cannot_take_over_games_whose_events_were_not_kept():
    collector = Collector(tiny(), "expert")
    collector.collect(100)
    with pytest.raises(envs.InputError, match=r"Swaps follows the events.*new Collector"):
        collector.seat(Swaps)
    assert len(collector.collect(100).actions)


def test_a_player_can_make_a_dataset():
    decisions = Collector(tiny(observation="raw", opponents="expert"), Swaps).collect(100)
    assert decisions.actions.all()
    assert (
        decisions.observations.shape[1]
        == envs.gym_env("stop", 3, observation="raw").observation_space.shape[0]
    )


def test_a_truncated_game_ends_each_trajectory_with_its_shared_payoff():
    decisions = Collector(tiny(rules={"max_steps": 2}), Uniform()).collect(640)
    assert decisions.dones.all()
    assert decisions.rewards == pytest.approx(0, abs=1e-6)


def test_an_opponents_moves_are_no_training_data():
    learner, opponent = Uniform(), Uniform()
    collector = Collector(tiny(opponents={"other": 1}), learner, {"other": opponent})
    assert collector.play(1000) == learner.rows
    assert 1.5 < opponent.rows / learner.rows < 2.5


def test_tables_are_shared_out_by_weight_at_each_size():
    collector = Collector(tiny(players=[2, 3], tables=84, opponents={"self": 3, "casual": 1}), "random")
    for size in (2, 3):
        occupied = collector.opponents.are_at(np.flatnonzero(collector.tables.players == size))
        assert np.bincount(occupied).tolist() == [31, 11]


def test_variants_share_out_the_tables():
    collector = Collector(tiny(variants=[{"lives": 1}, {"lives": 7}, {}], tables=30), "random")
    assert collector.tables.records["lives"][:, 0].tolist() == [1, 7, 3] * 10


def test_a_line_up_sits_in_playing_order_after_the_learner():
    collector = Collector(tiny(opponents="casual,expert"), Uniform())
    collector.play(200)
    names = np.array([agent.name for agent in collector.seating.agents])[collector.seating.seated].tolist()
    order = ["Uniform", "casual-v0", "expert-v0"]
    assert {tuple(row) for row in names} == {tuple(np.roll(order, shift)) for shift in range(3)}


def test_a_past_self_is_unchanged_by_further_training():
    learner = Learner(tiny(opponents=["self", "pool"], pool__every=1000, pool__size=4)).learn(2000)
    past = learner.collector.opponents.pool[-1]
    before = weights_hash(past)
    learner.learn(4000)
    assert past in learner.collector.opponents.pool
    assert len(learner.collector.opponents.pool) == 4
    assert weights_hash(past) == before != weights_hash(learner.algorithm.frozen_agent())


class Always(Agent):
    def __init__(self, action):
        self.action = action

    def probabilities(self, observations, masks):
        return np.eye(2)[[self.action] * len(masks)]


def keep_or_swap():
    """A member's position is the action that it plays, plus 1."""
    return Mixture({"expert": 0, Always(0): 1, Always(1): 3})


@pytest.mark.parametrize("opponents", ["self", "threshold"])
def test_the_collector_says_which_member_of_a_mixture_acted(opponents):
    collector = Collector(tiny(opponents=opponents), keep_or_swap())
    for decisions in collector.collect(3000), collector.collect_games(100):
        assert np.array_equal(decisions.members, decisions.actions + 1)
        assert 0.6 < decisions.actions.mean() < 0.85
    collector.seat("expert")
    collector.collect(3000)  # which has the mixture's pending decisions
    assert not collector.collect(100).members.any()


def test_seating_a_new_mixture_and_resuming_keep_each_seats_member():
    config = tiny(opponents=["self", "threshold"])
    alone = Collector(config, keep_or_swap())
    reseated = Collector(config, keep_or_swap())
    for _ in range(3):
        alone.collect(300)
        reseated.seat(keep_or_swap())
        reseated.collect(300)
    alone.collect_games(2)
    reseated.collect_games(2)
    assert reseated.state().keys() == alone.state().keys()

    resumed = Collector(config, keep_or_swap())
    resumed.restore(reseated.state())
    assert resumed.steps == alone.steps > 900
    assert all(map(np.array_equal, resumed.collect(500), alone.collect(500)))
    assert all(map(np.array_equal, resumed.collect_games(2), alone.collect_games(2)))


def test_a_past_self_that_joins_the_pool_is_seated_by_the_next_collection():
    collector = Collector(tiny(opponents="pool"), Uniform())
    with pytest.raises(envs.InputError, match="pool"):
        collector.collect(10)
    past_selves = [Uniform(), Uniform(), Uniform()]
    for past_self, collect in zip(
        past_selves, [collector.collect, collector.collect, collector.collect_games], strict=True
    ):
        collector.opponents.remember(past_self)
        collect(200)
        assert past_self.rows
