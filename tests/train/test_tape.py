import numpy as np
import pytest
import torch
from own_networks import Noisy
from training import tiny

from trevite import arena, envs
from trevite.train.config import load_config
from trevite.train.learner import Learner
from trevite.train.networks.tape import BLOCK, MIN_KEPT, Tape, write_and_read
from trevite.train.ppo.prediction import prediction_targets


@pytest.mark.parametrize("focus", [0.2, 50])
def test_a_block_of_steps_at_once_is_the_recurrence(focus):
    """With a sharp focus, every step writes over the same cell in full, and nothing of its start is kept."""
    generator = torch.Generator().manual_seed(0)
    addresses = torch.randint(-20, 20, (2, BLOCK, 3, 2), generator=generator) * (0.37 if focus < 1 else 5.0)
    gates = (
        torch.rand(2, BLOCK, 3, 2, generator=generator)
        if focus < 1
        else torch.full((2, BLOCK, 3, 2), 1 - MIN_KEPT)
    )
    items = torch.randn(BLOCK, 3, 4, generator=generator)
    cells = torch.randn(3, 2, 4, 5, generator=generator)
    leaves = addresses.requires_grad_(), gates.requires_grad_()
    at_once, last_cells = write_and_read(addresses, gates, torch.tensor([focus, focus]), items, cells)

    distances = (torch.arange(5) - addresses[..., None] + 2.5) % 5 - 2.5
    bumps = (1 + (focus * distances) ** 2) ** -2
    writes, reads = (gates[..., None] * bumps / bumps.sum(-1, keepdim=True))[..., None, :]
    outputs = []
    for write, read, item in zip(writes, reads, items[:, :, None, :, None], strict=True):
        cells = (1 - write) * cells + write * item
        outputs.append((read * cells).sum((1, 3)))
    stepwise = torch.stack(outputs)

    close = {"atol": 3e-3, "rtol": 3e-3}
    torch.testing.assert_close((at_once, last_cells), (stepwise, cells), **close)
    gradients = (torch.autograd.grad(result.square().sum(), leaves) for result in (at_once, stepwise))
    torch.testing.assert_close(*gradients, atol=0.03, rtol=3e-3)


def test_a_long_chunk_gives_what_its_steps_give_one_at_a_time():
    tape = Tape(4, stores=[1, 2], cells=6).eval()
    generator = torch.Generator().manual_seed(0)
    inputs = torch.rand(150, 3, 4, generator=generator)
    inputs[..., 1:3] *= torch.rand(150, 3, 1, generator=generator) < torch.tensor([[0.9], [0.0], [0.3]])
    state = zeros = torch.zeros(3, tape.state_size)
    whole, last_state = tape(inputs, zeros)
    for step, expected in zip(inputs.split(1), whole.split(1), strict=True):
        outputs, state = tape(step, state)
        torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(state, last_state, atol=1e-3, rtol=0)


def test_the_tape_steps_once_for_an_item_and_holds_its_output_between():
    tape, inputs = Tape(4, stores=[1, 2], cells=6).eval(), torch.rand(6, 3, 4)
    spaced = torch.rand(12, 3, 4) * torch.tensor([1, 0, 0, 1])
    spaced[::2] = inputs
    (dense, end), (sparse, same_end) = (
        tape(each, torch.zeros(3, tape.state_size)) for each in (inputs, spaced)
    )
    assert dense.diff(dim=0).ne(0).all()
    torch.testing.assert_close(sparse[..., :2], dense[..., :2].repeat_interleave(2, dim=0))
    torch.testing.assert_close(same_end, end)


def test_the_targets_are_the_next_card_that_the_same_seat_is_shown():
    config = tiny(game="manaccia", observation="raw", tables=3)
    collector = Learner(config).collector
    collector.play(600)
    buffer, columns = collector.buffer, config.columns(["last_card"])
    targets = prediction_targets(buffer, columns)
    trajectories = 100 * buffer.games + buffer.seats
    for rows in trajectories == np.unique(trajectories)[:, None]:
        cards = buffer.observations[rows][:, columns]
        later = [[card for card in cards[place + 1 :] if card.any()] for place in range(len(cards))]
        assert np.array_equal(targets[rows], [each[0] if each else np.zeros(10) for each in later])
    assert 0.5 < targets.any(axis=1).mean() < 1


@pytest.mark.slow
def test_the_tape_learns_to_win_by_remembering_the_cards():
    """With no memory, the best win rate here is about 0.54."""
    changes = {"steps": 400_000, "ppo.rollout": 8192, "ppo.batch_size": 512, "ppo.predict_after": 0}
    learner = Learner(load_config("manaccia_memory_easy", changes)).learn()
    assert arena.evaluate(learner.evaluated_agent(), "expert", games=1000).ci95[0] > 0.58


def test_the_prediction_loss_begins_after_its_share_of_the_run():
    learner = Learner(
        tiny(
            game="manaccia", observation="raw", steps=4000, ppo__predict=["last_card"], ppo__predict_after=0.5
        )
    )
    assert "train/prediction_loss" not in learner.learn(1000).logger.name_to_value
    assert learner.learn(3000).logger.name_to_value["train/prediction_loss"] > 0


@pytest.mark.parametrize(
    ("changes", "options", "named"),
    [
        ({"network.tape": "last_cards"}, {}, "network.tape: .* did you mean 'last_card'"),
        ({"observation": "summary"}, {}, "ppo.predict: the summary observation has no feature"),
        ({}, {"features_extractor_class": Noisy}, "network.tape: .* takes no extractor"),
    ],
)
def test_a_tape_or_a_prediction_without_its_feature_is_refused(changes, options, named):
    with pytest.raises(envs.InputError, match=named):
        Learner(load_config("manaccia_memory_easy", changes), policy_kwargs=options)
