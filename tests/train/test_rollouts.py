import numpy as np
import pytest
from training import tiny, weights_hash

from trevite.agents import Agent
from trevite.envs.engine.layout import FAIR_SHARE, STANDING, players_in
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.buffer import LAST, OPEN, SeatBuffer
from trevite.train.ppo.collector import Collector


class Uniform(Agent):
    def __init__(self):
        self.rows = 0

    def probabilities(self, observations, masks):
        self.rows += len(masks)
        return (masks / masks.sum(axis=1, keepdims=True)).astype(np.float32)


def add(buffer, seat, standing=1.0):
    observations = np.zeros((1, 3), np.float32)
    observations[0, FAIR_SHARE], observations[0, STANDING] = 0.5, standing
    one = np.array([0])
    buffer.add(one, one + seat, observations, np.ones((1, 2), np.int8), np.full((1, 2), 0.5), one)


def duel():
    """Seats 0, 1, 0, 1 decide. Seat 0 then wins, and seat 1's last decision stays open."""
    buffer = SeatBuffer(8, 1, 2, 3, 2, sign=1.0)
    for seat, standing in (0, 1.0), (1, 1.0), (0, 1.5), (1, 0.5):
        add(buffer, seat, standing)
    buffer.close(np.array([0]), np.array([0]), np.array([1.0]))
    return buffer


def test_a_decision_is_followed_by_the_same_seats_next():
    buffer = duel()
    assert buffer.following[:4].tolist() == [2, 3, LAST, OPEN]
    assert buffer.complete().tolist() == [0, 1, 2]
    buffer.keep_open()
    assert (buffer.size, buffer.latest.tolist(), buffer.observations[0, STANDING]) == (1, [[-1, 0]], 0.5)


def test_advantages_follow_the_seat_and_bootstrap_from_its_open_decision():
    critic = np.array([0.8, 1.2, 1.0, 0.6], np.float32)  # values of 0.4, 0.6, 0.5 and 0.3
    advantages, _ = duel().targets(critic, shaping=0, gamma=1.0, gae_lambda=0.5)
    assert advantages[:3] / 2 == pytest.approx([0.1 + 0.5 * 0.5, -0.3, 0.5])


def test_shaping_changes_a_whole_return_only_by_the_first_potential():
    plain, shaped = (duel().targets(np.zeros(4, np.float32), weight, 1.0, 1.0)[0] for weight in (0, 1))
    assert (plain - shaped)[[0, 2]] == pytest.approx([1.0, 1.5])


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_the_buffer_holds_only_real_and_legal_decisions(game):
    collector = Collector(tiny(game=game, players=[2, 5], ppo__rollout=5000))
    made = collector.collect(Uniform(), 5000)
    buffer = collector.buffer
    assert made == buffer.size >= 5000
    assert buffer.masks[:made].sum(axis=1).min() >= 2
    assert buffer.masks[np.arange(made), buffer.actions[:made]].all()
    assert {2, 5} <= set(players_in(buffer.observations[:made])) <= {2, 3, 4, 5}


@pytest.mark.parametrize(("game", "sign"), [("stop", 1), ("giardino_fiorito", 1), ("manaccia", -1)])
def test_a_trajectory_ends_in_a_whole_win_or_loss(game, sign):
    collector = Collector(tiny(game=game, tables=2, ppo__rollout=20_000))
    collector.collect(Uniform(), 20_000)
    buffer = collector.buffer
    outcomes = buffer.outcomes[: buffer.size][buffer.following[: buffer.size] == LAST]
    assert set(np.round(outcomes, 5)) == {0, sign}
    assert round(sign * outcomes.sum()) <= (collector.hall.game_index % (1 << 48) // 2).sum()


def test_a_truncated_game_ends_each_trajectory_with_its_settlement():
    collector = Collector(tiny(rules={"max_steps": 2}))
    collector.collect(Uniform(), 640)
    buffer = collector.buffer
    assert (buffer.following[: buffer.size] == LAST).mean() > 0.9
    assert buffer.outcomes[: buffer.size][buffer.following[: buffer.size] == LAST] == pytest.approx(1 / 3)


def test_an_opponents_moves_are_no_training_data():
    learner, opponent = Uniform(), Uniform()
    collector = Collector(tiny(opponents={"other": 1}), {"other": opponent})
    assert collector.collect(learner, 1000) == learner.rows
    assert 1.5 < opponent.rows / learner.rows < 2.5


def test_tables_are_shared_out_by_weight_at_each_size():
    collector = Collector(tiny(players=[2, 3], tables=84, opponents={"self": 3, "casual": 1}))
    for size in (2, 3):
        kinds = collector.opponents.at_table[collector.hall.players == size]
        assert ((kinds < 0).sum(), (kinds >= 0).sum()) == (31, 11)


def test_a_past_self_is_unchanged_by_further_training():
    model = SelfPlayPPO(tiny(opponents=["self", "pool"], pool__every=1000, pool__size=4)).learn(2000)
    past = model.collector.opponents.pool[-1]
    before = weights_hash(past)
    model.learn(4000)
    assert past in model.collector.opponents.pool
    assert len(model.collector.opponents.pool) == 4
    assert weights_hash(past) == before != weights_hash(model.snapshot())
