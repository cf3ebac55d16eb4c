import numpy as np
import pytest
import torch
from own_networks import Noisy
from training import tiny

from trevite import envs
from trevite.train.config import load_config
from trevite.train.networks.rings import plain_scan, scan
from trevite.train.networks.tape import Tape
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.prediction import upcoming


@pytest.mark.parametrize("count", [5, 40])
def test_the_compiled_scan_and_its_gradients_are_those_of_the_formula(count):
    luck = {"generator": torch.Generator().manual_seed(count)}
    centres, gates = torch.rand(2, 9, 4, 2, 3, **luck)
    items = torch.randn(9, 4, 6, **luck) * (torch.rand(9, 4, 1, **luck) < 0.6)
    cells, at_cells = torch.randn(2, 4, 3, 6, count, **luck)
    leaves = [
        each.clone().requires_grad_()
        for each in (150 * centres - 50, gates, torch.tensor([0.1, 1, 3]), cells)
    ]
    at_results = torch.randn(9, 4, 6, **luck), at_cells
    fast, plain = (
        [*results, *torch.autograd.grad(results, leaves, at_results)]
        for results in (each(*leaves[:3], items, leaves[3]) for each in (scan, plain_scan))
    )
    for found, expected in zip(fast, plain, strict=True):
        assert expected.abs().max() > 0.1
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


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
    collector = SelfPlayPPO(config).collector
    collector.play(600)
    buffer, columns = collector.buffer, config.columns(["last_card"])
    targets = upcoming(buffer, columns)
    for rows in buffer["rows"] == np.unique(buffer["rows"])[:, None]:
        cards = buffer["observations"][rows][:, columns]
        later = [[card for card in cards[place + 1 :] if card.any()] for place in range(len(cards))]
        assert len(set(buffer["games"][rows])) == 1
        assert np.array_equal(targets[rows], [each[0] if each else np.zeros(10) for each in later])
    assert 0.5 < targets.any(axis=1).mean() < 1


def test_the_tape_learns_from_play_which_card_comes_next():
    """The network alone, which has the glimpses and the count, stays far behind."""
    changes = {"tables": 128, "ppo.rollout": 8192, "ppo.batch_size": 512, "ppo.learning_rate": 0.008}
    changes["ppo.predict_after"] = 0

    def error(cells):
        model = SelfPlayPPO(load_config("manaccia_memory_easy", changes | {"network.memory": cells}))
        return model.learn(200_000).logger.name_to_value["train/prediction_loss"]

    assert error(12) < 0.85 * error(0)


def test_the_prediction_loss_begins_after_its_share_of_the_run():
    model = SelfPlayPPO(
        tiny(
            game="manaccia", observation="raw", steps=4000, ppo__predict=["last_card"], ppo__predict_after=0.5
        )
    )
    assert "train/prediction_loss" not in model.learn(1000).logger.name_to_value
    assert model.learn(3000).logger.name_to_value["train/prediction_loss"] > 0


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
        SelfPlayPPO(load_config("manaccia_memory_easy", changes), policy_kwargs=options)
