"""What a run writes as it goes: logs, the points of the learning curve, checkpoints and the agent."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from trevite.agents import exact
from trevite.agents.stored.agent_file import AGENT_FILE
from trevite.agents.stored.writing import write_agent
from trevite.arena import evaluate
from trevite.arena.evaluation import Evaluation
from trevite.arena.sheets import write_csv
from trevite.common.errors import InputError
from trevite.common.files import write_atomically
from trevite.common.types import Json
from trevite.train.config import Config
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.runs.callback_state import callback_state
from trevite.train.runs.checkpoint import save_checkpoint
from trevite.train.runs.curve import curve_png
from trevite.train.runs.folder import CSV_FILE, CURVE_FILE, RESULTS_FILE, TENSORBOARD, checkpoint_files

LOG_ROWS = 100


class _TensorBoard(TensorBoardOutputFormat):
    """A write that fails goes to `sparing`, whoever has asked for it."""

    def __init__(self, folder: Path, steps_done: int, sparing: Callable[[str], Any]) -> None:
        # TensorBoard then drops what a killed run logged after the checkpoint that it resumes from.
        self.writer, self._is_closed = SummaryWriter(folder, purge_step=steps_done + 1), False
        self._sparing = sparing

    def write(self, *given: Any, **named: Any) -> None:
        with self._sparing(TENSORBOARD):
            super().write(*given, **named)


class Recorder(BaseCallback):
    """It measures before the user's `callbacks` step, and logs and saves after, so as to keep their work.

    `seconds` counts playing and learning, and leaves out evaluation and writing.
    """

    model: SelfPlayPPO

    def __init__(
        self,
        model: SelfPlayPPO,
        callbacks: list[BaseCallback],
        as_given: Config,
        folder: Path,
        notes: Json,
        shown: bool,
    ) -> None:
        """`as_given` is the model's config with the user's own names for its agents."""
        super().__init__()
        self.model, self.as_given, self.folder, self.shown = model, as_given, folder, shown
        self._callbacks = callbacks
        self._warned: set[str] = set()
        self.history: list[dict[str, float]] = notes.get("history", [])
        self.seconds: float = notes.get("seconds", 0.0)
        self.interrupted = False
        self._before = model.num_timesteps
        self._started, self._written = 0.0, -1
        config = model.config
        self.games = config.evaluation.games or (1000 if model.spec.game.simultaneous else 200_000)
        self._usual_hook, threading.excepthook = threading.excepthook, self._thread_failed
        model.logger.dir = str(folder)
        with self._sparing(TENSORBOARD):
            tensorboard = _TensorBoard(folder / TENSORBOARD, model.num_timesteps, self._sparing)
            model.logger.output_formats.append(tensorboard)

    def _thread_failed(self, failure: threading.ExceptHookArgs) -> None:
        """TensorBoard's thread would print a traceback. The next write raises the same error here."""
        if not (
            isinstance(failure.exc_value, OSError)
            and type(failure.thread).__module__.startswith("tensorboard")
        ):
            self._usual_hook(failure)

    def end_training(self) -> None:
        if self._before < self.model.num_timesteps:
            self._log()
            self._save()

    def finish(self) -> None:
        self._write_agent()
        self._write_csv()
        with self._sparing(CURVE_FILE):
            write_atomically(self.folder / CURVE_FILE, curve_png(self.history, self.as_given))

    def close(self) -> None:
        with self._sparing(TENSORBOARD):
            self.model.logger.close()
        threading.excepthook = self._usual_hook

    @contextlib.contextmanager
    def _sparing(self, name: str) -> Iterator[None]:
        """Training goes on without a file that it does not need, such as one open in a spreadsheet."""
        try:
            yield
        except (InputError, OSError) as error:
            if name not in self._warned:
                self._warned.add(name)
                print(f"warning: {name} is left out of date for now: {error}", file=sys.stderr)

    def play(self, against: str, games: int) -> Evaluation:
        """The policy as it is now, at the largest table."""
        config = self.model.config
        return evaluate(
            self.model.agent(),
            against,
            **self.model.spec.keywords,
            games=games,
            seed=config.seed,
            paired=config.evaluation.paired,
            threads=config.threads,
            allow_code=self.model.allow_code,
        )

    def _passed(self, parts: int) -> bool:
        """Whether the last update has ended one of so many equal parts of the run."""
        steps = self.model.config.steps
        return min(self.model.num_timesteps, steps) * parts // steps > self._before * parts // steps

    def _on_rollout_start(self) -> None:
        config, now = self.model.config, self.model.num_timesteps
        if self._passed(config.evaluation.points) or self._passed(LOG_ROWS):
            self._log()
        if now // config.checkpoint_every > self._before // config.checkpoint_every:
            self._save()
        self.model.logger.forget_written()
        self._before, self._started = now, time.perf_counter()

    def _on_step(self) -> bool:
        self.seconds += time.perf_counter() - self._started
        self.logger.record("time/seconds", self.seconds)
        self.logger.record("time/steps_per_second", self.num_timesteps / self.seconds)
        if self._passed(self.model.config.evaluation.points):
            self._measure()
        return not self.interrupted

    def _save(self) -> None:
        state = callback_state(self.model, self._callbacks)
        notes = {"history": self.history, "seconds": self.seconds, "callbacks": state}
        save_checkpoint(self.model, self.folder, notes)
        for outdated in RESULTS_FILE, CURVE_FILE:  # of a finished run that has been given more steps
            with self._sparing(outdated):
                (self.folder / outdated).unlink(missing_ok=True)
        with self._sparing(AGENT_FILE):  # the checkpoint holds it too, and `finish` insists
            self._write_agent()
        if keep := self.model.config.keep_checkpoints:
            # Any with more steps are damaged, and must not take the place of a whole one.
            reached = [
                path for path in checkpoint_files(self.folder) if int(path.stem) <= self.model.num_timesteps
            ]
            for old in reached[keep:]:
                with self._sparing(old.parent.name):
                    old.unlink()

    def _write_agent(self) -> None:
        if self._written != self.model.num_timesteps:  # a network of the user's own takes seconds
            write_agent(self.model.stored(), self.folder / AGENT_FILE)
            self._written = self.model.num_timesteps

    def _measure(self) -> None:
        settings, spec = self.model.config.evaluation, self.model.spec
        line = f"{self.num_timesteps:>13,} decisions"
        for against in settings.against[-1:]:
            result = self.play(against, settings.point_games or max(1, self.games // 10))
            low, high = result.ci95
            for name, value in ("win_rate", result.win_rate), ("ci95_low", low), ("ci95_high", high):
                self.logger.record(f"eval/{name}", value)
            opponent = self.as_given.evaluation.against[-1]
            line += f"  wins {result.win_rate:.4f} [{low:.4f}, {high:.4f}] against {opponent}"
        agent = self.model.agent()
        if settings.exploitability and not agent.why_not_exact(spec) and exact.is_cheap(spec):
            gain = exact.exploit(agent, spec).gain
            self.logger.record("eval/exploitability", gain)
            line += f"  exploitable by {100 * gain:.3f} points"
        if self.shown:
            print(line, file=sys.stderr, flush=True)

    def _log(self) -> None:
        values = {  # a callback may also log text or figures
            name: float(value)
            for name, value in self.logger.name_to_value.items()
            if isinstance(value, Real) and "csv" not in self.logger.name_to_excluded.get(name, ())
        }
        self.history.append({"steps": self.model.num_timesteps} | values)
        self._write_csv()
        with self._sparing("a callback's log"):
            self.model.dump_logs()

    def _write_csv(self) -> None:
        with self._sparing(CSV_FILE):  # SB3's own writer would start the file again on resuming
            write_csv(self.folder / CSV_FILE, self.history, quoted=False)
