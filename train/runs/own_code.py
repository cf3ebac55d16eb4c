"""The file that holds a user's algorithm. A run keeps a copy, as a record of what it was trained with."""

from pathlib import Path

from trevite.common.errors import FieldError
from trevite.common.files import read_bytes, write_atomically
from trevite.common.progress import say
from trevite.train.config import Config
from trevite.train.config.loading import code_file
from trevite.train.config.settings import NEEDS_ALLOW_CODE

MAX_BYTES = 16 << 20


def read_code(file: Path) -> bytes:
    return read_bytes(file, "code", MAX_BYTES)


def uses_ppo_settings(config: Config, allow_code: bool) -> bool:
    """That attribute of the config's algorithm. Only a user's class, which is checked, needs torch for it."""
    if not config.has_own_algorithm:
        return True
    if not allow_code:
        raise FieldError("algorithm", f"{config.algorithm} {NEEDS_ALLOW_CODE}")
    from trevite.train.learner import find_algorithm

    return find_algorithm(config, allow_code).uses_ppo_settings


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
