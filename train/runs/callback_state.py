"""What a run's callbacks have changed and counted, as JSON for its checkpoints."""

import collections
import functools
import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3.common import callbacks as sb3

from trevite.common.types import Json
from trevite.train.sb3.callbacks import within
from trevite.train.sb3.model import CallbackModel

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
SCHEDULE_POINTS = np.arange(1, 1025) / 1024  # shares of the run still to go


def callback_state(model: CallbackModel, callbacks: list[sb3.BaseCallback]) -> Json:
    # A function cannot be stored, so its values are, with the one that the next update takes.
    remaining = 1 - model.num_timesteps / model._total_timesteps
    points = np.union1d(SCHEDULE_POINTS, remaining if remaining > 0 else 1)
    optimizer = model.policy.optimizer
    state = {
        "assigned": {
            name: {"xp": points, "fp": [float(value(at)) for at in points.tolist()]}
            if callable(value)
            else value
            for name, value in model.assigned.items()
        },
        "frozen": [name for name, each in model.policy.named_parameters() if not each.requires_grad],
        "optimizer": {
            key: value
            for key, usual in optimizer.defaults.items()
            if key != "lr" and (value := optimizer.param_groups[0].get(key, usual)) != usual
        },
        "episodes": list(model.ep_info_buffer or ()),
        "names": _names(callbacks),
        "counters": {
            key: {
                name: getattr(each, name)
                for kind in COUNTERS
                if isinstance(each, kind)
                for name in COUNTERS[kind]
            }
            for key, each in _keyed(callbacks)
        },
    }
    return dict(json.loads(json.dumps(state, default=lambda numbers: numbers.tolist())))


def restore_callbacks(model: CallbackModel, callbacks: list[sb3.BaseCallback], saved: Json) -> None:
    for name in sorted(saved["assigned"]):  # which puts lr_schedule after learning_rate
        value = saved["assigned"][name]
        setattr(model, name, functools.partial(np.interp, **value) if isinstance(value, dict) else value)
    for name, parameter in model.policy.named_parameters():
        parameter.requires_grad_(name not in saved["frozen"])
    model.policy.optimizer.param_groups[0].update(saved["optimizer"])
    assert model.ep_info_buffer is not None
    model.ep_info_buffer.extend(saved["episodes"])
    for key, each in _keyed(callbacks):
        vars(each).update(saved["counters"].get(key, {}))
    if gone := [name for name in saved["names"] if name not in _names(callbacks)]:
        print(
            f"warning: the run goes on without its callbacks {', '.join(gone)}: only Python can pass them",
            file=sys.stderr,
        )


def _names(callbacks: list[sb3.BaseCallback]) -> list[str]:
    return list(dict.fromkeys(_name(each) for _, each in _keyed(callbacks)))


def _name(callback: Any) -> str:
    own = callback.callback if type(callback) is sb3.ConvertCallback else callback
    return str(getattr(own, "__name__", type(own).__name__))


def _keyed(callbacks: list[sb3.BaseCallback]) -> Iterator[tuple[str, sb3.BaseCallback]]:
    """Each callback with a key that the same one has in the next process."""
    seen: collections.Counter[str] = collections.Counter()
    for each in within(sb3.CallbackList(callbacks)):
        if type(each) is not sb3.CallbackList:
            key = " ".join([_name(each), *(str(getattr(each, name, "")) for name in SAME_EVALUATION)]).strip()
            seen[key] += 1
            yield f"{key} {seen[key]}", each
