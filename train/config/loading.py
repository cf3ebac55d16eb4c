"""Finding, reading and checking a config."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from trevite.agents import built_in
from trevite.agents.loading import RUNS_CODE, split_line_up
from trevite.agents.wrappers.levels import split_level
from trevite.common.errors import FieldError, InputError, KeyPath, brief, suggest
from trevite.common.validation import parse
from trevite.configs import shipped
from trevite.train.config.document import read_document, with_overrides
from trevite.train.config.settings import POOL, SELF, Config, as_shares

CONFIG_FILE = "config.yaml"  # within a run folder

Source = Config | Mapping[str, Any] | Path | str


def home_path(name: Path | str) -> Path:
    """`name` with a leading `~` expanded, where that names a user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises where it does not)


def find_config(name: Path | str) -> Path:
    """A config's file, from its path, its run folder, or the name of a shipped one."""
    return find_file(name, "config", shipped(), CONFIG_FILE)


def find_file(name: Path | str, what: str, known: Mapping[str, Path], within_folder: str) -> Path:
    path = home_path(name)
    key = "_".join(str(name).lower().replace("-", " ").split())
    try:
        if path.exists() and not path.is_dir():
            return path
        if key in known:
            return known[key]
        if (path / within_folder).is_file():
            return path / within_folder
        if path.is_dir():
            raise InputError(f"the folder holds no {within_folder}")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the {what} {name}: {error}") from None
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"cannot read the {what} {name}: there is no such file")
    raise InputError(f"there is no file or shipped {what} named {str(name)!r}; {suggest(key, known)}")


def renamed(config: Config, rename: Callable[[str, KeyPath], str], folder: Path = Path()) -> Config:
    """`config` with each agent that it names passed through `rename(name, key)`. Every name passes here."""

    def one(name: str, key: KeyPath) -> str:
        bare, level = (name, None) if os.path.lexists(folder / name) else split_level(name)
        return rename(bare, key) + ("" if level is None else f"@{level}")

    def each(line_up: str, key: KeyPath) -> str:
        return ",".join(one(name, key) for name in split_line_up(line_up, folder))

    opponents: dict[str, float] = {}
    for name, share in config.opponents.items():
        new = name if name in (SELF, POOL) else each(name, ("opponents",))
        opponents[new] = opponents.get(new, 0) + share
    start = config.start_from and rename(config.start_from, ("start_from",))
    against = [each(name, ("evaluation", "against")) for name in config.evaluation.against]
    evaluation = config.evaluation.model_copy(update={"against": against})
    return config.model_copy(update={"opponents": opponents, "start_from": start, "evaluation": evaluation})


def named_agents(config: Config) -> dict[str, KeyPath]:
    """Each agent that `config` names, with the first key that does."""
    found: dict[str, KeyPath] = {}

    def note(name: str, key: KeyPath) -> str:
        found.setdefault(name, key)
        return name

    renamed(config, note)
    return found


def anchored(config: Config, folder: Path, skip: set[str]) -> Config:
    """`config` with the agents that it names by path made absolute, but for the top-level keys in `skip`."""
    known = built_in.names(config.spec.game)

    def anchor(name: str, key: KeyPath) -> str:
        if name in known or name.startswith(RUNS_CODE):
            return name
        try:
            path = (Path() if key[0] in skip else folder) / home_path(name)
            if path.exists() or path.suffix or len(Path(name).parts) > 1:
                return str(path.resolve())
            return str(Path(name).resolve()) if name and Path(name).exists() else name
        except (OSError, ValueError):
            raise FieldError(key, f"{brief(name)} cannot be a path") from None

    config = renamed(config, anchor, folder)
    if (file := code_file(config.algorithm)) is None:
        return config
    beside = (Path() if "algorithm" in skip else folder) / home_path(file)
    path = beside if os.path.exists(beside) or not os.path.exists(file) else file  # noqa: PTH110
    return config.model_copy(update={"algorithm": f"py:{os.path.abspath(path)}:{config.algorithm_label}"})  # noqa: PTH100


def code_file(name: str) -> Path | None:
    """The file in a name such as `py:mine.py:Mine`. None for any other name, a module's included."""
    where = name.removeprefix("py:").rpartition(":")[0]
    return Path(where) if name.startswith("py:") and where.endswith(".py") else None


def _checked(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    if any(key.startswith("opponents.") for key in overrides):  # one share changes, and the others stay
        data = {**data, "opponents": as_shares(data.get("opponents", SELF))}
    return parse(Config, with_overrides(dict(data), overrides))


def load_config(source: Source, overrides: Mapping[str, Any] | None = None) -> Config:
    """A checked config. `overrides` has dotted keys, such as `{"ppo.n_epochs": 2}`.

    Paths in a file are relative to that file, and all others to the working folder.
    """
    overrides = dict(overrides or {})
    if isinstance(source, Config):
        source = source.model_dump(mode="json")
    if isinstance(source, Mapping):
        return anchored(_checked(source, overrides), Path(), set())
    document = read_document(find_config(source))
    try:
        config = _checked(document.data, overrides)
    except FieldError as error:
        where = ".".join(map(str, error.path)) + "."
        if any(where.startswith(f"{key}.") or f"{key}.".startswith(where) for key in overrides):
            raise
        raise document.explain(error) from None
    paths = ("algorithm", "opponents", "start_from", "evaluation.against")
    return anchored(
        config,
        document.path.absolute().parent,
        {key.partition(".")[0] for key in overrides if key.startswith(paths)},
    )
