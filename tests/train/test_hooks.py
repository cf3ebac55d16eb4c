import pytest
import torch
from own_networks import Noisy
from training import tiny

from trevite import envs
from trevite.train import train
from trevite.train.learner import Learner

HOOKS = {
    "forward": lambda policy, hook: policy.mlp_extractor.policy_net[0].register_forward_hook(hook),
    "before": lambda policy, hook: policy.features_extractor.register_forward_pre_hook(hook),
    "backward": lambda policy, hook: policy.value_net.register_full_backward_hook(hook),
    "gradient": lambda policy, hook: policy.action_net.weight.register_hook(hook),
    "accumulated": lambda policy, hook: policy.action_net.bias.register_post_accumulate_grad_hook(hook),
    "optimiser": lambda policy, hook: policy.optimizer.register_step_post_hook(hook),
    "global": lambda _, hook: torch.nn.modules.module.register_module_forward_hook(hook),
}


@pytest.mark.slow
@pytest.mark.parametrize("memory", [0, 4])
@pytest.mark.parametrize("kind", HOOKS)
def test_a_hook_on_the_built_in_network_fires_in_every_minibatch_and_changes_nothing(kind, memory):
    plain, hooked = (Learner(tiny(network__memory=memory)) for _ in range(2))
    calls = []
    with HOOKS[kind](hooked.algorithm.policy, lambda *_: calls.append(1)):
        hooked.learn(1000)
    assert len(calls) >= 3
    assert hooked.algorithm.frozen_agent().layers[0][0] == pytest.approx(
        plain.learn(1000).algorithm.frozen_agent().layers[0][0], abs=1e-4
    )


def test_a_hook_stays_out_of_the_copies_that_play_and_are_stored():
    learner, calls = Learner(tiny(), policy_kwargs={"features_extractor_class": Noisy}), []
    learner.algorithm.policy.action_net.register_forward_hook(lambda *_: calls.append(1))
    learner.collector.seat(learner.algorithm.frozen_agent())
    learner.collector.play(100)
    assert not calls
    learner.learn(1000)
    assert calls


@pytest.mark.parametrize(
    ("name", "hook", "why"),
    [
        ("", lambda *_: None, "policy would never fire"),
        ("mlp_extractor", lambda *_: None, "policy.mlp_extractor would never fire"),
        ("action_net", lambda _, __, logits: logits + 1, "policy.action_net changes the policy's output"),
    ],
)
def test_a_hook_that_cannot_work_is_refused_by_name(name, hook, why):
    learner = Learner(tiny())
    learner.algorithm.policy.get_submodule(name).register_forward_hook(hook)
    with pytest.raises(envs.InputError, match=why):
        learner.learn(1000)


def test_a_hook_leaves_the_fused_backend_aloud_and_the_run_records_it(tmp_path, capsys):
    def add_hook(names, _):
        if names["iteration"] == 2:
            HOOKS["forward"](names["self"].policy, lambda *_: None)

    train(tiny(steps=3000, evaluation__against=[]), tmp_path, progress=False, callback=add_hook)
    assert capsys.readouterr().err.count("now use the autograd backend") == 1
    assert '"backend": "autograd"' in (tmp_path / "run.json").read_text()
    with pytest.raises(envs.InputError, match=r"ppo\.backend: cannot be fused, since a torch hook"):
        Learner(tiny(ppo__backend="fused"), callbacks=add_hook).learn()
