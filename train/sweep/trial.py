"""One training run as a job: all that it needs goes with it, and all that it makes comes back."""

import contextlib
import hashlib
import json
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from trevite.agents import exact
from trevite.agents.stored.agent_file import AGENT_FILE, MAX_BYTES
from trevite.arena.cluster import report_progress
from trevite.common.errors import InputError
from trevite.common.files import read_bytes, write_atomically
from trevite.common.types import Json
from trevite.common.validation import Real, StrictModel, Whole
from trevite.train.config import Config
from trevite.train.config.loading import code_file, named_agents
from trevite.train.config.unused import unused_keys, without_unused
from trevite.train.runs.folder import CSV_FILE, CURVE_FILE, RUN_FILE
from trevite.train.runs.inputs import Inputs
from trevite.train.runs.own_code import AlgorithmSettings
from trevite.train.runs.run import train

KEPT_FILES = (AGENT_FILE, CSV_FILE, CURVE_FILE, RUN_FILE)

# The config's keys when trials were first stored, by section. Never add to these: it would rename them all.
FIRST_KEYS = {
    "": "format game players rules steps checkpoint_every tables threads device algorithm opponents shaping "
    "start_from network ppo mmd pool evaluation",
    "network": "hidden activation slots",
    "ppo": "rollout batch_size n_epochs learning_rate ent_coef clip_range gamma gae_lambda vf_coef "
    "max_grad_norm normalize_advantage",
    "mmd": "magnet_coef magnet_rate proximal_coef",
    "pool": "size every",
    "evaluation": "against games paired points point_games exploitability",
}
# What a key that is left open counts as in a trial's name.
FIRST_DEFAULTS = {"threads": 1, "paired": False}

# CPU time is measured for the whole process, so trials on two of its threads would count each other's.
_ONE_AT_A_TIME = threading.Lock()


class Measures(StrictModel):
    """What a finished trial measured.

    :param steps: the decisions that it trained on
    :param win_rates: against each of the config's `evaluation.against`, with the ends of the 95% interval
    :param exploitability: the gain of an exact best response, if that is the sweep's score
    """

    format: Literal[1] = 1
    steps: Whole
    steps_per_second: Real
    win_rates: list[tuple[Real, Real, Real]]
    exploitability: Real | None


@dataclass(frozen=True)
class Trial:
    config: Config
    inputs: Inputs
    exploit: bool
    allow_code: bool = False
    code_digests: tuple[str, ...] = ()  # of each file of code that the config names
    algorithm_code: bytes | None = None  # the file of a user's algorithm
    algorithm: AlgorithmSettings = field(default_factory=AlgorithmSettings)

    @property
    def name(self) -> str:
        """The same for two trials only if they do the same work, wherever their agents' files lie."""
        # A first version goes by its plain name, as it did before there was a second.
        later = {
            name: version for name, version in self.inputs.versions.items() if not version.endswith("-v0")
        }
        config = replace(self.inputs, versions=later).pinned(self.config)
        work = json.dumps([_naming_keys(config), self.exploit, *self.code_digests])
        return f"{hashlib.sha256(work.encode()).hexdigest()[:10]}-seed-{self.config.seed}"

    @property
    def effective_config(self) -> Config:
        """Without the keys that have no effect in it, and are set for the sweep's other points."""
        return without_unused(self.config, unused_keys(self.config, self.algorithm.uses_ppo_settings))


def _naming_keys(section: StrictModel, section_name: str = "") -> Json:
    """The keys that name a trial: the first ones, and any other that is not at its default."""
    naming = section.model_dump(mode="json", exclude={"seed"})
    for key, value in section:
        if key not in FIRST_KEYS[section_name].split():
            if value == type(section).model_fields[key].default:
                naming.pop(key, None)
        elif key in FIRST_KEYS:
            naming[key] = _naming_keys(value, key)
        elif key in FIRST_DEFAULTS and value is None:
            naming[key] = FIRST_DEFAULTS[key]
    return naming


def code_digests(config: Config) -> tuple[str, ...]:
    """A hash of each Python file and SB3 model that `config` names: a changed one makes a new trial."""
    classes = [name for name in (config.network.memory_class, config.network.extractor) if name]
    paths = []
    for name in (
        *named_agents(config),
        *(f"py:{name.removeprefix('py:')}" for name in classes),
        config.algorithm,
    ):
        if name.startswith("sb3:"):
            model = name.removeprefix("sb3:")
            paths += [Path(model), Path(f"{model}.zip")]
        elif name.startswith("py:"):
            module = name.removeprefix("py:").rpartition(":")[0]
            paths.append(code_file(name) or Path(f"{module.replace('.', '/')}.py"))
    contents = (read_bytes(path, "code", MAX_BYTES) for path in paths if path.is_file())
    return tuple(hashlib.sha256(content).hexdigest() for content in contents)


class FinishedTrial(NamedTuple):
    measures: Measures
    files: dict[str, bytes]


def run_trial(trial: Trial) -> FinishedTrial | str:
    """Train in a temporary folder. A run that cannot go on, as when it diverges, gives the cause."""
    try:
        with (
            _ONE_AT_A_TIME,
            tempfile.TemporaryDirectory(prefix="trevite-trial-") as scratch,
            _with_algorithm_file(trial) as config,
            trial.inputs.opened(config) as opened,
        ):
            run = train(opened.config, scratch, progress=report_progress, allow_code=trial.allow_code)
            held_names = dict(zip(config.evaluation.against, opened.config.evaluation.against, strict=True))
            results = [run.results[name] for name in held_names.values()]
            measures = Measures(
                steps=run.steps,
                steps_per_second=run.steps_per_second,
                win_rates=[(result.win_rate, *result.ci95) for result in results],
                exploitability=exact.exploit(run.agent, config.spec).gain if trial.exploit else None,
            )
            return FinishedTrial(measures, {name: (run.folder / name).read_bytes() for name in KEPT_FILES})
    except (InputError, OSError) as error:
        return str(error)


@contextlib.contextmanager
def _with_algorithm_file(trial: Trial) -> Iterator[Config]:
    """The trial's config. Where this machine lacks the algorithm's very file, it names a copy."""
    config = trial.effective_config
    file = code_file(config.algorithm)
    if file is None or trial.algorithm_code is None:
        yield config
    elif file.is_file() and file.read_bytes() == trial.algorithm_code:
        yield config  # so that it finds the modules beside it
    else:
        with tempfile.TemporaryDirectory(prefix="trevite-code-") as scratch:
            copy = Path(scratch, file.name)
            write_atomically(copy, trial.algorithm_code)
            yield config.model_copy(update={"algorithm": f"py:{copy}:{config.algorithm_label}"})
