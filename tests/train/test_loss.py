"""The hand-made gradients, against the formula differentiated by torch."""

import copy
import math

import numpy as np
import pytest
import torch
from torch.distributions import Categorical, kl_divergence
from training import tiny

from trevite.train.ppo import algorithm
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.fused import by_hand
from trevite.train.ppo.loss import STATISTICS, Coefficients, Rollout, differentiate, log, loss
from trevite.train.ppo.passes import Passes

ROWS, ACTIONS = 200, 5


def policy(logits, masks):
    return Categorical(logits=torch.as_tensor(logits).double().masked_fill(torch.tensor(masks) == 0, -1e9))


def statistics_of(logits, values, rollout, weights):
    """`STATISTICS`: the loss's terms, taken apart by their weights, and then two figures of the ratio."""

    def mean(**changes):
        return loss(rollout, weights._replace(**changes), logits, values).mean().item()

    actions, plain = torch.tensor(rollout.actions), mean(ent_coef=0, vf_coef=0)
    now = policy(logits.detach(), rollout.masks)
    ratio = (now.log_prob(actions) - Categorical(torch.tensor(rollout.played)).log_prob(actions)).exp()
    rest = now.entropy(), ratio - 1 - ratio.log(), (ratio - 1).abs() > weights.clip_range
    return [plain, mean(ent_coef=0, vf_coef=1) - plain, *(part.double().mean().item() for part in rest)]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("clip_range_vf", [math.inf, 0.4])
def test_the_gradients_and_statistics_are_those_of_the_formula(mirror, clip_range_vf):
    rng = np.random.default_rng(0)
    masks, actions = (rng.random((ROWS, ACTIONS)) < 0.6).astype(np.int8), rng.integers(ACTIONS, size=ROWS)
    masks[np.arange(ROWS), actions] = 1
    logits, old, far = rng.normal(size=(3, ROWS, ACTIONS)).astype(np.float32)
    played, magnet = (policy(each, masks).probs.float().numpy() for each in (logits + 0.4 * old, far))
    advantages, before, values, returns = rng.normal(size=(4, ROWS)).astype(np.float32)
    rollout = Rollout(
        masks, actions, played, advantages, before, returns, log(magnet[: ROWS * mirror]), log(played)
    )
    weights = Coefficients(0.2, clip_range_vf, 0.3, 0.7, 0.5, 0.9, 0.1, 0.2)

    leaves = [torch.tensor(each, requires_grad=True) for each in (logits, values)]
    statistics = statistics_of(*leaves, rollout, weights)
    loss(rollout, weights, *leaves).mean().backward()
    order, sums = rng.permutation(ROWS), np.zeros(len(STATISTICS))
    own = logits[order], values[order, None]
    differentiate(rollout, weights, 1 / ROWS, sums, *own, order, np.empty(logits.size, np.float32))

    assert 0.2 < statistics[-1] < 0.8  # many ratios are clipped, and many are not
    assert sums == pytest.approx(statistics, rel=1e-4)
    for found, leaf in zip(own, leaves, strict=True):
        assert found.squeeze() == pytest.approx(leaf.grad.numpy()[order], abs=1e-7)


def test_a_small_case_worked_out_by_hand():
    """The ratio is 0.5 / 0.25 = 2. A gain is clipped at 1.2 and has no slope; a loss counts in full."""
    played = np.array([[0.25, 0.75]] * 2, np.float32)
    advantages, zeros = np.array([1, -1], np.float32), np.zeros(2, np.float32)
    masks, actions = np.ones((2, 2), np.int8), np.zeros(2, np.int64)
    rollout = Rollout(masks, actions, played, advantages, zeros, zeros + 3, played[:0], played[:0])
    logits, values, sums = (
        np.zeros((2, 2), np.float32),
        np.ones((2, 1), np.float32),
        np.zeros(len(STATISTICS)),
    )
    weights = Coefficients(0.2, math.inf, 0.0, 0.5, 0.0, 0.0)
    differentiate(rollout, weights, 0.5, sums, logits, values, np.arange(2), np.empty(4, np.float32))
    assert sums == pytest.approx([(-1.2 + 2) / 2, 4, math.log(2), 1 - math.log(2), 1])
    assert logits.tolist() == [[0, 0], [0.5, -0.5]]
    assert values.tolist() == [[-1], [-1]]


