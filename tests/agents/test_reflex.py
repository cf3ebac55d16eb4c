import numpy as np
import pytest

from trevite import agents, envs
from trevite.envs.manaccia.observation import EVIDENCE, PILE, STACK


class SlapsPast(agents.Agent):
    def __init__(self, bar):
        self.bar, self.shown = bar, []

    def probabilities(self, observations, masks):
        self.shown.append(observations[0])
        return np.eye(masks.shape[1])[(observations[:, EVIDENCE] > self.bar).astype(int)]


@pytest.mark.parametrize(("bar", "delay"), [(0.5, 300), (2.5, 420), (5.5, 600), (6.5, None)])
def test_a_slap_on_step_t_comes_after_300_plus_60_t_milliseconds(bar, delay):
    assert SlapsPast(bar).react("3B", 3, rules={"noise": 0}) == delay


def test_with_perfect_sight_the_expert_slaps_every_match_at_once_and_nothing_else():
    expert = agents.load("expert", game="manaccia", rules={"noise": 0})
    for rank in range(1, 11):
        delays = [expert.react(f"{rank}c", count) for count in range(1, 11)]
        assert delays == [300 if count == rank else None for count in range(1, 11)]


def test_delays_are_spread_as_the_engine_spreads_first_slaps():
    agent, trials = SlapsPast(1.4), 600
    reacted = np.array([agent.react(7, 7, seed=seed) or 660 for seed in range(trials)])
    played, env = [], envs.parallel_env("manaccia", players=3)
    for seed in range(trials):
        seen, _ = env.reset(seed=seed, options={"dealer": 2, "deck": ["1B"]})
        step = 0
        while step < 6 and not agent.act(seen["player_0"]):
            seen, step = env.step(dict.fromkeys(env.agents, 0))[0], step + 1
        played.append(300 + 60 * step)
    error = np.sqrt((reacted.var() + np.var(played)) / trials)
    assert abs(reacted.mean() - np.mean(played)) < 4 * error
    assert reacted.std() == pytest.approx(np.std(played), rel=0.2)


def test_a_seed_repeats_a_reaction_and_a_rank_does_for_a_card():
    expert = agents.load("expert")
    delays = [expert.react("4D", 4, seed=seed) for seed in range(20)]
    assert delays == [expert.react(4, 4, seed=seed) for seed in range(20)]
    assert len(set(delays)) > 1


def test_the_table_that_the_caller_describes_reaches_the_agent():
    agent = SlapsPast(99)
    agent.react("1B", 3, stacks=[10, 30, 20], pile=13, seat=1, rules={"ticks": 2, "spoken_count": True})
    head = envs.manaccia.GAME.layout.head_size
    assert [(row[PILE], row[head + STACK]) for row in agent.shown] == [(np.float32(1.3), 0.75)] * 2


def test_each_seat_reacts_with_its_own_noise():
    agent, rules = SlapsPast(0.5), {"noise": [0, 5]}
    sharp, dim = (
        {agent.react(2, 9, seed=s, players=2, seat=seat, rules=rules) for s in range(20)} for seat in (0, 1)
    )
    assert sharp == {None}
    assert 300 in dim


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"card": "11D"}, "card"),
        ({"card": "3X"}, "card"),
        ({"card": True}, "card"),
        ({"count": 0}, "count"),
        ({"game": "stop"}, "game"),
        ({"seat": 4}, "seat"),
        ({"pile": 4}, "count"),
        ({"pile": 83}, "pile"),
        ({"players": 3, "stacks": [5, 5]}, "stacks"),
        ({"playing": [False, True, True]}, "playing"),
        ({"playing": [False, False]}, "playing"),
        ({"stack": [5, 5]}, "stack"),
    ],
)
def test_an_impossible_reaction_names_its_field(change, field):
    with pytest.raises(envs.InputError, match=rf"^{field}\b"):
        agents.load("expert").react(**{"card": "3B", "count": 3} | change)
