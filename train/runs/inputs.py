"""A config's agents, held as they were met: a built-in one by version, a stored one by content."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from trevite.agents import built_in
from trevite.agents.kinds.onnx_model import whole_onnx
from trevite.agents.loading import open_agent
from trevite.agents.stored.agent_file import AGENT_FILE, MAX_BYTES
from trevite.common.errors import FieldError, InputError
from trevite.common.files import read_bytes, read_json, write_atomically
from trevite.common.validation import StrictModel
from trevite.envs.engine.game import Game
from trevite.train.config import Config
from trevite.train.config.loading import code_file, named_agents, renamed

INPUTS = "inputs"  # within a run folder
INDEX = "index.json"
FileName = Annotated[str, Field(pattern=r"^[0-9a-f]{16}\.\w+$")]


class _Index(StrictModel):
    format: Literal[1] = 1
    versions: dict[str, str]
    copies: dict[str, FileName]


class _AgentFile(NamedTuple):
    name: str  # made from the content
    content: bytes


class OpenedInputs(NamedTuple):
    config: Config  # which names the held agents
    with_own_names: Callable[[str], str]  # puts the user's names back into a text


def built_in_versions(game: Game, first: bool = False) -> dict[str, str]:
    """The version that each plain name, such as `expert`, stands for now, or else stood for at `first`."""
    known = built_in.names(game)
    return {
        name: f"{name}-v0" if first and f"{name}-v0" in known else newest
        for name, newest in known.items()
        if name != newest
    }


@dataclass
class Inputs:
    """The agents that a run or a sweep meets, so that it meets the same ones when it goes on."""

    versions: dict[str, str] = field(default_factory=dict)  # of built-in agents, by the config's name
    copies: dict[str, str] = field(default_factory=dict)  # names in `files`, by the config's path
    files: dict[str, bytes] = field(default_factory=dict, repr=False)

    def add(self, config: Config, versions: dict[str, str], optional: Collection[str] = ()) -> Self:
        """Take in the agents of `config` that are not yet held.

        :param versions: from `built_in_versions`
        :param optional: names whose files may be missing
        """
        for name, key in named_agents(config).items():
            if version := versions.get(name.strip().lower()):
                self.versions.setdefault(name, version)
            elif Path(name).is_absolute() and name not in self.copies:  # loading leaves every path absolute
                try:
                    open_agent(name)
                    file = _read_agent_file(Path(name))
                except InputError as error:
                    if name in optional:
                        continue
                    raise FieldError(key, str(error)) from None
                self.copies[name] = file.name
                self.files[file.name] = file.content
        return self

    def named_by(self, config: Config) -> "Inputs":
        """Only what `config` names, in its order."""
        names = named_agents(config)
        versions = {name: self.versions[name] for name in names if name in self.versions}
        copies = {name: self.copies[name] for name in names if name in self.copies}
        return Inputs(versions, copies, {copy: self.files[copy] for copy in copies.values()})

    def pinned(self, config: Config) -> Config:
        """`config` in a form that is the same wherever the files of its agents and its algorithm lie."""
        new_names = self.versions | self._aliases(config)
        if file := code_file(config.algorithm):
            config = config.model_copy(update={"algorithm": f"py:{file.name}:{config.algorithm_label}"})
        return renamed(config, lambda name, _: new_names.get(name, name))

    def _aliases(self, config: Config) -> dict[str, str]:
        """A file name for each stored agent. The number keeps apart two paths with one content."""
        copies = self.named_by(config).copies
        return {name: f"{number}-{copy}" for number, (name, copy) in enumerate(copies.items())}

    @contextlib.contextmanager
    def opened(self, config: Config) -> Iterator[OpenedInputs]:
        """Within the block, the held agents lie in temporary files, which the new config names."""
        with tempfile.TemporaryDirectory(prefix="trevite-agents-") as scratch:
            paths = {name: str(Path(scratch, alias)) for name, alias in self._aliases(config).items()}
            for name, path in paths.items():
                write_atomically(Path(path), self.files[self.copies[name]])

            def with_own_names(text: str) -> str:
                for name, path in paths.items():
                    text = text.replace(path, name)
                return text

            new_names = self.versions | paths
            try:
                yield OpenedInputs(renamed(config, lambda name, _: new_names.get(name, name)), with_own_names)
            except FieldError as error:
                raise FieldError(error.path, with_own_names(error.problem)) from None

    def changed_paths(self) -> list[str]:
        """The paths that now hold another agent than the copy here."""
        changed = []
        for path, copy in self.copies.items():
            with contextlib.suppress(InputError):  # one that has gone has not changed
                if _read_agent_file(Path(path)).name != copy:
                    changed.append(path)
        return changed

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            if not (folder / INPUTS / name).exists():
                write_atomically(folder / INPUTS / name, content)
        index = _Index(versions=self.versions, copies=self.copies).model_dump()
        write_atomically(folder / INPUTS / INDEX, json.dumps(index, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = read_json(folder / INPUTS / INDEX, "list of agents", _Index)
        files = {}
        for name in index.copies.values():
            path = folder / INPUTS / name
            file = _read_agent_file(path)
            if file.name != name:
                raise InputError(f"{path} is damaged: put back the agent that it is a copy of")
            files[name] = file.content
        return cls(dict(index.versions), dict(index.copies), files)


def _read_agent_file(path: Path) -> _AgentFile:
    if path.is_dir():
        path = path / AGENT_FILE
    if path.suffix.lower() == ".onnx":
        suffix = ".onnx"
        content = whole_onnx(path)
    else:
        suffix = ".safetensors"
        content = read_bytes(path, "agent", MAX_BYTES)
    return _AgentFile(hashlib.sha256(content).hexdigest()[:16] + suffix, content)
