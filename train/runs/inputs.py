"""A config's agents, held as they were met: a built-in one by version, a stored one by content."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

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
from trevite.train.config.loading import named_agents, renamed

INPUTS, INDEX = "inputs", "index.json"
FileName = Annotated[str, Field(pattern=r"^[0-9a-f]{16}\.\w+$")]


class _Index(StrictModel):
    format: Literal[1] = 1
    versions: dict[str, str]
    copies: dict[str, FileName]


def meanings(game: Game, first: bool = False) -> dict[str, str]:
    """What each plain name stands for now, or what it stood for `first`, in folders that do not say."""
    known = built_in.names(game)
    return {
        name: f"{name}-v0" if first and f"{name}-v0" in known else newest
        for name, newest in known.items()
        if name != newest
    }


@dataclass
class Inputs:
    versions: dict[str, str] = field(default_factory=dict)  # of built-in agents, by the config's name
    copies: dict[str, str] = field(default_factory=dict)  # names in `files`, by the config's path
    files: dict[str, bytes] = field(default_factory=dict, repr=False)

    def add(self, config: Config, plain: dict[str, str], optional: Collection[str] = ()) -> Self:
        """Take in the agents of `config` that are not yet held. `plain` is from `meanings`."""
        for name, key in named_agents(config).items():
            if name.strip().lower() in plain:
                self.versions.setdefault(name, plain[name.strip().lower()])
            elif Path(name).is_absolute() and name not in self.copies:  # loading leaves every path absolute
                try:
                    open_agent(name)
                    self.copies[name], content = _read(Path(name))
                    self.files[self.copies[name]] = content
                except InputError as error:
                    if name not in optional:
                        raise FieldError(key, str(error)) from None
        return self

    def of(self, config: Config) -> "Inputs":
        """Only what `config` names, in its order."""
        names = named_agents(config)
        versions, copies = ({n: held[n] for n in names if n in held} for held in (self.versions, self.copies))
        return Inputs(versions, copies, {copy: self.files[copy] for copy in copies.values()})

    def pinned(self, config: Config) -> Config:
        """`config` in a form that is the same wherever its agents' files lie."""
        return renamed(config, lambda name, _: (self.versions | self.aliases(config)).get(name, name))

    def aliases(self, config: Config) -> dict[str, str]:
        """A file name for each stored agent. The number keeps apart two paths with one content."""
        return {name: f"{place}-{copy}" for place, (name, copy) in enumerate(self.of(config).copies.items())}

    @contextlib.contextmanager
    def opened(self, config: Config) -> Iterator[tuple[Config, Callable[[str], str]]]:
        """`config` naming the agents held here, and a function that puts its own names back in a text."""
        with tempfile.TemporaryDirectory(prefix="trevite-agents-") as scratch:
            paths = {name: str(Path(scratch, alias)) for name, alias in self.aliases(config).items()}
            for name, path in paths.items():
                write_atomically(Path(path), self.files[self.copies[name]])

            def restore(text: str) -> str:
                for name, path in paths.items():
                    text = text.replace(path, name)
                return text

            try:
                yield renamed(config, lambda name, _: (self.versions | paths).get(name, name)), restore
            except FieldError as error:
                raise FieldError(error.path, restore(error.problem)) from None

    def changed(self) -> list[str]:
        """The paths that now hold another agent than the copy here."""
        found = []
        for name, copy in self.copies.items():
            with contextlib.suppress(InputError):
                found += [name] if _read(Path(name))[0] != copy else []
        return found

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            if not (folder / INPUTS / name).exists():
                write_atomically(folder / INPUTS / name, content)
        index = _Index(versions=self.versions, copies=self.copies).model_dump()
        write_atomically(folder / INPUTS / INDEX, json.dumps(index, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = read_json(folder / INPUTS / INDEX, "list of agents", _Index)
        files = dict(_read(folder / INPUTS / name) for name in index.copies.values())
        for name in set(index.copies.values()) - files.keys():
            raise InputError(f"{folder / INPUTS / name} is damaged: put back the agent that it is a copy of")
        return cls(dict(index.versions), dict(index.copies), files)


def _read(path: Path) -> tuple[str, bytes]:
    """An agent's file, and a name made from its content."""
    path = path / AGENT_FILE if path.is_dir() else path
    suffix = ".onnx" if path.suffix.lower() == ".onnx" else ".safetensors"
    content = whole_onnx(path) if suffix == ".onnx" else read_bytes(path, "agent", MAX_BYTES)
    return hashlib.sha256(content).hexdigest()[:16] + suffix, content
