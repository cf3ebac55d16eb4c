"""The sweep's folder. A trial's own folder is a stored agent, and is finished once it holds trial.json."""

import itertools
import logging
from pathlib import Path
from typing import Literal

from trevite.agents.stored.agent_file import AGENT_FILE, MAX_BYTES
from trevite.agents.stored.tensor_file import NewerFormat, read_tensors
from trevite.agents.stored.writing import FORMAT
from trevite.common.errors import InputError
from trevite.common.files import read_json, write_atomically
from trevite.common.folders import contents
from trevite.common.validation import StrictModel
from trevite.envs.registry import games
from trevite.train.config import CONFIG_FILE
from trevite.train.config.document import dump_yaml
from trevite.train.runs.inputs import built_in_versions
from trevite.train.sweep.settings import SweepSettings
from trevite.train.sweep.trial import FinishedTrial, Measures, Trial

TRIALS = "trials"
DAMAGED = "damaged"
TRIAL_FILE = "trial.json"
RECORD_FILE = "sweep.json"
SWEEP_FILE = "sweep.yaml"
HEADING = "# The sweep in this folder, as trevite last ran it.\n"

log = logging.getLogger(__name__)


class SweepRecord(StrictModel):
    """What each built-in name stood for when the sweep began, by game."""

    format: Literal[1, 2]  # from 2 on, a search counts a failure as the worst score
    versions: dict[str, dict[str, str]]


def check_folder(folder: Path, resume: bool) -> SweepRecord:
    """Refuse any folder but a new one, or with `resume` a sweep's."""
    present = contents(folder)
    if present and not {TRIALS, RECORD_FILE} & present:
        raise InputError(f"{folder} holds other files than a sweep's: choose another --out")
    if present and not resume:
        raise InputError(f"{folder} already holds a sweep: add --resume to go on, or choose another --out")
    if RECORD_FILE in present:
        return read_json(folder / RECORD_FILE, "sweep", SweepRecord)
    versions = {game.id: built_in_versions(game, first=bool(present)) for game in games()}
    return SweepRecord(format=1 if present else 2, versions=versions)


def trial_folder(folder: Path, trial: Trial) -> Path:
    return folder / TRIALS / trial.name


def describe(folder: Path, settings: SweepSettings, record: SweepRecord) -> None:
    """Write down all that the sweep needs to go on. A sweep.yaml that the user put here is left alone."""
    write_atomically(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")
    path = folder / SWEEP_FILE
    if not path.exists() or HEADING.strip().encode() in path.read_bytes():
        data = settings.model_dump(mode="json", exclude_none=True)
        write_atomically(
            path, HEADING + dump_yaml({key: value for key, value in data.items() if value != {}})
        )


def save_trial(folder: Path, trial: Trial, finished: FinishedTrial) -> None:
    """What is left of an earlier try is moved aside, since its agent may be whole."""
    trial_path = trial_folder(folder, trial)
    if trial_path.exists():
        (folder / DAMAGED).mkdir(exist_ok=True)
        new_names = (folder / DAMAGED / f"{trial_path.name}-{number}" for number in itertools.count(1))
        trial_path.rename(next(name for name in new_names if not name.exists()))
    for name, content in finished.files.items():
        write_atomically(trial_path / name, content)
    write_atomically(trial_path / CONFIG_FILE, trial.algorithm.as_yaml(trial.effective_config))
    write_atomically(trial_path / TRIAL_FILE, finished.measures.model_dump_json(indent=2) + "\n")


def stored_measures(trial_path: Path) -> Measures | None:
    """What the trial at `trial_path` measured, or None if that or its agent is missing or damaged."""
    if not (trial_path / TRIAL_FILE).exists():
        return None
    try:
        read_tensors(trial_path / AGENT_FILE, "agent", FORMAT, MAX_BYTES)
        return read_json(trial_path / TRIAL_FILE, "trial", Measures)
    except NewerFormat:
        raise
    except InputError as error:
        log.warning("%s. Its trial is run again, and what is left of it moves to %s/.", error, DAMAGED)
        return None
