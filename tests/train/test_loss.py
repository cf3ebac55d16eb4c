"""The torch loss drives training, and the fused backend follows its gradient."""

import importlib.util
import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from training import tiny, weights_hash

from trevite import envs
from trevite.train import SelfPlayPPO, train
from trevite.train.learner import Learner
from trevite.train.networks.policy import PolicyOutputs, SeatPolicy
from trevite.train.ppo import algorithm, loss
from trevite.train.ppo.batches import Minibatch
from trevite.train.ppo.fused import check
from trevite.train.ppo.fused.adam import FlatAdam
from trevite.train.ppo.hyperparameters import configured, hyperparameters_at
from trevite.train.ppo.loss import kl_divergence, ppo_loss


def small_case(magnet=None, **assigned):
    """Two decisions with a ratio of 0.5 / 0.25 = 2, and advantages of 1 and -1."""
    logits = torch.zeros(2, 2, requires_grad=True)
    values = torch.ones(2, requires_grad=True)
    batch = Minibatch(
        observations=torch.zeros(2, 1),
        masks=torch.ones(2, 2, dtype=torch.bool),
        actions=torch.zeros(2, dtype=torch.int64),
        old_log_probs=torch.tensor([[0.25, 0.75]] * 2).log(),
        advantages=torch.tensor([1.0, -1.0]),
        old_values=torch.zeros(2),
        returns=torch.full((2,), 3.0),
        magnet_log_probs=torch.tensor([magnet] * 2).log() if magnet else None,
        prediction_targets=None,
    )
    outputs = PolicyOutputs(logits, logits.log_softmax(1), values, None)
    settings = hyperparameters_at(configured(tiny()) | {"ent_coef": 0.1} | assigned, remaining=1)
    terms = {}
    ppo_loss(batch, outputs, settings, lambda name, value: terms.update({name: value.item()})).backward()
    return terms, logits.grad.tolist(), values.grad.tolist()


def test_a_gain_is_clipped_and_has_no_gradient_while_a_loss_counts_in_full():
    terms, at_logits, at_values = small_case(barrier_coef=0.01)
    assert terms == pytest.approx(
        {
            "policy_loss": (-1.2 + 2) / 2,
            "value_loss": 4,
            "entropy": math.log(2),
            "barrier": math.log(2),
            "approx_kl": 1 - math.log(2),
            "clip_fraction": 1,
            "ppo_loss": 0.4 + 0.5 * 4 + (0.01 - 0.1) * math.log(2),
        }
    )
    assert np.allclose(at_logits, [[0, 0], [0.5, -0.5]], atol=1e-6)
    assert at_values == [-1, -1]


def test_mirror_descent_does_not_clip_and_pays_for_both_divergences():
    terms, _, at_values = small_case(
        [0.1, 0.9], proximal_coef=2, magnet_coef=3, ent_coef=0, clip_range_vf=0.5
    )
    to_old = 0.5 * math.log(0.25 / (0.25 * 0.75))
    to_magnet = 0.5 * math.log(0.25 / (0.1 * 0.9))
    assert terms["ppo_loss"] == pytest.approx(2 * to_old + 3 * to_magnet + 0.5 * 2.5**2)
    assert at_values == [0, 0]


