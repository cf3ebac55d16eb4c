"""A checked sweep: its file read, and every config that it is sure to need validated."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trevite.agents import exact
from trevite.agents.loading import open_agent
from trevite.common.errors import FieldError, InputError, KeyPath, brief, in_field
from trevite.common.types import Json
from trevite.common.validation import parse
from trevite.configs.sweeps import shipped
from trevite.train.config import Config, load_config
from trevite.train.config.document import is_within, plain, read_document, with_overrides
from trevite.train.config.loading import find_file, home_path, named_agents, with_absolute_paths
from trevite.train.config.settings import NEEDS_ALLOW_CODE
from trevite.train.config.unused import (
    SECTIONS,
    Unused,
    is_changed,
    is_stored,
    refusal,
    unused_keys,
    warn_unused,
    written_keys,
)
from trevite.train.runs.inputs import Inputs
from trevite.train.runs.own_code import AlgorithmSettings
from trevite.train.sweep.settings import MAX_TRIALS, Range, SweepSettings, WholeRange, axes_in
from trevite.train.sweep.store import SWEEP_FILE

SweepSource = Mapping[str, Any] | Path | str
Choice = dict[str, Any]  # a value for each key that the sweep varies, and a name for each group of cases
Axis = list[Any] | Range


def read_plan(
    source: SweepSource, overrides: Mapping[str, Any] | None = None, allow_code: bool = False
) -> "SweepPlan":
    """`source` is a path, a sweep's folder, a shipped sweep's name, or a sweep as a dict."""
    if isinstance(source, Mapping):
        return SweepPlan(None, parse(SweepSettings, plain(source)), overrides or {}, allow_code)
    document = read_document(find_file(source, "sweep", shipped(), SWEEP_FILE), "sweep")
    try:
        return SweepPlan(document.path, parse(SweepSettings, document.data), overrides or {}, allow_code)
    except FieldError as error:
        raise document.explain(error) from None


class SweepPlan:
    """The configs of a sweep. A fault in one is blamed on the key of the sweep that brought it in.

    :param path: of the sweep's file, if it has one
    :param overrides: changes to every config, from the command line
    """

    def __init__(
        self, path: Path | None, settings: SweepSettings, overrides: Mapping[str, Any], allow_code: bool
    ) -> None:
        self.path = path
        self.settings = settings
        self.allow_code = allow_code
        self.folder = (path.parent if path else Path()).absolute() / home_path(settings.folder)
        self.inputs = Inputs()  # the stored agents, each checked and read once
        self.axes: dict[str, Axis] = {}
        self._overrides = overrides
        self._origins: dict[str, KeyPath] = {}  # where in the file each dotted key is set
        self._named_config = self._read_config()
        for key, value in settings.set.items():
            self._origins |= dict.fromkeys(_dotted({key: value}), ("set", key))
        self._base = self._changed(self._named_config, settings.set, self._origins)
        try:
            self._base = load_config(self._base, overrides)
        except FieldError as error:
            raise InputError(str(error)) from None  # not a fault of the file
        self._read_cases()
        self._read_axes()
        if self.points * len(settings.seeds) > MAX_TRIALS:
            problem = f"with {self.points:,} points, they pass the limit of {MAX_TRIALS:,} trials"
            raise FieldError("seeds", problem)
        choices = list(self._corners() if settings.search else self.grid())
        self._check_unused_keys([(choice, self.config(choice)) for choice in choices])

    @property
    def points(self) -> int:
        if self.settings.search:
            return self.settings.search.points
        return math.prod(len(axis) for axis in self.axes.values() if isinstance(axis, list))

    @property
    def resolved(self) -> SweepSettings:
        """The same sweep with its whole config written out, which means the same wherever it is saved."""
        cases = {
            group: {name: self._case_changes(group, name) for name in names}
            for group, names in self.settings.cases.items()
        }
        config = self._base.model_dump(mode="json")
        update = {"config": config, "set": {}, "cases": cases, "folder": str(self.folder.resolve())}
        return self.settings.model_copy(update=update)

    def grid(self) -> Iterator[Choice]:
        lists = {key: axis for key, axis in self.axes.items() if isinstance(axis, list)}
        return (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values()))

    def config(self, choice: Choice) -> Config:
        """The config of one point, refused if it cannot be run or scored."""
        changes, origins = self._changes(choice)
        config = self._changed(self._base, changes, origins)
        self._check_score(config)
        try:
            self.inputs.add(config, {})
            self._check_code_and_agents(config)
        except FieldError as error:
            raise _located(error, origins) from None
        return config

    def _unused_keys(self, config: Config) -> dict[str, Unused]:
        return unused_keys(config, AlgorithmSettings.of(config, self.allow_code).uses_ppo_settings)

    def _read_config(self) -> Config:
        given = self.settings.config
        if isinstance(given, dict):
            return with_absolute_paths(parse(Config, given, ("config",)), self.folder)
        beside = self.folder / home_path(given)
        is_path = beside.suffix or len(Path(given).parts) > 1
        with in_field("config"):
            return load_config(beside if is_path else given)

    def _changed(self, config: Config, changes: Mapping[str, Any], origins: Mapping[str, KeyPath]) -> Config:
        try:
            data = with_overrides(config.model_dump(mode="json"), _dotted(changes))
            return with_absolute_paths(parse(Config, data), self.folder)
        except FieldError as error:
            raise _located(error, origins) from None

    def _changes(self, choice: Choice) -> tuple[Json, dict[str, KeyPath]]:
        """What `choice` changes in the config, and where in the file each key is then set."""
        changes: Json = {}
        origins = dict(self._origins)
        for axis, value in choice.items():
            if axis in self.settings.cases:
                case_changes = self._case_changes(axis, value)
                changes |= case_changes
                origins |= dict.fromkeys(case_changes, ("cases", axis, value))
            else:
                changes[axis] = value
        return changes, origins

    def _case_changes(self, group: str, name: str) -> Json:
        """By dotted key. An override holds for every case."""
        changes = _dotted(self.settings.cases[group][name])
        for override, value in self._overrides.items():
            changes = {key: change for key, change in changes.items() if not is_within(key, override)}
            if any(is_within(override, key) for key in changes):
                changes[override] = value
        return changes

    def _read_cases(self) -> None:
        groups_by_key: dict[str, str] = {}
        for group, cases in self.settings.cases.items():
            self.axes[group] = list(cases)
            for name, changes in cases.items():
                for key in _dotted(changes):
                    if key == "seed":
                        raise FieldError(("cases", group, name), "a sweep takes its seeds from `seeds` alone")
                    if groups_by_key.setdefault(key, group) != group:
                        problem = f"sets {key}, as the cases of {groups_by_key[key]} do: set it in one group"
                        raise FieldError(("cases", group, name), problem)

    def _read_axes(self) -> None:
        search = self.settings.search
        within = ("search", "space") if search else ("grid",)
        in_cases = {
            key for cases in self.settings.cases.values() for case in cases.values() for key in _dotted(case)
        }
        for path, value in axes_in(search.space if search else self.settings.grid, within):
            key = ".".join(map(str, path[len(within) :]))
            if key in self.axes or key in self._overrides or key in in_cases:
                raise FieldError(path, "is also given elsewhere: the sweep varies it, so give it once")
            if search and isinstance(value, dict):
                self.axes[key] = parse(WholeRange if value.get("whole") else Range, value, path)
            elif isinstance(value, list) and value:
                self.axes[key] = value
            else:
                wanted = "a list of values, or low and high" if search else "a list of values"
                raise FieldError(path, f"must be {wanted}, not {brief(value)}")
            self._origins[key] = path
        if "seed" in self._origins or "seed" in self._overrides:
            raise FieldError(self._origins.get("seed", "seeds"), "a sweep takes its seeds from `seeds` alone")

    def _corners(self) -> Iterator[Choice]:
        """Of a search: each listed value and each end of a range, with the other keys at their first."""
        ends = {
            key: axis if isinstance(axis, list) else [axis.low, axis.high] for key, axis in self.axes.items()
        }
        first = {key: values[0] for key, values in ends.items()}
        for key, values in ends.items():
            for value in values:
                self.config(first | {key: value})
                yield first | {key: value}
            axis = self.axes[key]
            if isinstance(axis, Range) and not axis.whole:
                fraction = axis.low + (axis.high - axis.low) / math.pi
                try:
                    self._changed(self._base, *self._changes(first | {key: fraction}))
                except FieldError as error:
                    raise FieldError(
                        error.path, f"{error.problem}; add `whole: true` for whole numbers"
                    ) from None

    def _check_score(self, config: Config) -> None:
        if self.settings.score == "win_rate":
            if not config.evaluation.against:
                raise FieldError("score", "a win rate needs an opponent in the config's evaluation.against")
        elif not exact.can_exploit(config.spec):
            raise FieldError("score", f"there is no exact best response for {config.spec}; use win_rate")
        elif config.network.memory or config.network.memory_class or config.observation != "summary":
            raise FieldError("score", "an exact best response needs a summary and no memory; use win_rate")

    def _check_code_and_agents(self, config: Config) -> None:
        for key in "extractor", "memory_class":
            if getattr(config.network, key) and not self.allow_code:
                raise FieldError(("network", key), NEEDS_ALLOW_CODE)
        AlgorithmSettings.of(config, self.allow_code)  # which checks a user's class
        for name, path in named_agents(config).items():
            if name not in self.inputs.copies:
                with in_field(*path):
                    open_agent(name, self.allow_code)

    def _check_unused_keys(self, points: list[tuple[Choice, Config]]) -> None:
        """Refuse a key that is set and has no effect at any point. It is enough that one point uses it."""
        unused_by_point = [self._unused_keys(config) for _, config in points]
        inline = self.settings.config if isinstance(self.settings.config, dict) else {}
        # What has an effect in the config as it was named, the sweep itself has switched off.
        unused_as_named = unused_keys(self._named_config, not self._named_config.has_own_algorithm)
        warnings = {}
        for key, why in unused_by_point[0].items():
            setters = [choice for choice, config in points if is_changed(config, key)]
            if not setters or not all(key in unused for unused in unused_by_point):
                continue
            _, origins = self._changes(setters[0])
            if not why.misleads or is_stored(inline):
                warnings[key] = why
            elif key in written_keys(self._overrides):
                raise InputError(str(refusal(key, why)))
            elif key in written_keys(origins) or (inline and key in unused_as_named):
                raise _located(refusal(key, why), origins)
            else:
                warnings[key] = why
        asked = [config for _, config in points if config.ppo.both_actions]
        if len({config.plays_both_actions for config in asked}) > 1:  # which would decide the comparison
            advice = "in some of the settings. To compare like with like, set it to false"
            warnings["ppo.both_actions"] = Unused(advice)
        if self._base.seed:
            warnings["seed"] = Unused("in a sweep, which takes its seeds from `seeds`")
        warn_unused(warnings)


def _located(error: FieldError, origins: Mapping[str, KeyPath]) -> FieldError:
    """A fault in a config, moved to the key of the sweep that brought it in."""
    where = ".".join(map(str, error.path))
    for key in reversed(list(origins)):
        if is_within(where, key) or is_within(key, where):
            names_the_key = ".".join(map(str, origins[key])).endswith(where)
            return FieldError(origins[key], error.problem if names_the_key else str(error))
    return FieldError(("config", *error.path), error.problem)


def _dotted(changes: Mapping[str, Any]) -> Json:
    """`ppo: {n_epochs: 2}` changes that one key, and leaves the rest of the section as the config has it."""
    dotted: Json = {}
    for key, value in changes.items():
        if key in (*SECTIONS, "rules", "algorithm_kwargs") and isinstance(value, Mapping):
            dotted |= {f"{key}.{inner_key}": inner_value for inner_key, inner_value in value.items()}
        else:
            dotted[key] = value
    return dotted
