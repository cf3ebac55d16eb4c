"""One training run, from a config to a folder with an agent and its results."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trevite.agents.stored.agent_file import AGENT_FILE, read_agent, write_agent
from trevite.agents.loading import resolve
from trevite.agents.stored.network import Network
from trevite.agents.stored.pretrained import NAME as PRETRAINED
from trevite.agents.stored.pretrained import pretrained_agent
from trevite.arena.evaluation import Evaluation
from trevite.common.types import Json
from trevite.common.errors import FieldError, InputError
from trevite.common.files import write_atomically
from trevite.train.runs import folder as folders
from trevite.train.config import CONFIG_FILE, Config, Source, find_config, load_config

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback


@dataclass(frozen=True)
class Run:
    folder: Path
    steps: int
    steps_per_second: float
    results: dict[str, Evaluation]  # by opponent
    agent: Network

    def to_json(self) -> Json:
        results = {name: result.to_json() for name, result in self.results.items()}
        return {
            "run": str(self.folder),
            "steps": self.steps,
            "steps_per_second": self.steps_per_second,
            "results": results,
        }


class Interrupted(KeyboardInterrupt):
    """The run was stopped, and saved first. The message says how to go on."""


def _choose_folder(source: Source, config: Config, resume: bool) -> Path:
    if not isinstance(source, str | Path):
        return folders.default_folder(config.spec.game.name, resume)
    path = find_config(source)
    if resume and path.name == CONFIG_FILE and (path.parent / folders.RUN_FILE).exists():
        return path.parent
    return folders.default_folder(config.spec.game.name if path.name == CONFIG_FILE else path.stem, resume)


def _check_baselines(config: Config) -> None:
    try:
        for name in config.evaluation.against:
            resolve(name, config.spec)
    except InputError as error:
        raise FieldError(("evaluation", "against"), str(error)) from None


def _first_agent(config: Config) -> Network | None:
    if config.start_from is None:
        return None
    try:
        shipped = config.start_from in ("pretrained", PRETRAINED)
        return pretrained_agent(config.spec) if shipped else read_agent(config.start_from)
    except InputError as error:
        raise FieldError("start_from", str(error)) from None


def train(
    config: Source,
    out: Path | str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = True,
    callback: "BaseCallback | list[BaseCallback] | None" = None,
) -> Run:
    """Train an agent, and evaluate it against the baselines.

    :param config: a shipped config's name, a path, or the config as a dict
    :param out: the run folder; by default a new one under `runs/`
    :param overrides: changes to the config, by dotted key: `{"ppo.n_epochs": 2}`
    :param resume: go on from the last checkpoint in `out`
    :param progress: show a bar and the curve's points on standard error
    :param callback: a Stable-Baselines3 callback or a list of them, which step after each update
    """
    settings = load_config(config, overrides)
    callbacks = callback if isinstance(callback, list) else [callback] if callback else []
    folder = Path(out) if out is not None else _choose_folder(config, settings, resume) if resume else None
    if folder is not None:
        folders.check_folder(folder, settings, resume)
    _check_baselines(settings)
    first = None if folder and folders.checkpoint_files(folder) else _first_agent(settings)

    # Torch takes seconds to import, so bad input is refused first.
    from trevite.train.ppo.algorithm import SelfPlayPPO
    from trevite.train.runs.checkpoint import load_checkpoint
    from trevite.train.runs.curve import curve_png
    from trevite.train.runs.machine import on_interrupt, using_threads
    from trevite.train.runs.progress import Bar
    from trevite.train.runs.recorder import Recorder

    with using_threads(settings.threads):
        model = SelfPlayPPO(settings)
        if first is not None:
            model.start_from(first)
        folder = folder or _choose_folder(config, settings, resume)
        with folders.claim(folder, settings, resume):
            notes = load_checkpoint(model, folder)
            if not notes and first is None and (first := _first_agent(settings)):  # no checkpoint was whole
                model.start_from(first)
            bar = Bar(str(model.spec), settings.steps, model.num_timesteps, progress)
            recorder = Recorder(model, folder, notes, bar)
            with bar.showing(), on_interrupt(lambda: setattr(recorder, "interrupted", True)):
                model.learn(settings.steps, [recorder, bar, *callbacks])
            if recorder.interrupted:
                steps, command = model.num_timesteps, folders.resume_command(folder)
                raise Interrupted(f"Saved after {steps:,} decisions. To go on, run: {command}")
            write_agent(model.snapshot(), folder / AGENT_FILE)
            write_atomically(folder / folders.CURVE_FILE, curve_png(recorder.history, settings))
            results = {name: recorder.play(name, recorder.games) for name in settings.evaluation.against}
            run = Run(
                folder,
                model.num_timesteps,
                model.num_timesteps / recorder.seconds,
                results,
                read_agent(folder),
            )
            summary = {"format": folders.FORMAT} | run.to_json()
            write_atomically(folder / folders.RESULTS_FILE, json.dumps(summary, indent=2) + "\n")
    return run
