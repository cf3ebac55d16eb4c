"""Where a key belongs that was written in the wrong section, or under its name in SB3 and RL Zoo."""

from collections.abc import Mapping

from pydantic import BaseModel

from trevite.common.errors import FieldError, KeyPath

OTHER_NAMES = {
    "n_steps": "ppo.rollout",
    "n_envs": "tables",
    "n_timesteps": "steps",
    "total_timesteps": "steps",
    "env": "game",
    "env_id": "game",
    "env_kwargs": "rules",
    "algo": "algorithm",
    "lr": "ppo.learning_rate",
    "policy": "network",
    "policy_kwargs": "network",
    "net_arch": "network.hidden",
    "activation_fn": "network.activation",
    "save_freq": "checkpoint_every",
    "eval_freq": "evaluation.points",
    "n_eval_episodes": "evaluation.games",
}
NO_COUNTERPART = {
    *("normalize", "frame_stack", "env_wrapper", "vec_env_wrapper", "callback", "monitor_kwargs"),
    *("use_sde", "sde_sample_freq", "tensorboard_log", "verbose"),
}


def refuse_misplaced(data: Mapping[str, object], model: type[BaseModel]) -> None:
    """Raise for the first key of `data` that has a better hint than the nearest spelling."""
    sections: dict[KeyPath, type[BaseModel]] = {(): model}
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            sections[name,] = type(field.default)
    right_keys = dict(OTHER_NAMES)
    for path, section in reversed(sections.items()):  # so that the top level has the last word
        right_keys |= {key: ".".join(map(str, (*path, key))) for key in section.model_fields}

    for path, section in sections.items():
        given = data.get(str(path[0])) if path else data
        if not isinstance(given, Mapping):
            continue
        for key in given:
            if key in section.model_fields:
                continue
            if key in right_keys:
                raise FieldError((*path, key), f"unknown key; did you mean {right_keys[key]!r}?")
            if key in NO_COUNTERPART:
                raise FieldError((*path, key), "this Stable-Baselines3 setting has no counterpart: remove it")
