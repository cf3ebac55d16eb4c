"""What a run records of a user's algorithm: a copy of its file, and the settings that it really had."""

import inspect
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from trevite.common.errors import FieldError
from trevite.common.files import read_bytes, write_atomically
from trevite.common.progress import say
from trevite.common.types import Json
from trevite.train.config import Config
from trevite.train.config.document import dump_yaml, with_overrides
from trevite.train.config.loading import code_file
from trevite.train.config.settings import NEEDS_ALLOW_CODE
from trevite.train.config.unused import SECTIONS, unused_keys, without_unused

MAX_BYTES = 16 << 20


def read_code(file: Path) -> bytes:
    return read_bytes(file, "code", MAX_BYTES)


@dataclass(frozen=True)
class AlgorithmSettings:
    """Which settings an algorithm takes. As it stands, those of the built-in one."""

    uses_ppo_settings: bool = True
    defaults: Json = field(default_factory=dict)  # of its constructor, where a config can hold them

    @classmethod
    def of(cls, config: Config, allow_code: bool) -> "AlgorithmSettings":
        """Only a user's class, which is imported and checked, needs torch for this."""
        if not config.has_own_algorithm:
            return cls()
        if not allow_code:
            raise FieldError("algorithm", f"{config.algorithm} {NEEDS_ALLOW_CODE}")
        from trevite.train.learner import find_algorithm

        algorithm_class = find_algorithm(config, allow_code)
        keywords = list(inspect.signature(algorithm_class).parameters.values())[1:]  # after `spec`
        defaults = {keyword.name: keyword.default for keyword in keywords if _fits_a_config(keyword)}
        return cls(algorithm_class.uses_ppo_settings, defaults)

    def completed(self, config: Config, policy_kwargs: Collection[str] = ()) -> Config:
        """For a user's class, `config` with the constructor's defaults, and without keys that go unused."""
        if not config.has_own_algorithm:
            return config
        config = without_unused(config, unused_keys(config, self.uses_ppo_settings, policy_kwargs))
        return config.model_copy(update={"algorithm_kwargs": self.defaults | config.algorithm_kwargs})

    def as_yaml(self, config: Config, policy_kwargs: Collection[str] = ()) -> str:
        """For `config.yaml`. With a user's class, it shows no key that a reader might take for one in use."""
        data = self.completed(config, policy_kwargs).model_dump(mode="json")
        if config.has_own_algorithm:
            unused = unused_keys(config, self.uses_ppo_settings, policy_kwargs)
            data = with_overrides(data, dict.fromkeys(unused))
            data = {key: value for key, value in data.items() if value != {} or key not in SECTIONS}
        return dump_yaml(data)


def _fits_a_config(keyword: inspect.Parameter) -> bool:
    """Whether a config would hand the class its default unchanged. A tuple, say, would come as a list."""
    if keyword.kind is keyword.POSITIONAL_ONLY:
        return False
    default = keyword.default
    return math.isfinite(default) if type(default) is float else type(default) in (int, bool, str, type(None))


def save_algorithm_file(config: Config, copies: Path) -> None:
    """Copy it into the folder `copies`, unless the run has begun before."""
    file = code_file(config.algorithm)
    if file is not None and not (copies / file.name).exists():
        write_atomically(copies / file.name, read_code(file))


def check_algorithm_file(config: Config, copies: Path) -> None:
    """On resuming, refuse if the file has gone, and warn if it has changed."""
    file = code_file(config.algorithm)
    if file is None or not (copy := copies / file.name).is_file():
        return
    use_the_copy = f"--set algorithm=py:{copy}:{config.algorithm_label}"
    if not file.is_file():
        raise FieldError(
            "algorithm",
            f"the run cannot go on without {config.algorithm_label}, and there is no file {file}. "
            f"Put it back, or name its new place or the run's own copy, as in {use_the_copy}",
        )
    if read_code(file) != read_code(copy):
        say(
            f"warning: {file} has changed since the run began, and the run goes on with the new code. "
            f"For the old code, add {use_the_copy}"
        )
