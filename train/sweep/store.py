"""The sweep's folder. A trial's own folder is a stored agent, and is finished once it holds trial.json."""

import contextlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path

from trevite.common.errors import InputError, parse
from trevite.common.files import read_bytes, write_atomically
from trevite.train.config import CONFIG_FILE
from trevite.train.config.document import dump_yaml
from trevite.train.runs.folder import LOCK, locked
from trevite.train.sweep.trial import KEPT, Finished, Measures, Trial

TRIALS, TRIAL_FILE = "trials", "trial.json"
MOST_BYTES = 1 << 20

log = logging.getLogger(__name__)


@contextlib.contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """Hold a new folder, or with `resume` a sweep's, against other processes."""
    present = {path.name for path in folder.glob("*")} - {LOCK}
    if present and TRIALS not in present:
        raise InputError(f"{folder} holds other files than a sweep's: choose another --out")
    if present and not resume:
        raise InputError(f"{folder} already holds a sweep: add --resume to go on, or choose another --out")
    with locked(folder, "running the sweep"):
        yield


def trial_folder(folder: Path, trial: Trial) -> Path:
    return folder / TRIALS / trial.name


def save_trial(folder: Path, trial: Trial, finished: Finished) -> None:
    own = trial_folder(folder, trial)
    for name in KEPT:
        write_atomically(own / name, finished.files[name])
    write_atomically(own / CONFIG_FILE, dump_yaml(trial.config.model_dump(mode="json")))
    write_atomically(own / TRIAL_FILE, finished.measures.model_dump_json(indent=2) + "\n")


def stored_measures(own: Path) -> Measures | None:
    """What the trial in the folder `own` measured, or None if it has yet to be run."""
    if not all((own / name).exists() for name in (TRIAL_FILE, *KEPT)):
        return None
    try:
        return parse(Measures, json.loads(read_bytes(own / TRIAL_FILE, "trial", MOST_BYTES)))
    except (ValueError, RecursionError) as error:
        log.warning("%s cannot be read (%s), so its trial is run again.", own / TRIAL_FILE, error)
        return None
