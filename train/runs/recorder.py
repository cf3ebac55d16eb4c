"""What a run writes as it goes: logs, the points of the learning curve, checkpoints and the agent."""

import csv
import io
import time
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from trevite.agents import exact
from trevite.agents.stored.agent_file import AGENT_FILE, write_agent
from trevite.arena import evaluate
from trevite.arena.evaluation import Evaluation
from trevite.common.types import Json
from trevite.common.files import write_atomically
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.runs.checkpoint import save_checkpoint
from trevite.train.runs.folder import CSV_FILE, CURVE_FILE, RESULTS_FILE, TENSORBOARD
from trevite.train.runs.progress import Bar
from trevite.train.runs.tensorboard_log import TensorBoardLog, numbers

LOG_ROWS = 100


class Recorder(BaseCallback):
    """`seconds` counts playing and learning, and leaves out evaluation and writing."""

    model: SelfPlayPPO

    def __init__(self, model: SelfPlayPPO, folder: Path, notes: Json, bar: Bar) -> None:
        super().__init__()
        self.model, self.folder, self.bar = model, folder, bar
        self.history: list[dict[str, float]] = notes.get("history", [])
        self.seconds: float = notes.get("seconds", 0.0)
        self.interrupted = False
        self._before = self._saved = model.num_timesteps
        self._started = 0.0
        config = model.config
        self.games = config.evaluation.games or (1000 if model.spec.game.simultaneous else 200_000)
        model.set_logger(Logger(None, [TensorBoardLog(folder / TENSORBOARD, model.num_timesteps)]))

    def play(self, against: str, games: int) -> Evaluation:
        """The policy as it is now, at the largest table."""
        spec, config = self.model.spec, self.model.config
        table: Json = {"game": spec.game.id, "players": spec.players, "rules": config.rules}
        return evaluate(
            self.model.snapshot(),
            against,
            **table,
            games=games,
            seed=config.seed,
            paired=config.evaluation.paired,
        )

    def _on_rollout_start(self) -> None:
        self._started = time.perf_counter()

    def _on_step(self) -> bool:
        self.seconds += time.perf_counter() - self._started
        config, before, now = self.model.config, self._before, self.num_timesteps
        self._before = now

        def passed(parts: int) -> bool:
            return min(now, config.steps) * parts // config.steps > before * parts // config.steps

        at_point = passed(config.evaluation.points)
        if at_point:
            self._measure()
        if at_point or passed(LOG_ROWS):
            self._log()
        if now // config.checkpoint_every > before // config.checkpoint_every:
            self._save()
        return not self.interrupted

    def _on_training_end(self) -> None:
        if self._saved < self.model.num_timesteps:
            self._save()

    def _save(self) -> None:
        self._saved = self.model.num_timesteps
        save_checkpoint(self.model, self.folder, {"history": self.history, "seconds": self.seconds})
        for outdated in RESULTS_FILE, CURVE_FILE:  # of a finished run that has been given more steps
            (self.folder / outdated).unlink(missing_ok=True)
        write_agent(self.model.snapshot(), self.folder / AGENT_FILE)

    def _measure(self) -> None:
        settings, spec = self.model.config.evaluation, self.model.spec
        line = f"{self.num_timesteps:>13,} decisions"
        for against in settings.against[-1:]:
            result = self.play(against, settings.point_games or max(1, self.games // 10))
            low, high = result.ci95
            for name, value in ("win_rate", result.win_rate), ("ci95_low", low), ("ci95_high", high):
                self.logger.record(f"eval/{name}", value)
            line += f"  wins {result.win_rate:.4f} [{low:.4f}, {high:.4f}] against {against}"
        if settings.exploitability and exact.is_cheap(spec):
            gain = exact.exploit(self.model.snapshot(), spec).gain
            self.logger.record("eval/exploitability", gain)
            line += f"  exploitable by {100 * gain:.3f} points"
        self.bar.say(line)

    def _log(self) -> None:
        self.logger.record("time/seconds", self.seconds)
        self.logger.record("time/steps_per_second", self.num_timesteps / self.seconds)
        values = numbers(self.logger.name_to_value)
        self.history.append({"steps": self.num_timesteps} | values)
        self._write_csv()
        self.logger.dump(self.num_timesteps)

    def _write_csv(self) -> None:
        # SB3's own CSV writer would start the file again on resuming.
        text = io.StringIO()
        writer = csv.DictWriter(
            text, list({name: None for row in self.history for name in row}), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(self.history)
        write_atomically(self.folder / CSV_FILE, text.getvalue())
