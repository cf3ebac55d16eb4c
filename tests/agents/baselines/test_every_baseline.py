import hashlib

import numpy as np
import pytest
from tables import every_game, short_games

from trevite import agents, envs
from trevite.envs.spec import Spec

NAMES = ["random", "casual", "expert"]


def positions(game, players, rules, steps=60):
    """Observations and masks of those who have to move, in random play."""
    batch, rng = envs.Batch(game, 64, players, **rules), np.random.default_rng(0)
    batch.reset()
    for _ in range(steps):
        moving = batch.seats >= 0
        yield batch.observations[moving], batch.masks[moving]
        scores = rng.random(batch.masks.shape)
        scores[..., 0] += 0.8 * (batch.masks.shape[1] > 1)  # so that some windows of Manaccia stay open
        batch.step((scores * batch.masks).argmax(axis=2))


@pytest.mark.slow
@short_games
def test_baselines_give_legal_distributions_from_the_slots_that_they_declare(game, players, rules):
    observations, masks = map(np.concatenate, zip(*positions(game, players, rules, 30), strict=True))
    for name in NAMES:
        agent = agents.load(name, game, players, rules)
        chances = agent.probabilities(observations, masks)
        assert chances.min() >= 0
        np.testing.assert_allclose((chances * masks).sum(axis=1), 1, rtol=1e-6)
        assert not chances[masks == 0].any()
        short = observations[:, : Spec.of(game, players, rules).with_slots(agent.slots_read).size]
        np.testing.assert_array_equal(agent.probabilities(short, masks), chances)


@every_game
def test_baselines_answer_an_empty_batch(game):
    spec = Spec.of(game)
    observations, masks = np.zeros((0, spec.size), np.float32), np.zeros((0, len(spec.moves)), np.int8)
    for name in NAMES:
        assert agents.load(name, game).probabilities(observations, masks).shape == masks.shape


# Published results are measured against these. A different rule needs a new version, not a new digest.
PINNED = {
    ("stop", "casual-v0"): "fc66abe30efb",
    ("stop", "expert-v0"): "d9479c0269e1",
    ("giardino_fiorito", "casual-v0"): "0c39dedcc739",
    ("giardino_fiorito", "expert-v0"): "0bde04b632a1",
    ("manaccia", "casual-v0"): "0699ccfb8737",
    ("manaccia", "expert-v0"): "75f3ce79fb6f",
}
VARIANTS = {
    "stop": {"ranks": 13, "ties": "first_loses"},
    "giardino_fiorito": {"lives": 9},
    "manaccia": {"noise": 0.5, "spoken_count": True},
}


def digest(game, name):
    moves = hashlib.sha256()
    for players, rules in [*((size, {}) for size in (2, 3, 4, 7, 12, 20, 30)), (5, VARIANTS[game])]:
        agent = agents.load(name, game, players, rules)
        for observations, masks in positions(game, players, rules):
            moves.update(np.rint(100 * agent.probabilities(observations, masks)).astype(np.uint8).tobytes())
    return moves.hexdigest()[:12]


@pytest.mark.parametrize(("game", "name"), PINNED)
def test_a_versioned_baseline_never_changes_its_play(game, name):
    assert digest(game, name) == PINNED[game, name]


@every_game
@pytest.mark.parametrize("name", ["casual", "expert"])
def test_a_whole_batch_with_its_axis_of_movers_is_refused_by_shape(game, name):
    batch = envs.Batch(game, 5)
    batch.reset()
    with pytest.raises(envs.InputError, match=r"no observations of shape \(5, \d+, \d+\)"):
        agents.load(name, game).probabilities(batch.observations, batch.masks)
