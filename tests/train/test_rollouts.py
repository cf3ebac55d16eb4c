import tracemalloc

import numpy as np
import pytest
from training import tiny, weights_hash

from trevite import envs
from trevite.agents import Agent, Player
from trevite.envs.engine.layout import FAIR_SHARE, STANDING, players_in
from trevite.train import Collector
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.rollout.buffer import LAST, OPEN, SeatBuffer, add_rows


class Uniform(Agent):
    def __init__(self):
        self.rows = 0

    def probabilities(self, observations, masks):
        self.rows += len(masks)
        return (masks / masks.sum(axis=1, keepdims=True)).astype(np.float32)


def add(buffer, seat, standing=1.0):
    observations = np.zeros((1, 3), np.float32)
    observations[0, FAIR_SHARE], observations[0, STANDING] = 0.5, standing
    masks, played, zero = np.ones((1, 2), np.int8), np.full((1, 2), 0.5, np.float32), np.zeros(1, np.int64)
    asked = observations, masks, played, zero, np.array([seat])
    add_rows(buffer.arrays, buffer.latest, buffer.size, 0, zero, asked, observations, zero[:0])


def duel():
    """Seats 0, 1, 0, 1 decide. Seat 0 then wins, and seat 1's last decision stays open."""
    buffer = SeatBuffer(8, 1, 2, {"observations": 3, "masks": 2}, sign=1.0)
    for seat, standing in (0, 1.0), (1, 1.0), (0, 1.5), (1, 0.5):
        add(buffer, seat, standing)
    buffer.close(
        slice(1), (np.array([[True, False]]), np.array([False])), np.float32([[1, 0]]), np.array([2])
    )
    return buffer


def test_a_decision_is_followed_by_the_same_seats_next():
    buffer = duel()
    assert buffer.following[:4].tolist() == [2, 3, LAST, OPEN]
    assert buffer.complete().tolist() == [0, 1, 2]
    buffer.keep_open()
    assert (buffer.size, buffer.latest.tolist(), buffer["observations"][0, STANDING]) == (1, [[-1, 0]], 0.5)


def test_advantages_follow_the_seat_and_bootstrap_from_its_open_decision():
    critic = np.array([0.8, 1.2, 1.0, 0.6], np.float32)  # values of 0.4, 0.6, 0.5 and 0.3
    advantages, _ = duel().targets(critic, shaping=0, gamma=1.0, gae_lambda=0.5)
    assert advantages[:3] / 2 == pytest.approx([0.1 + 0.5 * 0.5, -0.3, 0.5])


def test_shaping_changes_a_whole_return_only_by_the_first_potential():
    plain, shaped = (duel().targets(np.zeros(4, np.float32), weight, 1.0, 1.0)[0] for weight in (0, 1))
    assert (plain - shaped)[[0, 2]] == pytest.approx([1.0, 1.5])


def test_luck_is_taken_from_the_decision_that_waited_for_it():
    buffer, critic = duel(), np.zeros(4, np.float32)
    plain = buffer.targets(critic, 0, 1.0, 0.0)[0]
    buffer.add_luck(slice(1), np.array([[0.25, 0.125]]))  # seat 0 is out by now
    add(buffer, 1)
    assert (buffer.targets(np.zeros(5, np.float32), 0, 1.0, 0.0)[0][:4] - plain).tolist() == [0, 0, 0, -0.25]


def test_taking_out_luck_leaves_the_mean_advantage_and_little_of_its_spread():
    def advantages(less_luck):
        collector = Collector(
            tiny(game="giardino_fiorito", ppo__rollout=20_000, ppo__less_luck=less_luck), "casual"
        )
        collector.play(20_000)
        buffer = collector.buffer
        return buffer.targets(np.zeros(buffer.size, np.float32), 1.0, 1.0, 0.0)[0][buffer.complete()]

    plain, calm = advantages(False), advantages(True)
    assert calm.std() < plain.std() / 4
    assert abs(calm.mean() - plain.mean()) < 3 * plain.std() / len(plain) ** 0.5


