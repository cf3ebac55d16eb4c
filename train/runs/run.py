"""One training run, from a config to a folder with an agent and its results."""

import contextlib
import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import Trained
from trevite.agents.loading import never_extrapolating, open_agent, opponents_at
from trevite.agents.stored.agent_file import read_agent
from trevite.arena.evaluation import Evaluation
from trevite.common.errors import FieldError, in_field
from trevite.common.files import write_atomically
from trevite.common.folders import last_folder, reserve
from trevite.common.interrupts import on_interrupt
from trevite.common.progress import Count, counting, doing
from trevite.common.types import Json
from trevite.train.config import CONFIG_FILE, Config, Source, find_config, load_config
from trevite.train.config.unused import check_unused_keys
from trevite.train.runs import folder as run_folder
from trevite.train.runs.inputs import INPUTS, OpenedInputs
from trevite.train.runs.own_code import AlgorithmSettings, check_algorithm_file
from trevite.train.runs.warm_up import warming_up

if TYPE_CHECKING:
    from stable_baselines3.common.type_aliases import MaybeCallback

    from trevite.train.learner import Learner
    from trevite.train.runs.recorder import Recorder


@dataclass(frozen=True)
class Run:
    """What `train` returns.

    :param folder: the run folder
    :param steps: the learner's decisions, over all the run's processes
    :param steps_per_second: over the time spent playing and learning, without evaluations
    :param results: the final evaluation against each opponent, by its name in the config
    :param agent: the trained agent, as it is stored in the folder
    """

    folder: Path
    steps: int
    steps_per_second: float
    results: dict[str, Evaluation]
    agent: Trained

    def to_json(self) -> Json:
        """What `trevite train --json` prints."""
        return {
            "run": str(self.folder),
            "steps": self.steps,
            "steps_per_second": self.steps_per_second,
            "results": {name: result.to_json() for name, result in self.results.items()},
        }


class Interrupted(KeyboardInterrupt):
    """The run was stopped, and saved first. The message says how to go on."""


def train(
    config: Source,
    out: Path | str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool | Count = True,
    callback: "MaybeCallback" = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    allow_code: bool = False,
) -> Run:
    """Train an agent, and evaluate it against the baselines.

    :param config: a shipped config's name, a path, or the config as a dict
    :param out: the run folder; by default a new one under `runs/`
    :param overrides: changes to the config, by dotted key: `{"ppo.n_epochs": 2}`
    :param resume: go on from the last checkpoint in `out`
    :param progress: report on standard error, with each evaluation of the learning curve. Or a function,
        which is given the number of decisions of each update instead.
    :param callback: a Stable-Baselines3 callback, a function, or a list of them. They step after each update.
    :param policy_kwargs: as in Stable-Baselines3, such as `features_extractor_class`; or `memory_class`
    :param allow_code: permit the config to name code: an algorithm, an extractor, a memory, and `py:` and
        `sb3:` agents
    """
    as_given = load_config(config, overrides)
    shown = bool(progress) and not callable(progress)
    if resume and out is None:
        out = _folder_to_resume(config, as_given)
    with contextlib.ExitStack() as held:
        folder = held.enter_context(reserve(out, _run_name(config, as_given)))
        if resume:
            check_algorithm_file(as_given, folder / INPUTS)
        with doing("Loading the algorithm", shown):
            settings = AlgorithmSettings.of(as_given, allow_code)
        check_unused_keys(config, overrides or {}, as_given, settings.uses_ppo_settings, policy_kwargs or {})
        as_given = settings.completed(as_given, policy_kwargs or {})
        inputs = run_folder.check_folder(folder, as_given, resume, settings)
        opened = held.enter_context(inputs.opened(as_given))
        _check_evaluation_opponents(opened.config, allow_code)
        is_fresh = not run_folder.checkpoint_files(folder)
        first_agent = _first_agent(opened.config, allow_code) if is_fresh else None

        with doing("Loading the game", shown):
            wait_for_warm_up = held.enter_context(warming_up(opened.config))
        # Torch takes seconds to load, so bad input is refused first.
        with doing("Loading PyTorch", shown):
            from trevite.train.learner import Learner
            from trevite.train.runs.checkpoint import load_checkpoint
            from trevite.train.runs.recorder import Recorder

        with doing("Setting up the network and the tables", shown):
            learner = Learner(
                opened.config, policy_kwargs=policy_kwargs, callbacks=callback, allow_code=allow_code
            )
            if first_agent is not None:
                _start_from(learner, first_agent, shown)
            notes = load_checkpoint(learner, folder)
            learner.stored_agent()  # a network that cannot be stored is refused before anything is written
        with doing("Compiling the game for first use", shown):
            wait_for_warm_up()
        config_text = settings.as_yaml(as_given, policy_kwargs or {})
        facts = learner.algorithm.run_facts()
        held.enter_context(run_folder.begun(folder, as_given, config_text, inputs, facts))
        recorder = Recorder(learner, as_given, folder, notes, shown)
        held.callback(recorder.close)

        advice = _how_to_go_on(folder, as_given, allow_code, bool(callback), bool(policy_kwargs))
        stop = functools.partial(_stop, learner, advice)
        _learn(learner, recorder, progress)
        if recorder.interrupted:
            stop()
        with on_interrupt(stop):
            recorder.finish()
            results = _final_results(recorder, as_given, opened, shown)
        agent = cast(Trained, read_agent(folder))
        run = Run(folder, learner.steps, learner.steps / recorder.seconds, results, agent)
        summary = {"format": run_folder.FORMAT} | run.to_json()
        write_atomically(folder / run_folder.RESULTS_FILE, json.dumps(summary, indent=2) + "\n")
    return run


