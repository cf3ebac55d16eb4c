"""The training loop, for any `Algorithm`: it holds the collector and the pool, and knows no run folder."""

import contextlib
import importlib.util
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.imported import import_name
from trevite.agents.kinds.trained import Trained
from trevite.common.errors import FieldError, InputError, brief, in_field, one_line
from trevite.common.progress import Count
from trevite.train.algorithm import Algorithm, RunContext
from trevite.train.config import Config
from trevite.train.config.loading import code_file
from trevite.train.config.settings import NEEDS_ALLOW_CODE
from trevite.train.dataset import Collector, Decisions, Trajectories
from trevite.train.networks.process_state import torch_turn, training_limits

MAX_WEIGHT = 1e8  # weights can explode and still stay finite


class Monitor(Protocol):
    """Watches a `Learner`, as a run's recorder does."""

    def before_update(self) -> None: ...

    def after_update(self) -> bool:
        """False ends the training."""


def find_algorithm(config: Config, allow_code: bool) -> type[Algorithm]:
    """The class that the config's `algorithm` names."""
    if not config.has_own_algorithm:
        from trevite.train.ppo.algorithm import SelfPlayPPO  # which imports more than other algorithms need

        return SelfPlayPPO
    with in_field("algorithm"):
        if not allow_code:
            raise InputError(NEEDS_ALLOW_CODE)
        if file := code_file(config.algorithm):
            _forget_outdated_module(file)
        named = import_name(config.algorithm.removeprefix("py:"))
        if not (isinstance(named, type) and issubclass(named, Algorithm)):
            raise InputError(f"must name a subclass of trevite.train.Algorithm, not {brief(named)}")
        for method in "forward(self, observations)", "update(self, collector)":
            name = method.partition("(")[0]
            if getattr(named, name) is getattr(Algorithm, name) and not named.uses_ppo_settings:
                raise InputError(f"{named.__name__} must define {method}")
    return named


# The file and the text of each algorithm's module, by the module's name.
_imported_code: dict[str, tuple[Path, bytes]] = {}


def _forget_outdated_module(file: Path) -> None:
    """A notebook or a Dask worker outlives an edit, and must not go on training the old code."""
    with contextlib.suppress(OSError):  # importing says what is wrong with the file
        current = file.resolve(), file.read_bytes()
        earlier_file, earlier_text = _imported_code.get(file.stem, current)
        _imported_code[file.stem] = current
        imported_from = getattr(sys.modules.get(file.stem), "__file__", None)
        if (earlier_file, earlier_text) != current and imported_from == str(earlier_file):
            del sys.modules[file.stem]
            # Python would trust this if the edit kept the file's length and came within a second.
            Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)