NETWORKS = [
    {},
    {"activation": "tanh", "hidden": [32, 8]},
    {"hidden": []},
    {"critic": "state"},
    {"memory": 5},
    {"memory": 32, "critic": "state", "hidden": []},
]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", "mmd"])
@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_both_backends_give_the_same_figures_and_the_same_clipped_gradient(name, network, monkeypatch):
    """The gradient is that of the last of four minibatches, by when the policy has moved."""
    monkeypatch.setattr(check, "CHECKSUMS", check.source_checksums(SelfPlayPPO.loss))
    ppo = {"rollout": 3000, "batch_size": 1500, "n_epochs": 2, "learning_rate": 0.01, "max_grad_norm": 0.01}
    ppo |= {"barrier_coef": 0.1, "ent_coef": 0.3, "vf_coef": 0.7, "clip_range_vf": 0.05}
    ppo |= {"clip_range": 0.01} if name == "ppo" else {}
    changes = {f"network__{key}": value for key, value in network.items()}
    fused, autograd = (
        Learner(
            tiny(game="giardino_fiorito", algorithm=name, ppo=ppo | {"backend": backend}, **changes)
        ).learn(1)
        for backend in ("fused", "autograd")
    )
    assert (fused.algorithm.backend.name, autograd.algorithm.backend.name) == ("fused", "autograd")
    gradients = [[tensor.grad for tensor in learner.algorithm.parameters()] for learner in (fused, autograd)]
    for gradient, expected in zip(*gradients, strict=True):
        assert gradient.numpy() == pytest.approx(expected.numpy(), abs=2e-3 * expected.abs().max().item())
    assert torch.cat([gradient.ravel() for gradient in gradients[0]]).norm() == pytest.approx(0.01, rel=1e-3)
    figures = [
        {key: value for key, value in learner.logger.name_to_value.items() if key.startswith("train/")}
        for learner in (fused, autograd)
    ]
    assert figures[0] == pytest.approx(figures[1], abs=1e-3)
    assert figures[0]["train/clip_fraction" if name == "ppo" else "train/magnet_kl"] > 0


def test_the_magnet_moves_towards_the_policy_at_its_rate():
    learner = Learner(tiny(algorithm="mmd", mmd__magnet_rate=0.25))
    before = learner.algorithm.frozen_agent().layers[0][0]
    after = learner.learn(1000).algorithm.frozen_agent().layers[0][0]
    assert learner.algorithm.magnet.layers[0][0] == pytest.approx(0.75 * before + 0.25 * after, abs=1e-7)
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("options", [{"betas": (0.8, 0.9), "eps": 1e-3}, {"weight_decay": 1.0}], ids=str)
def test_the_steps_are_those_of_torchs_adam(options, monkeypatch):
    def trained():
        learner = Learner(tiny(network__memory=3), policy_kwargs={"optimizer_kwargs": options}).learn(2000)
        parameters = list(learner.algorithm.policy.parameters())
        state = learner.algorithm.policy.optimizer.state
        kept = (state[tensor][key] for tensor in parameters for key in ("step", "exp_avg", "exp_avg_sq"))
        return [tensor.detach().numpy() for tensor in (*parameters, *kept)]

    fused = trained()
    monkeypatch.setattr(FlatAdam, "stands_for_optimizer", lambda _: False)
    for array, expected in zip(fused, trained(), strict=True):
        assert array == pytest.approx(expected, abs=1e-4 * np.abs(expected).max().item())


def test_the_checksums_are_those_of_the_source():
    """If this alone fails, the backends still agree: copy the new checksum to train/ppo/fused/check.py."""
    assert check.source_checksums(SelfPlayPPO.loss) == check.CHECKSUMS


def with_loss_file_edited(old, new, folder, monkeypatch):
    source = Path(loss.__file__).read_text()
    assert old in source
    (folder / "loss.py").write_text(source.replace(old, new))
    found_as = importlib.util.spec_from_file_location("edited_loss", folder / "loss.py")
    edited = importlib.util.module_from_spec(found_as)
    found_as.loader.exec_module(edited)
    monkeypatch.setattr(check, "loss", edited)
    monkeypatch.setattr(algorithm, "ppo_loss", edited.ppo_loss)


def learned(**changes):
    return weights_hash(Learner(tiny(steps=2000, **changes)).learn().evaluated_agent())


def kl_term(batch, outputs):
    return kl_divergence(outputs.log_probs, batch.old_log_probs)


@pytest.mark.parametrize("how", ["in the file", "a function replaced", "the method replaced"])
def test_an_edit_of_the_built_in_loss_acts_under_default_settings(how, tmp_path, monkeypatch, capsys):
    plain = learned(ppo__backend="autograd")
    if how == "in the file":  # a term that acts only where a feature is exactly 1
        term = "(batch.observations[:, 35] == 1) * outputs.logits[:, 0]"
        with_loss_file_edited(
            "    return loss\n", f"    return loss + ({term}).mean()\n", tmp_path, monkeypatch
        )
    elif how == "a function replaced":
        monkeypatch.setattr(algorithm, "ppo_loss", lambda *given: ppo_loss(*given) + kl_term(*given[:2]))
    else:
        built_in = SelfPlayPPO.loss
        monkeypatch.setattr(SelfPlayPPO, "loss", lambda *given: built_in(*given) + kl_term(*given[1:]))
    assert learned() == learned(ppo__backend="autograd") != plain
    assert ("loss.py has been changed" in capsys.readouterr().err) == (how != "the method replaced")
    with pytest.raises(envs.InputError, match="cannot be fused"):
        learned(ppo__backend="fused")


