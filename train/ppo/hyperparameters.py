"""The settings of one update, from the config's schedules and from what callbacks have assigned."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from trevite.train.config.settings import Config

#: A value, or a function of the share of the run that remains, as in Stable-Baselines3.
Setting = float | Callable[[float], float] | None


@dataclasses.dataclass(frozen=True)
class Hyperparameters:
    """The settings of one update. Each has the meaning of the config's key of that name."""

    learning_rate: float
    batch_size: int
    n_epochs: int
    unroll: int
    max_grad_norm: float
    target_kl: float | None

    gamma: float
    gae_lambda: float
    shaping: float
    normalize_advantage: bool

    clip_range: float
    clip_range_vf: float | None
    ent_coef: float
    barrier_coef: float
    vf_coef: float
    predict_coef: float
    proximal_coef: float
    magnet_coef: float
    magnet_rate: float


NAMES = tuple(field.name for field in dataclasses.fields(Hyperparameters))
WHOLE_NUMBERS = ("batch_size", "n_epochs", "unroll")
OPTIONAL = ("target_kl", "clip_range_vf")


def configured(config: Config) -> dict[str, Setting]:
    """The config's value or schedule for each of the `NAMES`."""
    keys = dict(config.ppo) | dict(config.mmd) | {"shaping": config.shaping}
    return {name: keys[name] for name in NAMES}


def hyperparameters_at(settings: Mapping[str, Setting], remaining: float) -> Hyperparameters:
    """The `settings` with the share `remaining` of the run still to go."""
    values: dict[str, Any] = {
        name: float(setting(remaining)) if callable(setting) else setting
        for name, setting in settings.items()
    }
    for name in WHOLE_NUMBERS:
        values[name] = max(1, round(values[name]))
    return Hyperparameters(**values)
