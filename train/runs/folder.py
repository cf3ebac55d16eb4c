"""The run folder: its files, checking it before a run, and recording what the run is."""

import contextlib
import importlib.metadata
import json
import platform
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from trevite.agents.loading import RUNS_CODE
from trevite.agents.stored.agent_file import AGENT_FILE
from trevite.common.errors import FieldError, InputError
from trevite.common.files import PARTIAL, read_bytes, write_atomically
from trevite.common.folders import contents
from trevite.common.progress import say
from trevite.common.types import Json
from trevite.common.validation import StrictModel
from trevite.train.config import CONFIG_FILE, Config, load_config
from trevite.train.config.loading import named_agents
from trevite.train.runs.inputs import INDEX, INPUTS, Inputs, built_in_versions
from trevite.train.runs.own_code import AlgorithmSettings, save_algorithm_file

FORMAT = 1
STEP_DIGITS = 13
MAX_RUN_FILE_BYTES = 1 << 20

RUN_FILE = "run.json"
RESULTS_FILE = "results.json"
CSV_FILE = "progress.csv"
CURVE_FILE = "curve.png"
CHECKPOINTS = "checkpoints"
TENSORBOARD = "tensorboard"
RUN_FILES = (CONFIG_FILE, AGENT_FILE, RUN_FILE, RESULTS_FILE, CSV_FILE, CURVE_FILE)
RUN_FOLDERS = (CHECKPOINTS, TENSORBOARD, INPUTS)

MAY_CHANGE_ON_RESUME = {"steps", "checkpoint_every", "keep_checkpoints", "threads", "device", "evaluation"}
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


def checkpoint_path(folder: Path, steps: int) -> Path:
    return folder / CHECKPOINTS / f"{steps:0{STEP_DIGITS}}.safetensors"


def checkpoint_files(folder: Path) -> list[Path]:
    """The run's checkpoints, newest first. Each is named after its step."""
    return sorted((folder / CHECKPOINTS).glob("[0-9]" * STEP_DIGITS + ".safetensors"), reverse=True)


def resume_command(folder: Path, config: Config, allow_code: bool = False) -> str:
    names_a_class = config.has_own_algorithm or config.network.extractor or config.network.memory_class
    names_code = names_a_class or any(name.startswith(RUNS_CODE) for name in named_agents(config))
    permission = " --allow-code" if names_code or allow_code else ""
    # The folder's bare name could be taken for a shipped config's.
    return f"trevite train {shlex.quote(str(folder / CONFIG_FILE))} --resume{permission}"


def check_folder(folder: Path, config: Config, resume: bool, algorithm: AlgorithmSettings) -> Inputs:
    """Refuse a folder that this run would damage, and return the agents that the run is to meet."""
    present = [name for name in RUN_FILES + RUN_FOLDERS if name in contents(folder)]
    if not present:
        return Inputs().add(config, built_in_versions(config.spec.game), _idle_opponents(config))
    if not resume:
        advice = "add --resume to go on with it, or choose another --out"
        raise InputError(f"{folder} already holds a run ({present[0]}): {advice}")
    if CONFIG_FILE not in present:
        raise InputError(f"{folder} already holds a run ({present[0]}): choose another --out")

    stored = load_config(folder / CONFIG_FILE)
    checkpoints = checkpoint_files(folder)
    if not checkpoints and {AGENT_FILE, RESULTS_FILE} & set(present):
        raise InputError(f"{folder} has an agent and no checkpoint: go on in a new run, with start_from")
    if checkpoints and config.steps < min(stored.steps, int(checkpoints[0].stem)):
        raise InputError(f"{folder} has already made {int(checkpoints[0].stem):,} decisions: raise steps")
    inputs = _stored_inputs(folder, stored, config)
    with_defaults = {
        "algorithm_kwargs": algorithm.defaults | stored.algorithm_kwargs
    }  # of arguments added since
    _refuse_changed_keys(folder, stored.model_copy(update=with_defaults), config, inputs)
    for name in inputs.named_by(config).changed_paths():
        say(f"warning: {name} has changed; the run goes on with its own copy of it")
    return inputs


