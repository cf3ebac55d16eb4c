"""Finding, reading and checking a config."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from trevite.agents import built_in
from trevite.agents.loading import RUNS_CODE, split_line_up
from trevite.agents.wrappers.levels import split_level
from trevite.common.errors import FieldError, InputError, KeyPath, brief, suggest
from trevite.common.validation import parse
from trevite.configs import shipped
from trevite.train.config.document import is_within, read_document, with_overrides
from trevite.train.config.settings import POOL, SELF, Config, as_shares

CONFIG_FILE = "config.yaml"  # within a run folder
KEYS_WITH_PATHS = ("algorithm", "opponents", "start_from", "evaluation.against")

Source = Config | Mapping[str, Any] | Path | str


def home_path(name: Path | str) -> Path:
    """`name` with a leading `~` expanded, where that names a user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises where it does not)


def find_config(name: Path | str) -> Path:
    """A config's file, from its path, its run folder, or the name of a shipped one."""
    return find_file(name, "config", shipped(), CONFIG_FILE)


def find_file(name: Path | str, what: str, shipped_files: Mapping[str, Path], within_folder: str) -> Path:
    """The file at `name`, or else the shipped one of that name, or else `within_folder` in the folder `name`.

    :param what: "config" or "sweep", for messages
    """
    path = home_path(name)
    shipped_name = "_".join(str(name).lower().replace("-", " ").split())
    try:
        if path.exists() and not path.is_dir():
            return path
        if shipped_name in shipped_files:
            return shipped_files[shipped_name]
        if (path / within_folder).is_file():
            return path / within_folder
        if path.is_dir():
            raise InputError(f"the folder holds no {within_folder}")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the {what} {name}: {error}") from None
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"cannot read the {what} {name}: there is no such file")
    advice = suggest(shipped_name, shipped_files)
    raise InputError(f"there is no file or shipped {what} named {str(name)!r}; {advice}")


def renamed(config: Config, rename: Callable[[str, KeyPath], str], folder: Path = Path()) -> Config:
    """`config` with each agent that it names passed through `rename(name, key)`.

    Line-ups and levels are taken apart first, unless a file in `folder` has the comma or `@` in its name.
    """

    def renamed_agent(name: str, key: KeyPath) -> str:
        if os.path.lexists(folder / name):
            return rename(name, key)
        bare_name, level = split_level(name)
        return rename(bare_name, key) + ("" if level is None else f"@{level}")

    def renamed_line_up(line_up: str, key: KeyPath) -> str:
        return ",".join(renamed_agent(name, key) for name in split_line_up(line_up, folder))

    opponents: dict[str, float] = {}
    for name, share in config.opponents.items():
        new_name = name if name in (SELF, POOL) else renamed_line_up(name, ("opponents",))
        opponents[new_name] = opponents.get(new_name, 0) + share
    start_from = config.start_from and rename(config.start_from, ("start_from",))
    against = [renamed_line_up(name, ("evaluation", "against")) for name in config.evaluation.against]
    evaluation = config.evaluation.model_copy(update={"against": against})
    return config.model_copy(
        update={"opponents": opponents, "start_from": start_from, "evaluation": evaluation}
    )


def named_agents(config: Config) -> dict[str, KeyPath]:
    """Each agent that `config` names, with the first key that does."""
    keys_by_name: dict[str, KeyPath] = {}

    def note(name: str, key: KeyPath) -> str:
        keys_by_name.setdefault(name, key)
        return name

    renamed(config, note)
    return keys_by_name


def with_absolute_paths(config: Config, folder: Path, overridden: Collection[str] = ()) -> Config:
    """`config` with the paths of its agents and of its algorithm's file made absolute.

    :param folder: what they are relative to
    :param overridden: top-level keys whose paths are relative to the working folder instead
    """
    built_in_names = built_in.names(config.spec.game)

    def absolute(name: str, key: KeyPath) -> str:
        if name in built_in_names or name.startswith(RUNS_CODE):
            return name
        try:
            path = (Path() if key[0] in overridden else folder) / home_path(name)
            if path.exists() or path.suffix or len(Path(name).parts) > 1:
                return str(path.resolve())
            return str(Path(name).resolve()) if name and Path(name).exists() else name
        except (OSError, ValueError):
            raise FieldError(key, f"{brief(name)} cannot be a path") from None

    config = renamed(config, absolute, folder)
    if (file := code_file(config.algorithm)) is None:
        return config
    # Other `py:` names are looked for in the working folder, so this one may be there too.
    path = absolute(str(file), ("algorithm",))
    if not os.path.lexists(path) and os.path.lexists(file):
        path = str(file.resolve())
    return config.model_copy(update={"algorithm": f"py:{path}:{config.algorithm_label}"})


def code_file(name: str) -> Path | None:
    """The file in a name such as `py:mine.py:Mine`. None for any other name, a module's included."""
    location = name.removeprefix("py:").rpartition(":")[0]
    return Path(location) if name.startswith("py:") and location.endswith(".py") else None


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
        return with_absolute_paths(_checked(source, overrides), Path())
    document = read_document(find_config(source))
    try:
        config = _checked(document.data, overrides)
    except FieldError as error:
        faulty_key = ".".join(map(str, error.path))
        if any(is_within(faulty_key, key) or is_within(key, faulty_key) for key in overrides):
            raise  # not a fault of the file
        raise document.explain(error) from None
    overridden = {
        key.partition(".")[0] for key in overrides if any(is_within(key, outer) for outer in KEYS_WITH_PATHS)
    }
    return with_absolute_paths(config, document.path.absolute().parent, overridden)