def _run_name(source: Source, config: Config) -> str:
    """The config file's name, or else the game's."""
    path = find_config(source) if isinstance(source, str | Path) else Path(CONFIG_FILE)
    return config.spec.game.name if path.name == CONFIG_FILE else path.stem


def _folder_to_resume(source: Source, config: Config) -> Path:
    """The run folder that `source` lies in, or else the newest one of its name."""
    path = find_config(source) if isinstance(source, str | Path) else Path()
    if path.name == CONFIG_FILE and (path.parent / run_folder.RUN_FILE).exists():
        return path.parent
    return last_folder(_run_name(source, config))


def _check_evaluation_opponents(config: Config, allow_code: bool) -> None:
    """Refuse now what would otherwise fail after the training."""
    with in_field("evaluation", "against"), never_extrapolating():
        for name in config.evaluation.against:
            opponents_at(name, config.spec, allow_code)


def _first_agent(config: Config, allow_code: bool) -> Agent | None:
    """The config's `start_from`: a teacher to imitate, or else a network whose weights can be copied."""
    if config.start_from is None:
        return None
    with in_field("start_from"), never_extrapolating():
        agent = open_agent(config.start_from, allow_code and config.imitation_steps > 0)
        if config.imitation_steps:
            return agent.for_table(config.spec)
        if not isinstance(agent, Network):  # a name such as `pretrained` stands for one at each table
            agent = agent.for_table(config.spec)
        if config.observation != agent.observes:
            agent = agent.for_views()
    if not isinstance(agent, Network):
        advice = "name pretrained, a run or an agent file, or set imitation_steps"
        raise FieldError("start_from", f"{agent.name} has no weights: {advice}")
    return agent


def _start_from(learner: "Learner", agent: Agent, progress: bool) -> None:
    steps = learner.config.imitation_steps
    with counting(f"Imitating {agent.name}", steps, progress and steps > 0, "decisions") as count:
        learner.start_from(agent, count)


def _learn(learner: "Learner", recorder: "Recorder", progress: bool | Count) -> None:
    """Ctrl-C or SIGTERM lets the update in hand finish, and saves it."""

    def interrupt() -> None:
        recorder.interrupted = True

    config = learner.config
    counter: contextlib.AbstractContextManager[Count]
    if callable(progress):
        counter = contextlib.nullcontext(progress)
    else:
        counter = counting(f"Training at {config.spec}", config.steps, progress, "decisions", learner.steps)
    with counter as count, on_interrupt(interrupt):
        learner.learn(count=count, monitor=recorder)
        recorder.end_training()


def _final_results(
    recorder: "Recorder", as_given: Config, opened: OpenedInputs, progress: bool
) -> dict[str, Evaluation]:
    results = {}
    for name, held_name in zip(as_given.evaluation.against, opened.config.evaluation.against, strict=True):
        with doing(f"Evaluating against {name}", progress):
            result = recorder.evaluate(held_name, as_given.final_games)
        results[name] = replace(result, against=opened.with_own_names(result.against))
    return results


def _how_to_go_on(
    folder: Path, config: Config, allow_code: bool, has_callback: bool, has_policy_kwargs: bool
) -> str:
    command = run_folder.resume_command(folder, config, allow_code)
    python_only = {"callback": has_callback, "policy_kwargs": has_policy_kwargs}
    if not any(python_only.values()):
        return f"run: {command}"
    same = " and ".join(name for name, given in python_only.items() if given)
    permission = "allow_code=True, " if allow_code else ""
    advice = f"call train again with the same {same}, {permission}out={str(folder)!r} and resume=True"
    return advice if has_policy_kwargs else f"{advice}. To go on without the callbacks, run: {command}"


def _stop(learner: "Learner", advice: str) -> NoReturn:
    raise Interrupted(f"Saved after {learner.steps:,} decisions. To go on, {advice}")
