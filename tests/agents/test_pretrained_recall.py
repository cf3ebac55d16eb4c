"""Manaccia's `pretrained` recalls the cards where it is told of them, and is its old self elsewhere."""

import numpy as np
import pytest
from bots import MANACCIA, decisions

from trevite import agents, arena, envs
from trevite.arena.charts import chart_text
from trevite.envs.spec import Spec


def both(players, rules=None):
    return (agents.load(name, "manaccia", players, rules) for name in ("pretrained", "pretrained-v1"))


@pytest.mark.parametrize("told", [{}, {"events": [{"type": "turn", "seat": 0, "count": 3}]}, {"level": 3}])
@pytest.mark.parametrize("players", [2, 7])
def test_a_view_alone_gets_the_answer_of_the_version_before(players, told):
    new, old = both(players)
    for glimpse in 0.9, 1.2, 1.9:
        view = MANACCIA | {"stacks": [9] * players, "glimpses": [0.4, glimpse]}
        assert new.move(view, seed=0, **told) == old.move(view, seed=0, **told)
    assert [new.react(3, 3, seed=seed) for seed in range(5)] == [
        old.react(3, 3, seed=seed) for seed in range(5)
    ]


def test_a_summary_gets_the_answer_of_the_version_before_and_so_does_the_chart():
    new, old = both(3)
    seen = envs.from_view(MANACCIA | {"stacks": [9] * 3}).observe("player_0")
    rows = seen["observation"][None], seen["action_mask"][None]
    assert np.array_equal(new.probabilities(*rows), old.probabilities(*rows))
    assert new.act(seen) in (0, 1)
    assert chart_text(new, new.spec).split("\n")[1:] == chart_text(old, old.spec).split("\n")[1:]


def test_with_its_events_a_bot_plays_as_in_a_batch_and_a_saved_one_too(tmp_path):
    agents.load("pretrained", "manaccia", 3).save(tmp_path / "agent.safetensors")
    agent, memory, sure = agents.load(tmp_path / "agent.safetensors"), None, 0
    for view, events, wanted in decisions(Spec.of("manaccia", 3), "pretrained", seats=[0], most_steps=800):
        answer = agent.move(view, events=events, memory=memory)
        assert answer["probabilities"] == pytest.approx(wanted, abs=1e-3)
        memory = answer["memory"]
        sure += wanted[1] - agent.move(view)["probabilities"][1] > 0.9
    assert sure


@pytest.mark.slow
def test_it_beats_the_version_before():
    result = arena.evaluate("pretrained", "pretrained-v1", game="manaccia", players=2, games=100)
    assert result.ci95[0] > 0.8
