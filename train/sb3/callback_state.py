"""What a run's callbacks have changed and counted, as JSON for its checkpoints."""

import collections
import functools
import json
from collections.abc import Iterator

import numpy as np
from stable_baselines3.common import callbacks as sb3

from trevite.common.progress import say
from trevite.common.types import Json
from trevite.train.sb3.callbacks import with_children
from trevite.train.sb3.model import CallbackModel

#: The attributes in which SB3's own callbacks count and keep their best scores.
COUNTERS: dict[type, list[str]] = {
    sb3.BaseCallback: ["n_calls"],
    sb3.EvalCallback: [
        "best_mean_reward",
        "last_mean_reward",
        "evaluations_length",
        "evaluations_results",
        "evaluations_timesteps",
    ],
    sb3.EveryNTimesteps: ["last_time_trigger"],
    sb3.StopTrainingOnNoModelImprovement: ["last_best_mean_reward", "no_improvement_evals"],
}
SAME_EVALUATION = ("n_eval_episodes", "best_model_save_path", "log_path")  # else its scores start afresh
SCHEDULE_SAMPLES = np.arange(1, 1025) / 1024  # shares of the run still to go


def callback_state(model: CallbackModel, callbacks: list[sb3.BaseCallback]) -> Json:
    """The settings that callbacks have assigned, what they have done to the policy, and their counters."""
    optimizer = model.policy.optimizer
    group = optimizer.param_groups[0]
    state = {
        "assigned": _assigned_settings(model),
        "frozen": [
            name for name, parameter in model.policy.named_parameters() if not parameter.requires_grad
        ],
        "optimizer": {
            key: group[key]
            for key, default in optimizer.defaults.items()
            if key != "lr" and group.get(key, default) != default
        },
        "episodes": list(model.ep_info_buffer or ()),
        "names": _class_names(callbacks),
        "counters": {key: _counters(callback) for key, callback in _with_keys(callbacks)},
    }
    return dict(json.loads(json.dumps(state, default=lambda numbers: numbers.tolist())))


def restore_callback_state(model: CallbackModel, callbacks: list[sb3.BaseCallback], saved: Json) -> None:
    """Go on from a `callback_state`, and name any callback that is no longer there."""
    model.restore_assigned(
        {
            name: functools.partial(np.interp, **setting) if isinstance(setting, dict) else setting
            for name, setting in saved["assigned"].items()
        }
    )
    for name, parameter in model.policy.named_parameters():
        parameter.requires_grad_(name not in saved["frozen"])
    model.policy.optimizer.param_groups[0].update(saved["optimizer"])
    assert model.ep_info_buffer is not None
    model.ep_info_buffer.extend(saved["episodes"])
    for key, callback in _with_keys(callbacks):
        vars(callback).update(saved["counters"].get(key, {}))
    if missing := [name for name in saved["names"] if name not in _class_names(callbacks)]:
        say(f"warning: the run goes on without its callbacks {', '.join(missing)}: only Python can pass them")


def _assigned_settings(model: CallbackModel) -> Json:
    """A function cannot be stored, so its values are, among them the one that the next update takes."""
    remaining = 1 - model.num_timesteps / model._total_timesteps
    samples = np.union1d(SCHEDULE_SAMPLES, remaining if remaining > 0 else 1).tolist()
    return {
        name: {"xp": samples, "fp": [float(setting(sample)) for sample in samples]}
        if callable(setting)
        else setting
        for name, setting in model.assigned.items()
    }


def _counters(callback: sb3.BaseCallback) -> Json:
    names = [name for base, names in COUNTERS.items() if isinstance(callback, base) for name in names]
    return {name: getattr(callback, name) for name in names}


def _class_names(callbacks: list[sb3.BaseCallback]) -> list[str]:
    return list(dict.fromkeys(_name(callback) for _, callback in _with_keys(callbacks)))


def _name(callback: sb3.BaseCallback) -> str:
    """Of its class, or of the plain function that it stands for."""
    named = callback.callback if type(callback) is sb3.ConvertCallback else callback
    return str(getattr(named, "__name__", type(named).__name__))


def _with_keys(callbacks: list[sb3.BaseCallback]) -> Iterator[tuple[str, sb3.BaseCallback]]:
    """Each callback with a key that the same one has in the next process."""
    counts: collections.Counter[str] = collections.Counter()
    for callback in with_children(sb3.CallbackList(callbacks)):
        if type(callback) is not sb3.CallbackList:
            details = [str(getattr(callback, name, "")) for name in SAME_EVALUATION]
            key = " ".join([_name(callback), *details]).strip()
            counts[key] += 1
            yield f"{key} {counts[key]}", callback