def _refuse_changed_keys(folder: Path, stored: Config, config: Config, inputs: Inputs) -> None:
    before = _fixed_keys(inputs.pinned(stored))
    for key, value in _fixed_keys(inputs.pinned(config)).items():
        if value != before[key]:
            was, wanted = (_fixed_keys(version)[key] for version in (stored, config))
            raise InputError(
                f"{folder} was started with {key}: {was}, not {wanted}. "
                f"To change that, start a new run. To go on as it was, run: {resume_command(folder, stored)}"
            )


def _fixed_keys(config: Config) -> Json:
    """The value of each dotted key that may not change on resuming."""
    fixed: Json = {}
    for key, value in config.model_dump(mode="json", exclude=MAY_CHANGE_ON_RESUME).items():
        if isinstance(getattr(config, key), StrictModel):
            fixed |= {f"{key}.{inner_key}": inner_value for inner_key, inner_value in value.items()}
        elif key == "opponents":  # their order decides which tables they sit at
            fixed[key] = list(value.items())
        else:
            fixed[key] = value
    return fixed


def _idle_opponents(config: Config) -> set[str]:
    return {name for name, share in config.opponents.items() if not share}


def _stored_inputs(folder: Path, stored: Config, config: Config) -> Inputs:
    """The run's own copies, and those of any agents that `config` adds to the evaluation."""
    not_needed = _idle_opponents(config)
    if config.start_from and checkpoint_files(folder):
        not_needed.add(config.start_from)
    versions = built_in_versions(config.spec.game)
    if (folder / INPUTS / INDEX).exists():
        return Inputs.load(folder).add(config, versions, not_needed)
    # A folder of the first release has no copies, and met the first version of each built-in agent.
    inputs = Inputs().add(stored, built_in_versions(stored.spec.game, first=True), named_agents(stored))
    try:
        return inputs.add(config, versions, not_needed)
    except FieldError as error:
        advice = f"put it back, or give its new path in {folder / CONFIG_FILE}"
        raise InputError(f"{error}. This run holds no copy of that agent: {advice}") from None


@contextlib.contextmanager
def begun(folder: Path, config: Config, config_text: str, inputs: Inputs, facts: Json) -> Iterator[None]:
    """Write down all that the run needs to go on, and the versions that it began with.

    If a new run fails within the block before its first checkpoint, it has nothing to go on from, so its
    files are removed and the folder is free for the next try.
    """
    is_new = not (folder / CONFIG_FILE).exists()
    for leftover in (*folder.glob(f".*{PARTIAL}"), *folder.glob(f"{CHECKPOINTS}/.*{PARTIAL}")):
        leftover.unlink()
    try:
        inputs.save(folder)
        save_algorithm_file(config, folder / INPUTS)
        write_atomically(folder / CONFIG_FILE, config_text)
        if not (folder / RUN_FILE).exists():
            _write_run_file(folder, _about_this_process() | {"algorithm": config.algorithm} | facts)
        yield
    except Exception:
        if is_new and not checkpoint_files(folder):
            _remove_run(folder)
        raise


def record_facts(folder: Path, facts: Json) -> None:
    """Bring `run.json` up to date with what the algorithm says about itself."""
    content = read_bytes(folder / RUN_FILE, "run's record", MAX_RUN_FILE_BYTES)
    try:
        recorded = dict(json.loads(content))
    except (ValueError, TypeError):
        raise InputError("it is no longer a JSON object") from None
    if recorded | facts != recorded:
        _write_run_file(folder, recorded | facts)


def _about_this_process() -> Json:
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    return {
        "format": FORMAT,
        "command": [Path(sys.argv[0]).name, *sys.argv[1:]],
        "platform": platform.platform(),
        "versions": {"python": platform.python_version()} | versions,
    }


def _write_run_file(folder: Path, content: Json) -> None:
    write_atomically(folder / RUN_FILE, json.dumps(content, indent=2) + "\n")


def _remove_run(folder: Path) -> None:
    """`check_folder` found none of these names, so all are the run's."""
    for name in RUN_FILES:
        with contextlib.suppress(OSError):
            (folder / name).unlink()
    for name in RUN_FOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)
