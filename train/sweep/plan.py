"""A checked sweep: its file read, and every config that it is sure to need validated."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trevite.agents.loading import RUNS_CODE, open_agent
from trevite.agents.stored.agent_file import MAX_BYTES
from trevite.common.errors import FieldError, InputError, KeyPath, brief, in_field
from trevite.common.files import read_bytes
from trevite.common.validation import StrictModel, parse
from trevite.configs.sweeps import shipped
from trevite.train.config import Config, load_config
from trevite.train.config.document import plain, read_document, with_overrides
from trevite.train.config.loading import anchored, find_file, home_path, named_agents
from trevite.train.runs.inputs import Inputs
from trevite.train.sweep.settings import MAX_TRIALS, Range, Settings, WholeRange, leaves
from trevite.train.sweep.store import SWEEP_FILE

Source = Mapping[str, Any] | Path | str
Choice = dict[str, Any]  # a value for each key that the sweep varies


def read_plan(source: Source, overrides: Mapping[str, Any] | None = None, allow_code: bool = False) -> "Plan":
    """`source` is a path, a sweep's folder, a shipped sweep's name, or a sweep as a dict."""
    if isinstance(source, Mapping):
        return Plan(None, parse(Settings, plain(source)), overrides or {}, allow_code)
    document = read_document(find_file(source, "sweep", shipped(), SWEEP_FILE), "sweep")
    try:
        return Plan(document.path, parse(Settings, document.data), overrides or {}, allow_code)
    except FieldError as error:
        raise document.explain(error) from None


class Plan:
    def __init__(
        self, path: Path | None, settings: Settings, overrides: Mapping[str, Any], allow_code: bool
    ) -> None:
        self.path, self.settings, self.allow_code = path, settings, allow_code
        self.folder = (path.parent if path else Path()).absolute() / home_path(settings.folder)
        self.inputs = Inputs()  # the stored agents, each checked and read once
        self.axes: dict[str, list[Any] | Range] = {}
        self._origins: dict[str, KeyPath] = {}  # where in the file each dotted key is set
        self._base = self._first_config()
        for key, value in settings.set.items():
            self._origins |= dict.fromkeys(_spread({key: value}), ("set", key))
        self._base = self._changed(settings.set)
        try:
            self._base = load_config(self._base, overrides)
        except FieldError as error:
            raise InputError(str(error)) from None  # not a fault of the file
        self._read_axes(overrides)
        if self.points * len(settings.seeds) > MAX_TRIALS:
            raise FieldError(
                "seeds", f"with {self.points:,} points, they pass the limit of {MAX_TRIALS:,} trials"
            )
        for choice in self._corners() if settings.search else self.grid():
            self.config(choice)

    @property
    def points(self) -> int:
        lengths = [len(axis) for axis in self.axes.values() if isinstance(axis, list)]
        return self.settings.search.points if self.settings.search else math.prod(lengths)

    @property
    def resolved(self) -> Settings:
        """The same sweep with its whole config written out, which means the same wherever it is saved."""
        config, folder = self._base.model_dump(mode="json"), str(self.folder.resolve())
        return self.settings.model_copy(update={"config": config, "set": {}, "folder": folder})

    def grid(self) -> Iterator[Choice]:
        lists = {key: axis for key, axis in self.axes.items() if isinstance(axis, list)}
        return (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values()))

    def config(self, choice: Choice) -> Config:
        """The config of one point, refused if it cannot be run or scored."""
        from trevite.agents.exact import can_exploit

        config = self._changed(choice)
        if self.settings.score == "exploitability" and not can_exploit(config.spec):
            raise FieldError("score", f"there is no exact best reply for {config.spec}; use win_rate")
        if self.settings.score == "exploitability" and (
            config.network.memory or config.observation != "summary"
        ):
            raise FieldError("score", "an exact best reply needs a summary and no memory; use win_rate")
        if self.settings.score == "win_rate" and not config.evaluation.against:
            raise FieldError("score", "a win rate needs an opponent in the config's evaluation.against")
        try:
            self.inputs.add(config, {})
            _check_names(config, self.inputs, self.allow_code)
        except FieldError as error:
            raise self._located(error) from None
        return config

    def _first_config(self) -> Config:
        given = self.settings.config
        if isinstance(given, dict):
            return anchored(parse(Config, given, ("config",)), self.folder, set())
        beside = self.folder / home_path(given)
        with in_field("config"):
            return load_config(beside if beside.suffix or len(Path(given).parts) > 1 else given)

    def _changed(self, changes: Mapping[str, Any]) -> Config:
        try:
            data = with_overrides(self._base.model_dump(mode="json"), _spread(changes))
            return anchored(parse(Config, data), self.folder, set())
        except FieldError as error:
            raise self._located(error) from None

    def _located(self, error: FieldError) -> FieldError:
        """A fault in a config, moved to the key of the sweep that brought it in."""
        where = ".".join(map(str, error.path))
        for key, origin in reversed(self._origins.items()):
            if f"{where}.".startswith(f"{key}.") or f"{key}.".startswith(f"{where}."):
                return FieldError(
                    origin, error.problem if ".".join(map(str, origin)).endswith(where) else str(error)
                )
        return FieldError(("config", *error.path), error.problem)

    def _read_axes(self, overrides: Mapping[str, Any]) -> None:
        search = self.settings.search
        within, section = (("search", "space"), search.space) if search else (("grid",), self.settings.grid)
        for path, value in leaves(section, within):
            key = ".".join(map(str, path[len(within) :]))
            if key in self.axes or key in overrides:
                raise FieldError(path, "is also given elsewhere: the sweep varies it, so give it once")
            if search and isinstance(value, dict):
                self.axes[key] = parse(WholeRange if value.get("whole") else Range, value, path)
            elif isinstance(value, list) and value:
                self.axes[key] = value
            else:
                wanted = "a list of values" + (", or low and high" if search else "")
                raise FieldError(path, f"must be {wanted}, not {brief(value)}")
            self._origins[key] = path
        if "seed" in self._origins or "seed" in overrides:
            raise FieldError(self._origins.get("seed", "seeds"), "a sweep takes its seeds from `seeds` alone")

    def _corners(self) -> Iterator[Choice]:
        """Each listed value and each end of a range, with the other keys at their first."""
        ends = {
            key: axis if isinstance(axis, list) else [axis.low, axis.high] for key, axis in self.axes.items()
        }
        first = {key: values[0] for key, values in ends.items()}
        for key, values in ends.items():
            yield from (first | {key: value} for value in values)
            axis = self.axes[key]
            if isinstance(axis, Range) and not axis.whole:
                try:
                    self._changed(first | {key: axis.low + (axis.high - axis.low) / math.pi})
                except FieldError as error:
                    raise FieldError(
                        error.path, f"{error.problem}; add `whole: true` for whole numbers"
                    ) from None


def code_digests(config: Config) -> tuple[str, ...]:
    """A hash of each Python file and SB3 model that `config` names: a changed one makes a new trial."""
    agents, paths = [name for name in named_agents(config) if name.startswith(RUNS_CODE)], []
    for name in (*agents, *_own_classes(config).values()):
        where = name.removeprefix("py:").rpartition(":")[0]
        if name.startswith("sb3:"):
            paths += [Path(name[4:]), Path(f"{name[4:]}.zip")]
        else:
            paths += [Path(where if where.endswith(".py") else f"{where.replace('.', '/')}.py")]
    return tuple(hashlib.sha256(read_bytes(p, "code", MAX_BYTES)).hexdigest() for p in paths if p.is_file())


def _own_classes(config: Config) -> dict[str, str]:
    return {key: name for key, name in config.network if name and key in ("extractor", "memory_class")}


def _check_names(config: Config, inputs: Inputs, allow_code: bool) -> None:
    if not allow_code and (own := list(_own_classes(config))):
        raise FieldError(
            ("network", own[0]), "runs code, which needs --allow-code, or allow_code=True in Python"
        )
    for name, key in named_agents(config).items():
        with in_field(*key):
            if name not in inputs.copies:
                open_agent(name, allow_code)


def _spread(changes: Mapping[str, Any]) -> dict[str, Any]:
    """`ppo: {n_epochs: 2}` changes that one key, and leaves the rest of the section as the config has it."""
    spread: dict[str, Any] = {}
    for key, value in changes.items():
        field = Config.model_fields.get(key)
        is_section = key == "rules" or (field is not None and isinstance(field.default, StrictModel))
        if is_section and isinstance(value, Mapping):
            spread |= {f"{key}.{inner}": each for inner, each in value.items()}
        else:
            spread[key] = value
    return spread
