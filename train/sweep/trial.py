"""One training run as a job: all that it needs goes with it, and all that it makes comes back."""

import hashlib
import json
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from trevite.agents.loading import open_agent
from trevite.agents.stored import agent_file
from trevite.common.errors import Checked, FieldError, InputError, Real, Whole
from trevite.common.files import read_bytes
from trevite.train.config import Config
from trevite.train.config.loading import renamed
from trevite.train.config.settings import POOL, SELF
from trevite.train.runs.folder import CSV_FILE, CURVE_FILE, RUN_FILE
from trevite.train.runs.run import train

KEPT = (agent_file.AGENT_FILE, CSV_FILE, CURVE_FILE, RUN_FILE)

# Torch's generator and thread count belong to the process, so runs on two of its threads would not repeat.
_ONE_AT_A_TIME = threading.Lock()


class Measures(Checked):
    """What a finished trial measured. Win rates follow the order of the config's `evaluation.against`."""

    format: Literal[1] = 1
    steps: Whole
    steps_per_second: Real
    win_rates: list[tuple[Real, Real, Real]]  # each with the ends of its interval
    exploitability: Real | None


@dataclass(frozen=True)
class Trial:
    config: Config
    aliases: dict[str, str]  # for each agent that the config names by path, its name in `files`
    files: dict[str, bytes]
    exploit: bool

    @property
    def name(self) -> str:
        """The same for two trials only if they do the same work, wherever their agents' files lie."""
        config = renamed(self.config, lambda name, _: self.aliases.get(name, name))
        work = json.dumps([config.model_dump(mode="json", exclude={"seed"}), self.exploit])
        return f"{hashlib.sha256(work.encode()).hexdigest()[:10]}-seed-{self.config.seed}"


@dataclass(frozen=True)
class Finished:
    measures: Measures
    files: dict[str, bytes]


class Parcels:
    """The agent files that configs name, each checked and read once."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[str, bytes] | None] = {}

    def pack(self, config: Config, exploit: bool = False) -> Trial:
        aliases: dict[str, str] = {}
        files: dict[str, bytes] = {}
        for field, names in (
            (("opponents",), [name for name in config.opponents if name not in (SELF, POOL)]),
            (("start_from",), [config.start_from] if config.start_from else []),
            (("evaluation", "against"), config.evaluation.against),
        ):
            for name in names:
                try:
                    stored = self._stored(name)
                except InputError as error:
                    raise FieldError(field, str(error)) from None
                if stored:
                    files[aliases.setdefault(name, f"{len(aliases)}-{stored[0]}.safetensors")] = stored[1]
        return Trial(config, aliases, files, exploit)

    def _stored(self, name: str) -> tuple[str, bytes] | None:
        """The hash and content of an agent's file, or None for a built-in agent."""
        if name not in self._read:
            open_agent(name)
            self._read[name], path = None, Path(name)
            if path.is_absolute():  # as loading a config leaves every path
                path = path / agent_file.AGENT_FILE if path.is_dir() else path
                content = read_bytes(path, "agent", agent_file.MOST_BYTES)
                self._read[name] = hashlib.sha256(content).hexdigest()[:16], content
        return self._read[name]


def run_trial(trial: Trial) -> Finished | str:
    """Train in a temporary folder. A run that cannot go on, as when it diverges, gives the cause."""
    from trevite.agents.exact import exploit

    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(prefix="trevite-trial-") as scratch:
        paths = {name: str(Path(scratch, alias)) for name, alias in trial.aliases.items()}
        config = renamed(trial.config, lambda name, _: paths.get(name, name))
        try:
            for name, content in trial.files.items():
                Path(scratch, name).write_bytes(content)
            run = train(config, Path(scratch, "run"), progress=False)
            measures = Measures(
                steps=run.steps,
                steps_per_second=run.steps_per_second,
                win_rates=[(each.win_rate, *each.ci95) for each in run.results.values()],
                exploitability=exploit(run.agent, config.spec).gain if trial.exploit else None,
            )
            return Finished(measures, {name: (run.folder / name).read_bytes() for name in KEPT})
        except (InputError, OSError) as error:
            cause = str(error)
    for name, path in paths.items():
        cause = cause.replace(path, name)
    return cause
