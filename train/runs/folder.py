"""The run folder: choosing it, claiming it, and recording what the run is."""

import contextlib
import importlib.metadata
import json
import platform
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from trevite.agents.stored.agent_file import AGENT_FILE
from trevite.common.errors import InputError
from trevite.common.files import PARTIAL, write_atomically
from trevite.train.config import CONFIG_FILE, Config, load_config
from trevite.train.config.document import dump_yaml

FORMAT = 1
STEP_DIGITS = 13
RUNS = Path("runs")
RUN_FILE, RESULTS_FILE, CSV_FILE, CURVE_FILE = "run.json", "results.json", "progress.csv", "curve.png"
CHECKPOINTS, TENSORBOARD, LOCK = "checkpoints", "tensorboard", ".lock"
OWN_FILES = (CONFIG_FILE, AGENT_FILE, RUN_FILE, RESULTS_FILE, CSV_FILE, CURVE_FILE, CHECKPOINTS, TENSORBOARD)
MAY_CHANGE = {"steps", "checkpoint_every", "threads", "device", "evaluation"}  # on resuming
PACKAGES = (
    "trevite",
    "numpy",
    "numba",
    "torch",
    "stable-baselines3",
    "sb3-contrib",
    "gymnasium",
    "pettingzoo",
)


def default_folder(name: str, resume: bool) -> Path:
    """`runs/<name>-<n>`: the last in use for `resume`; else a new one, made now to reserve it."""
    endings = [path.name[len(name) + 1 :] for path in RUNS.glob("*") if path.name.startswith(f"{name}-")]
    number = max((int(ending) for ending in endings if ending.isdecimal()), default=0)
    if resume and not number:
        raise InputError(f"there is no {RUNS / name}-N to resume: name the run's folder with --out")
    if not resume:
        RUNS.mkdir(exist_ok=True)
    while not resume:
        number += 1
        with contextlib.suppress(FileExistsError):
            (RUNS / f"{name}-{number}").mkdir()
            break
    return RUNS / f"{name}-{number}"


def checkpoint_files(folder: Path) -> list[Path]:
    """The run's checkpoints, newest first. Each is named after its step."""
    return sorted((folder / CHECKPOINTS).glob("[0-9]" * STEP_DIGITS + ".safetensors"), reverse=True)


def resume_command(folder: Path) -> str:
    # The folder's bare name could be taken for a shipped config's.
    return f"trevite train {shlex.quote(str(folder / CONFIG_FILE))} --resume"


def _flat(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if key == "opponents":  # their order decides which tables they sit at
            value = list(value.items())
        nested = isinstance(value, dict) and key in ("network", "ppo", "mmd", "pool")
        yield from _flat(value, f"{key}.") if nested else [(prefix + key, value)]


def check_folder(folder: Path, config: Config, resume: bool) -> None:
    """Refuse a folder that this run would damage."""
    try:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and a run needs a folder")
        taken = [name for name in OWN_FILES if (folder / name).exists()]
    except OSError as error:
        raise InputError(f"cannot use the folder {folder}: {error.strerror}") from None
    if taken and not (resume and CONFIG_FILE in taken):
        advice = (
            "add --resume to go on with it, or choose another --out" if not resume else "choose another --out"
        )
        raise InputError(f"{folder} already holds a run ({taken[0]}): {advice}")
    if taken:
        stored = load_config(folder / CONFIG_FILE)
        before, now = (
            dict(_flat(each.model_dump(mode="json", exclude=MAY_CHANGE))) for each in (stored, config)
        )
        for key, value in now.items():
            if value != before[key]:
                raise InputError(
                    f"{folder} was started with {key}: {before[key]}, not {value}. "
                    f"To go on as it was, run: {resume_command(folder)}"
                )
        saved = checkpoint_files(folder)
        if AGENT_FILE in taken and not saved:
            raise InputError(f"{folder} has an agent and no checkpoint: go on in a new run, with start_from")
        if saved and config.steps < min(stored.steps, int(saved[0].stem)):
            raise InputError(f"{folder} has already made {int(saved[0].stem):,} decisions: raise steps")


@contextlib.contextmanager
def locked(folder: Path, doing: str) -> Iterator[None]:
    """Make the folder, and hold it against other processes, which would be `doing` something there."""
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is {doing} in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def claim(folder: Path, config: Config, resume: bool) -> Iterator[None]:
    """Hold the folder, and write down the config and the versions."""
    with locked(folder, "training"):
        check_folder(folder, config, resume)
        for leftover in (*folder.glob(f".*{PARTIAL}"), *folder.glob(f"{CHECKPOINTS}/.*{PARTIAL}")):
            leftover.unlink()
        write_atomically(folder / CONFIG_FILE, dump_yaml(config.model_dump(mode="json")))
        if not (folder / RUN_FILE).exists():
            versions = {name: importlib.metadata.version(name) for name in PACKAGES}
            about = {"format": FORMAT, "command": [Path(sys.argv[0]).name, *sys.argv[1:]]}
            about |= {
                "platform": platform.platform(),
                "versions": {"python": platform.python_version()} | versions,
            }
            write_atomically(folder / RUN_FILE, json.dumps(about, indent=2) + "\n")
        yield