def test_a_comment_or_a_docstring_is_no_edit(tmp_path, monkeypatch):
    with_loss_file_edited('"""KL(policy', '# A note.\n    """The KL(policy', tmp_path, monkeypatch)
    assert Learner(tiny()).algorithm.backend.name == "fused"


@pytest.mark.parametrize(
    ("changes", "backend"),
    [({}, "fused"), ({"ppo__backend": "autograd"}, "autograd"), ({"ppo__predict": ["card"]}, "autograd")],
)
def test_a_run_records_its_backend(changes, backend, tmp_path, capsys):
    train(tiny(steps=1000, evaluation__against=[], **changes), tmp_path, progress=False)
    assert json.loads((tmp_path / "run.json").read_text())["backend"] == backend
    assert "backend" not in capsys.readouterr().err


OWN_LOSS = """
import torch
from trevite.train import SelfPlayPPO

class MyLoss(SelfPlayPPO):
    def __init__(self, spec, weight):
        super().__init__(spec)
        self.weight, self.calls = weight, 0
        self.target = torch.nn.Parameter(torch.ones(()))

    def loss(self, batch, outputs):
        self.calls += 1
        penalty = (outputs.logits - self.target).square().mean() * (1 + 1 / self.calls)
        self.log("penalty", penalty)
        return super().loss(batch, outputs) + self.weight * penalty
"""


def test_an_own_loss_acts_logs_its_terms_and_resumes_with_its_own_state(tmp_path):
    (tmp_path / "own_loss_term.py").write_text(OWN_LOSS)
    config = tiny(
        algorithm=f"py:{tmp_path / 'own_loss_term.py'}:MyLoss", algorithm_kwargs={"weight": 0.5}, steps=4000
    )
    learner = Learner(config, allow_code=True).learn()
    figures = learner.logger.name_to_value
    assert figures["train/added_loss"] == pytest.approx(0.5 * figures["train/penalty"], rel=1e-4) != 0
    assert learner.algorithm.target < 1
    whole = weights_hash(learner.evaluated_agent())
    assert whole != weights_hash(Learner(tiny(steps=4000, ppo__backend="autograd")).learn().evaluated_agent())

    options = {"progress": False, "allow_code": True}
    train(config, tmp_path / "run", callback=lambda names, _: names["iteration"] < 2, **options)
    assert weights_hash(train(tmp_path / "run", resume=True, **options).agent) == whole
    assert "train/penalty" in (tmp_path / "run" / "progress.csv").read_text()


def with_own_settings(self, spec):
    SelfPlayPPO.__init__(self, spec)
    self.settings = {"weight": 1}


@pytest.mark.parametrize(
    ("methods", "named"),
    [
        ({"loss": lambda *_: 1.0}, "must return a torch tensor"),
        ({"loss": lambda *_: torch.zeros(())}, "no gradient"),
        ({"loss": lambda *given: SelfPlayPPO.loss(*given) / 0}, "diverged"),
        ({"__init__": with_own_settings}, "Mine.settings would be replaced"),
        ({"forward": lambda _, observations: observations}, "Mine.forward would not be used"),
    ],
)
def test_a_faulty_subclass_is_refused(methods, named):
    with pytest.raises(envs.InputError, match=named):
        Learner(tiny(), algorithm_class=type("Mine", (SelfPlayPPO,), methods)).learn(1000)


def test_a_forward_pass_that_the_playing_agent_does_not_share_is_refused(monkeypatch):
    built_in = SeatPolicy.outputs

    def doubled(*given):
        outputs = built_in(*given)
        return outputs._replace(logits=2 * outputs.logits)

    monkeypatch.setattr(SeatPolicy, "outputs", doubled)
    with pytest.raises(envs.InputError, match=r"give your own network as network\.extractor"):
        Learner(tiny()).learn(1)