@pytest.mark.parametrize("name", ["ppo", "mmd"])
@pytest.mark.parametrize(
    "network",
    [{}, {"activation": "tanh", "hidden": [32, 8]}, {"hidden": []}, {"critic": "state"}, {"memory": 4}],
    ids=str,
)
def test_an_update_follows_the_gradient_of_the_loss_that_the_config_asks_for(name, network, monkeypatch):
    settings = {
        "learning_rate": 0.02,
        "barrier_coef": 0.1,
        "ent_coef": 0.3,
        "clip_range": 0.01,
        "vf_coef": 0.7,
        "max_grad_norm": 1e9,
        "unroll": 1,
    }
    changes = {f"ppo__{key}": value for key, value in settings.items()} | {
        f"network__{k}": v for k, v in network.items()
    }
    mmd = {"magnet_coef": 0.5, "proximal_coef": 0.9}
    model = SelfPlayPPO(
        tiny(game="giardino_fiorito", algorithm=name, mmd=mmd, ppo__batch_size=5000, **changes)
    )
    first = model.snapshot()
    model.learn(2000).collector.play(1000)  # with the weights of before the last update
    buffer, net, seen = model.collector.buffer, model.policy, []
    rows, columns = buffer.complete(), {name: buffer[name].copy() for name in buffer.columns}
    memory = [columns["memory"].copy()] if net.memory else []
    magnet = model.magnet.probabilities(columns["observations"], columns["masks"], *memory)[rows]
    monkeypatch.setattr(
        algorithm, "Rollout", lambda *given: seen.append(copy.deepcopy(given)) or Rollout(*given)
    )
    monkeypatch.setattr(net.optimizer, "step", lambda: None)
    model.train()
    found = [parameter.grad.clone() for parameter in net.parameters()]

    rollout = Rollout(*(column[rows] if len(column) else column for column in seen[0]))
    inputs = [
        torch.tensor(columns[key][rows]) if key in columns else None
        for key in ("observations", "states", "memory")
    ]
    logits, values, _ = net.outputs(*inputs, [len(rows)])
    weights = Coefficients(0.01, math.inf, 0.3, 0.7, 0.5, 0.9, 0.1)
    rollout = rollout._replace(log_magnet=log(magnet if name == "mmd" else magnet[:0]))
    total = loss(rollout, weights, logits, values[:, 0]).mean()
    assert statistics_of(logits, values[:, 0], rollout, weights)[-1] > 0
    assert (
        kl_divergence(Categorical(torch.tensor(magnet)), Categorical(torch.tensor(rollout.played))).max() > 0
    )
    assert (rollout.advantages.mean(), rollout.advantages.std()) == pytest.approx((0, 1), abs=1e-4)
    assert not np.array_equal(first.layers[-1][0], model.snapshot().layers[-1][0])
    for own, expected in zip(found, torch.autograd.grad(total, list(net.parameters())), strict=True):
        assert own.numpy() == pytest.approx(expected.numpy(), abs=2e-5)


def test_the_magnet_moves_towards_the_policy_at_its_rate():
    model = SelfPlayPPO(tiny(algorithm="mmd", mmd__magnet_rate=0.25))
    before = model.snapshot().layers[0][0]
    after = model.learn(1000).snapshot().layers[0][0]
    assert model.magnet.layers[0][0] == pytest.approx(0.75 * before + 0.25 * after, abs=1e-7)
    assert not np.array_equal(before, after)


@pytest.mark.parametrize(
    "network", [{}, {"memory": 5}, {"memory": 32, "critic": "state", "hidden": []}], ids=str
)
def test_the_passes_by_hand_and_by_torch_give_the_same_clipped_gradient(network, monkeypatch):
    changes = {f"network__{key}": value for key, value in network.items()}
    changes |= {"ppo__max_grad_norm": 0.01, "ppo__rollout": 3000, "ppo__batch_size": 1500}
    own = SelfPlayPPO(tiny(**changes)).learn(3000)
    assert type(own.passes()) is not Passes
    monkeypatch.setattr(algorithm, "goes_by_hand", lambda _: False)
    by_torch = SelfPlayPPO(tiny(**changes)).learn(3000)
    for found, expected in zip(own.policy.parameters(), by_torch.policy.parameters(), strict=True):
        assert found.grad.numpy() == pytest.approx(
            expected.grad.numpy(), abs=1e-3 * expected.grad.abs().max().item()
        )
    assert torch.cat([each.grad.ravel() for each in own.policy.parameters()]).norm() == pytest.approx(
        0.01, rel=1e-3
    )


@pytest.mark.parametrize("options", [{"betas": (0.8, 0.9), "eps": 1e-3}, {"weight_decay": 1.0}], ids=str)
def test_the_steps_are_those_of_torchs_adam(options, monkeypatch):
    def trained():
        model = SelfPlayPPO(tiny(network__memory=3), None, {"optimizer_kwargs": options}).learn(2000)
        parameters, state = list(model.policy.parameters()), model.policy.optimizer.state
        kept = (state[each][key] for each in parameters for key in ("step", "exp_avg", "exp_avg_sq"))
        return [each.detach().numpy() for each in (*parameters, *kept)]

    found = trained()
    monkeypatch.setattr(by_hand, "is_plain_adam", lambda *_: False)
    for own, expected in zip(found, trained(), strict=True):
        assert own == pytest.approx(expected, abs=1e-4 * np.abs(expected).max().item())
