"""One training run, from a config to a folder with an agent and its results."""

import contextlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import Trained
from trevite.agents.loading import open_agent, opponents_at
from trevite.agents.stored.agent_file import read_agent
from trevite.arena.evaluation import Evaluation
from trevite.common.errors import FieldError, in_field
from trevite.common.files import write_atomically
from trevite.common.folders import last_folder, reserve
from trevite.common.interrupts import on_interrupt
from trevite.common.progress import counting
from trevite.common.types import Json
from trevite.train.config import CONFIG_FILE, Config, Source, find_config, load_config
from trevite.train.runs import folder as folders

if TYPE_CHECKING:
    from stable_baselines3.common.type_aliases import MaybeCallback


@dataclass(frozen=True)
class Run:
    folder: Path
    steps: int
    steps_per_second: float
    results: dict[str, Evaluation]  # by opponent
    agent: Trained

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


def _run_name(source: Source, config: Config) -> str:
    path = find_config(source) if isinstance(source, str | Path) else Path(CONFIG_FILE)
    return config.spec.game.name if path.name == CONFIG_FILE else path.stem


def _folder_to_resume(source: Source, config: Config) -> Path:
    path = find_config(source) if isinstance(source, str | Path) else Path()
    if path.name == CONFIG_FILE and (path.parent / folders.RUN_FILE).exists():
        return path.parent
    return last_folder(_run_name(source, config))


def _first_agent(config: Config, allow_code: bool) -> Agent | None:
    if config.start_from is None:
        return None
    with in_field("start_from"):
        agent = open_agent(config.start_from, allow_code and config.imitation_steps > 0)
        if config.imitation_steps:
            return agent.for_table(config.spec)
        agent = agent if isinstance(agent, Network) else agent.for_table(config.spec)
        agent = agent if config.observation == agent.observes else agent.for_views()
    if not isinstance(agent, Network):
        advice = "name pretrained, a run or an agent file, or set imitation_steps"
        raise FieldError("start_from", f"{agent.name} has no weights: {advice}")
    return agent


def train(
    config: Source,
    out: Path | str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = True,
    callback: "MaybeCallback" = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    allow_code: bool = False,
) -> Run:
    """Train an agent, and evaluate it against the baselines.

    :param config: a shipped config's name, a path, or the config as a dict
    :param out: the run folder; by default a new one under `runs/`
    :param overrides: changes to the config, by dotted key: `{"ppo.n_epochs": 2}`
    :param resume: go on from the last checkpoint in `out`
    :param progress: show a bar and the curve's points on standard error
    :param callback: a Stable-Baselines3 callback, a function, or a list of them. They step after each update.
    :param policy_kwargs: as in Stable-Baselines3, such as `features_extractor_class`; or `memory_class`
    :param allow_code: permit the config to name code: an extractor, a memory, and `py:` and `sb3:` agents
    """
    settings = load_config(config, overrides)
    out = _folder_to_resume(config, settings) if resume and out is None else out
    with contextlib.ExitStack() as held:
        folder = held.enter_context(reserve(out, _run_name(config, settings)))
        inputs = folders.check_folder(folder, settings, resume)
        pinned, as_named = held.enter_context(inputs.opened(settings))
        with in_field("evaluation", "against"):
            for name in pinned.evaluation.against:
                opponents_at(name, pinned.spec, allow_code)
        first = None if folders.checkpoint_files(folder) else _first_agent(pinned, allow_code)

        # Torch takes seconds to import, so bad input is refused first.
        from trevite.train.ppo.algorithm import SelfPlayPPO
        from trevite.train.ppo.imitation import learn_from
        from trevite.train.runs.callback_state import restore_callbacks
        from trevite.train.runs.checkpoint import load_checkpoint
        from trevite.train.runs.machine import using_threads
        from trevite.train.runs.recorder import Recorder
        from trevite.train.sb3.callbacks import listed_callbacks

        held.enter_context(using_threads(1))
        model = SelfPlayPPO(pinned, None, policy_kwargs, allow_code)
        if settings.threads and model.policy.activation is None:  # torch's sums depend on its threads
            held.enter_context(using_threads(settings.threads))
        callbacks = listed_callbacks(callback, math.ceil(settings.steps / settings.ppo.rollout))
        if first is not None and settings.imitation_steps:
            with counting(
                f"Imitating {first.name}", settings.imitation_steps, progress, "decisions"
            ) as count:
                learn_from(model, first, count)
        elif isinstance(first, Network):
            model.start_from(first)
        notes = load_checkpoint(model, folder)
        if "callbacks" in notes:
            restore_callbacks(model, callbacks, notes["callbacks"])
        model.stored()  # a network that cannot be stored is refused now
        folders.begin(folder, settings, inputs)  # nothing is written before this line
        recorder = Recorder(model, callbacks, settings, folder, notes, progress)
        held.callback(recorder.close)

        def stop() -> None:
            command = f"{folders.resume_command(folder)}{' --allow-code' * allow_code}"
            how = f"run: {command}"
            if callbacks or policy_kwargs:
                own = " and ".join(["callback"] * bool(callbacks) + ["policy_kwargs"] * bool(policy_kwargs))
                how = f"call train again with the same {own}, {'allow_code=True, ' * allow_code}"
                how += f"out={str(folder)!r} and resume=True"
                how += "" if policy_kwargs else f". To go on without the callbacks, run: {command}"
            raise Interrupted(f"Saved after {model.num_timesteps:,} decisions. To go on, {how}")

        with (
            counting(str(model.spec), settings.steps, progress, "decisions", model.num_timesteps) as count,
            on_interrupt(lambda: setattr(recorder, "interrupted", True)),
        ):
            model.learn(settings.steps, [recorder, *callbacks], count)
            recorder.end_training()
        if recorder.interrupted:
            stop()
        with on_interrupt(stop):
            recorder.finish()
            results = {}
            for name, against in zip(settings.evaluation.against, pinned.evaluation.against, strict=True):
                result = recorder.play(against, recorder.games)
                results[name] = replace(result, against=as_named(result.against))
        speed = model.num_timesteps / recorder.seconds
        run = Run(folder, model.num_timesteps, speed, results, cast(Trained, read_agent(folder)))
        summary = {"format": folders.FORMAT} | run.to_json()
        write_atomically(folder / folders.RESULTS_FILE, json.dumps(summary, indent=2) + "\n")
    return run