class Learner:
    """Makes the config's algorithm, and updates it on what a collector plays.

    :param policy_kwargs: for `RunContext`
    :param callbacks: for `RunContext`
    :param opponents: agents for the names in the config's `opponents` that cannot be loaded by name
    :param algorithm_class: takes the place of the one that the config names
    """

    def __init__(
        self,
        config: Config,
        *,
        policy_kwargs: Mapping[str, Any] | None = None,
        callbacks: Any = None,
        opponents: Mapping[str, Any] | None = None,
        allow_code: bool = False,
        algorithm_class: type[Algorithm] | None = None,
    ) -> None:
        self.config = config
        self.allow_code = allow_code
        self._class = algorithm_class or find_algorithm(config, allow_code)
        context = RunContext(
            config, policy_kwargs=policy_kwargs or {}, callbacks=callbacks, allow_code=allow_code
        )
        self.logger = context.logger
        with training_limits(), self._calling_algorithm(config.seed):
            self.algorithm = self._constructed()
            self.algorithm.setup_run(context)
            explorer = self._exploring_agent()
        self.collector = _RefreshingCollector(config, explorer, opponents, allow_code=allow_code)
        self.collector.exploring_agent = self._exploring_agent

    @property
    def steps(self) -> int:
        """The decisions made so far."""
        return self.collector.steps

    def learn(
        self, until: int | None = None, count: Count = lambda _: None, monitor: Monitor | None = None
    ) -> Self:
        """Update until `until` decisions have been made in all, by default the config's `steps`.

        :param count: is told of the decisions of each update
        """
        until = self.config.steps if until is None else until
        with training_limits(), self.algorithm.training_session(self.collector):
            going_on = True
            while going_on and self.steps < until:
                if monitor:
                    monitor.before_update()
                count(self._update())
                monitor_agrees = monitor is None or monitor.after_update()
                going_on = self.algorithm.keep_training() and monitor_agrees
        return self

    def start_from(self, agent: Agent, count: Count = lambda _: None) -> None:
        """Begin as the config's `start_from`."""
        with training_limits(), self._calling_algorithm(self.config.seed):
            self.algorithm.start_from_agent(agent, count)

    def evaluated_agent(self) -> Trained:
        with self._calling_algorithm(self.config.seed):
            return self.algorithm.evaluated_agent()

    def stored_agent(self) -> Trained:
        with self._calling_algorithm(self.config.seed):
            return self.algorithm.stored_agent()

    def seat_explorer(self) -> None:
        self.collector.seat_explorer()

    def _constructed(self) -> Algorithm:
        name = self._class.__name__
        spec = self.config.spec.observed(self.config.observation, self.config.slots)
        try:
            inspect.signature(self._class).bind(spec, **self.config.algorithm_kwargs)
        except TypeError as error:
            signature = f"{name}{inspect.signature(self._class)}"
            keys = ", ".join(["spec", *(f"{key}=..." for key in self.config.algorithm_kwargs)])
            problem = f"{signature[:200]} cannot be called as {name}({keys[:200]}): {error}"
            raise FieldError("algorithm_kwargs", problem) from None
        # The config's own copy goes into checks on resuming, so the class may not change it.
        algorithm = self._class(spec, **self.config.model_dump(mode="json")["algorithm_kwargs"])
        if "_modules" not in vars(algorithm):
            raise InputError(f"{name}.__init__ must begin with super().__init__(spec)")
        return algorithm

    def _exploring_agent(self) -> Agent:
        agent = self.algorithm.exploring_agent()
        if not isinstance(agent, Agent):
            raise InputError(
                f"{self._class.__name__}.exploring_agent must return a trevite.agents.Agent, "
                f"not {brief(agent)}"
            )
        return agent

    def _update(self) -> int:
        """Returns the number of decisions made. Its random numbers depend on the seed and step alone."""
        opponents = self.collector.opponents
        before = self.steps
        seed = int(np.random.default_rng([self.config.seed, before]).integers(1 << 62))
        supervised = not self.algorithm.is_self_contained()
        with self._calling_algorithm(seed) if supervised else contextlib.nullcontext():
            if opponents.uses_pool and not opponents.pool:
                opponents.remember(self.algorithm.frozen_agent())
            self.seat_explorer()
            figures = self.algorithm.update(self.collector)
            if self.steps == before:
                raise InputError(
                    f"{self._class.__name__}.update collected nothing, so the run would never end: call "
                    "collector.collect or collector.collect_games in every update"
                )
            self._record(figures)
            if supervised:
                self._check_weights()
            every = self.config.pool.every
            if opponents.uses_pool and self.steps // every > before // every:
                opponents.remember(self.algorithm.frozen_agent())
        return self.steps - before

    def _record(self, figures: object) -> None:
        method = f"{self._class.__name__}.update"
        if not isinstance(figures, Mapping | None):
            raise InputError(f"{method} must return a dict of figures to log, not {brief(figures)}")
        for name, figure in (figures or {}).items():
            try:
                value = float(figure.item() if hasattr(figure, "item") else figure)
            except (TypeError, ValueError, RuntimeError):
                raise InputError(
                    f"{method} must return one number for {brief(name)}, not {brief(figure)}"
                ) from None
            if not math.isfinite(value):
                raise self._diverged(f"{method} returned {name}: {value}")
            self.logger.record(name if "/" in str(name) else f"train/{name}", value)

    def _check_weights(self) -> None:
        for name, weights in self.algorithm.named_parameters():
            if weights.requires_grad and weights.numel():
                largest = weights.detach().abs().max().item()
                if not largest < MAX_WEIGHT:
                    raise self._diverged(f"the weights {name} have reached {largest:.2g}")

    def _diverged(self, sign: str) -> InputError:
        return InputError(
            f"training diverged after {self.steps:,} decisions: {sign}. "
            "Start a new run with a lower learning rate, or with gradient clipping"
        )

    @contextlib.contextmanager
    def _calling_algorithm(self, seed: int) -> Iterator[None]:
        """Seeds the global generators, and turns a failure in a user's class into a message with its line."""
        try:
            with torch_turn(seed, self.config.threads or 1, self.config.device):
                yield
        except InputError:
            raise
        except Exception as error:
            own_files = {
                inspect.getfile(method)
                for base in self._class.__mro__
                if issubclass(base, Algorithm) and not base.__module__.startswith("trevite.train.")
                for method in vars(base).values()
                if inspect.isfunction(method)
            }
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own_files
            ]
            if not frames:
                raise
            frame = frames[-1]
            wants_returns = isinstance(error, AttributeError) and (type(error.obj), error.name) == (
                Decisions,
                "returns",
            )
            hint = ". Only collect_games gives returns" if wants_returns else ""
            raise InputError(
                f"{self._class.__name__} failed in {frame.name}, at {frame.filename}, line {frame.lineno}: "
                f"{type(error).__name__}: {one_line(error)}{hint}"
            ) from error


class _RefreshingCollector(Collector):
    """Asks the algorithm for its explorer before each collection, unless the update has seated another."""

    exploring_agent: Callable[[], Agent]
    _explorer: Agent | None = None

    def seat_explorer(self) -> None:
        self.seat(self.exploring_agent())
        self._explorer = self.agent

    def collect(self, decisions: int) -> Decisions:
        self._refresh()
        return super().collect(decisions)

    def collect_games(self, games: int) -> Trajectories:
        self._refresh()
        return super().collect_games(games)

    def _refresh(self) -> None:
        if self.agent is self._explorer:
            self.seat_explorer()
        else:
            self.seat(self.agent)