def test_stretches_cover_each_complete_decision_once_along_its_own_trajectory():
    collector = Collector(tiny(game="giardino_fiorito", tables=4), Uniform())
    collector.play(1000)
    buffer = collector.buffer
    stretches = buffer.stretches(5)
    assert sorted(stretches[stretches >= 0]) == buffer.complete().tolist()
    linked = stretches[:, 1:] >= 0
    assert (buffer.following[stretches[:, :-1][linked]] == stretches[:, 1:][linked]).all()
    assert linked.all(axis=1).mean() > 0.1


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_only_real_and_legal_decisions_are_collected(game):
    found = Collector(tiny(game=game, players=[2, 5]), Uniform()).collect(5000)
    assert 4800 < len(found.actions) < 5500
    assert found.masks.sum(axis=1).min() >= 2
    assert found.masks[np.arange(len(found.actions)), found.actions].all()
    assert {2, 5} <= set(players_in(found.observations)) <= {2, 3, 4, 5}


@pytest.mark.parametrize(
    ("game", "payoffs"), [("stop", {1, -0.5}), ("giardino_fiorito", {1, -0.5}), ("manaccia", {-1, 0.5})]
)
def test_decisions_link_up_into_trajectories_that_end_in_a_payoff(game, payoffs):
    collector = Collector(tiny(game=game, tables=2), Uniform())
    parts = [collector.collect(count) for count in (3, 9000, 700)]
    found = type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
    assert set(found.rewards[found.dones].round(5)) == payoffs
    assert not found.rewards[~found.dones].any()
    assert not found.next_masks[found.dones].any()
    for game_and_seat in set(zip(found.games, found.seats, strict=True)):
        rows = np.flatnonzero((found.games == game_and_seat[0]) & (found.seats == game_and_seat[1]))
        assert np.array_equal(found.next_observations[rows[:-1]], found.observations[rows[1:]])
        assert not found.dones[rows[:-1]].any()


def test_a_long_unroll_takes_no_more_room_than_the_trajectories():
    model = SelfPlayPPO(tiny(network__memory=4, ppo__unroll=4096)).learn(1000)
    tracemalloc.start()
    model.learn(2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000  # 4,096 rows for each trajectory would be 17 MB


def test_next_masks_are_those_of_the_seats_next_decision():
    played = Collector(tiny(game="giardino_fiorito"), Uniform()).collect_games(20)
    onward = np.flatnonzero(~played.dones)
    assert np.array_equal(played.next_masks[onward], played.masks[onward + 1])
    assert not np.array_equal(played.next_masks[onward], played.masks[onward])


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


def test_a_player_can_make_a_dataset():
    class Swaps(Player):
        def choose(self, view, events):
            return 1

    found = Collector(tiny(observation="raw", opponents="expert"), Swaps).collect(100)
    assert found.actions.all()
    assert (
        found.observations.shape[1] == envs.gym_env("stop", 3, observation="raw").observation_space.shape[0]
    )


def test_a_truncated_game_ends_each_trajectory_with_its_settlement():
    found = Collector(tiny(rules={"max_steps": 2}), Uniform()).collect(640)
    assert found.dones.all()
    assert found.rewards == pytest.approx(0, abs=1e-6)


def test_an_opponents_moves_are_no_training_data():
    learner, opponent = Uniform(), Uniform()
    collector = Collector(tiny(opponents={"other": 1}), learner, {"other": opponent})
    assert collector.play(1000) == learner.rows
    assert 1.5 < opponent.rows / learner.rows < 2.5


def test_tables_are_shared_out_by_weight_at_each_size():
    collector = Collector(tiny(players=[2, 3], tables=84, opponents={"self": 3, "casual": 1}), "random")
    for size in (2, 3):
        kinds = collector.opponents.at_table[collector.tables.players == size]
        assert ((kinds == 0).sum(), (kinds > 0).sum()) == (31, 11)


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
    model = SelfPlayPPO(tiny(opponents=["self", "pool"], pool__every=1000, pool__size=4)).learn(2000)
    past = model.collector.opponents.pool[-1]
    before = weights_hash(past)
    model.learn(4000)
    assert past in model.collector.opponents.pool
    assert len(model.collector.opponents.pool) == 4
    assert weights_hash(past) == before != weights_hash(model.snapshot())
