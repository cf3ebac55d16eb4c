"""What a run does between updates: it evaluates for the learning curve, logs, and saves checkpoints."""

import time
from pathlib import Path

from trevite.agents import exact
from trevite.agents.loading import opponents_at
from trevite.agents.stored.agent_file import AGENT_FILE
from trevite.agents.stored.writing import write_agent
from trevite.arena import evaluate
from trevite.arena.evaluation import Evaluation
from trevite.common.compute.cpu_clock import cpu_seconds
from trevite.common.files import write_atomically
from trevite.common.progress import say
from trevite.common.types import Json
from trevite.train.config import Config
from trevite.train.learner import Learner
from trevite.train.runs.checkpoint import save_checkpoint
from trevite.train.runs.curve import curve_png
from trevite.train.runs.folder import CURVE_FILE, RESULTS_FILE, checkpoint_files, record_facts
from trevite.train.runs.logs import RunLog

LOG_ROWS = 100  # in a whole run, besides those of the evaluations


class Recorder:
    """A `Learner`'s monitor.

    It evaluates straight after an update, so that callbacks can read the result. It logs and saves just
    before the next one, so that what they did is kept.

    :param as_given: the learner's config with the user's own names for its agents
    :param notes: from the checkpoint that the run goes on from
    :param progress: print each evaluation
    """

    def __init__(self, learner: Learner, as_given: Config, folder: Path, notes: Json, progress: bool) -> None:
        self.interrupted = False
        #: Spent playing and learning, without evaluating and writing.
        self.seconds: float = notes.get("seconds", 0.0)
        self._cpu_seconds: float = notes.get("cpu_seconds", 0.0)
        self._learner = learner
        self._config = learner.config
        self._as_given = as_given
        self._folder = folder
        self._progress = progress
        self._log = RunLog(learner.logger, folder, notes.get("history", []), learner.steps)
        self._steps_before_update = learner.steps
        self._steps_of_agent_file = -1
        self._update_started = 0.0
        self._cpu_at_update_start = 0.0

    def before_update(self) -> None:
        steps = self._learner.steps
        if self._ended_a_part(self._config.evaluation.points) or self._ended_a_part(LOG_ROWS):
            self._log.add_row(steps)
        every = self._config.checkpoint_every
        if steps // every > self._steps_before_update // every:
            self._save()
        elif steps > self._steps_before_update == 0:
            # State that no checkpoint can hold is refused now, and not after hours.
            self._learner.algorithm.checkpoint_state(self._learner.collector)
        self._learner.logger.forget_written()
        self._steps_before_update = steps
        self._update_started = time.perf_counter()
        self._cpu_at_update_start = cpu_seconds()

    def after_update(self) -> bool:
        self.seconds += time.perf_counter() - self._update_started
        self._cpu_seconds += cpu_seconds() - self._cpu_at_update_start
        logger = self._learner.logger
        logger.record("time/seconds", self.seconds)
        logger.record("time/cpu_seconds", self._cpu_seconds)
        logger.record("time/steps_per_second", self._learner.steps / self.seconds)
        if self._ended_a_part(self._config.evaluation.points):
            self._evaluate_for_curve()
        return not self.interrupted

    def end_training(self) -> None:
        """Log and save the last update, if there was one."""
        if self._steps_before_update < self._learner.steps:
            self._log.add_row(self._learner.steps)
            self._save()

    def finish(self) -> None:
        """Write the agent, the log and the curve as they finally stand."""
        self._write_agent()
        self._log.write_csv()
        with self._log.optional(CURVE_FILE):
            write_atomically(self._folder / CURVE_FILE, curve_png(self._log.history, self._as_given))

    def close(self) -> None:
        self._log.close()

    def evaluate(self, against: str, games: int) -> Evaluation:
        """The agent as it is now, at the largest table."""
        return evaluate(
            self._learner.evaluated_agent(),
            against,
            **self._config.spec.keywords,
            games=games,
            seed=self._config.seed,
            paired=self._is_paired(against),
            threads=self._config.threads,
            allow_code=self._learner.allow_code,
        )

    def _is_paired(self, against: str) -> bool:
        """By default it is, unless the opponents make slow calls, which pairing would double."""
        if self._config.evaluation.paired is not None:
            return self._config.evaluation.paired
        opponents = opponents_at(against, self._config.spec, self._learner.allow_code)
        return not any(opponent.concurrency for opponent in opponents)

    def _ended_a_part(self, parts: int) -> bool:
        """Whether the last update has ended one of so many equal parts of the run."""
        total = self._config.steps
        return min(self._learner.steps, total) * parts // total > self._steps_before_update * parts // total

    def _evaluate_for_curve(self) -> None:
        settings = self._config.evaluation
        spec = self._config.spec
        logger = self._learner.logger
        line = f"{self._learner.steps:>13,} decisions"
        if settings.against:
            result = self.evaluate(settings.against[-1], self._config.curve_games)
            low, high = result.ci95
            logger.record("eval/win_rate", result.win_rate)
            logger.record("eval/ci95_low", low)
            logger.record("eval/ci95_high", high)
            opponent = self._as_given.evaluation.against[-1]
            line += f"  wins {result.win_rate:.4f} [{low:.4f}, {high:.4f}] against {opponent}"
        agent = self._learner.evaluated_agent()
        if settings.exploitability and not agent.why_not_exact(spec) and exact.is_cheap(spec):
            gain = exact.exploit(agent, spec).gain
            logger.record("eval/exploitability", gain)
            line += f"  exploitable by {100 * gain:.3f} points"
        if self._progress:
            say(line)

    def _save(self) -> None:
        notes = {"history": self._log.history, "seconds": self.seconds, "cpu_seconds": self._cpu_seconds}
        save_checkpoint(self._learner, self._folder, notes)
        for outdated in RESULTS_FILE, CURVE_FILE:  # of a finished run that has been given more steps
            with self._log.optional(outdated):
                (self._folder / outdated).unlink(missing_ok=True)
        with self._log.optional(AGENT_FILE):  # the checkpoint holds it too, and `finish` insists
            self._write_agent()
        with self._log.optional("run.json"):
            record_facts(self._folder, self._learner.algorithm.run_facts())
        self._remove_old_checkpoints()

    def _remove_old_checkpoints(self) -> None:
        if keep := self._config.keep_checkpoints:
            # Any with more steps are damaged, and must not take the place of a whole one.
            reached = [
                path for path in checkpoint_files(self._folder) if int(path.stem) <= self._learner.steps
            ]
            for old in reached[keep:]:
                with self._log.optional(old.parent.name):
                    old.unlink()

    def _write_agent(self) -> None:
        if self._steps_of_agent_file != self._learner.steps:  # an export to ONNX takes seconds
            write_agent(self._learner.stored_agent(), self._folder / AGENT_FILE)
            self._steps_of_agent_file = self._learner.steps
