"""A file of the replies that were paid for, written as they arrive, so that none is ever asked for twice."""

import copy
import hashlib
import json
import threading
from pathlib import Path
from typing import Literal, Self

from trevite.common.errors import InputError
from trevite.common.files import parse_json, write_atomically
from trevite.common.types import Json
from trevite.common.validation import StrictModel

ANSWERS = "answers.jsonl"


class Call(StrictModel):
    """The same prompt may come up in two games, and each time it is a new call."""

    agent: str
    game: int
    step: int
    seat: int
    prompt: str


class _Head(StrictModel):
    format: Literal[1]
    settings: Json


class _Line(Call):
    reply: str
    control: bool = False


class Answers:
    """`answers.jsonl` in a reserved folder. Its first line has the `settings` that decide the games."""

    def __init__(self, folder: Path, settings: Json) -> None:
        self.folder, self.path = folder, folder / ANSWERS
        self._settings, self._lock = settings, threading.Lock()
        self._control = False
        self._replies: dict[bytes, str] = {}
        if self.path.exists():
            self._read()

    def in_control(self) -> Self:
        """The same file, for the second play of a paired deal."""
        twin = copy.copy(self)
        twin._control = True
        return twin

    def get(self, call: Call) -> str | None:
        return self._replies.get(_key(call, self._control))

    def add(self, call: Call, reply: str) -> None:
        """From any thread."""
        line = _Line(**dict(call), reply=reply, control=self._control).model_dump(exclude_defaults=True)
        with self._lock:
            if not self.path.exists():
                write_atomically(self.path, json.dumps({"format": 1, "settings": self._settings}) + "\n")
            with self.path.open("ab") as file:
                file.write(json.dumps(line).encode() + b"\n")
            self._replies[_key(call, self._control)] = reply

    def _read(self) -> None:
        with self.path.open("rb+") as file:
            for key, was in parse_json(_Head, file.readline(), f"line 1 of {self.path}").settings.items():
                if was != (now := self._settings.get(key)):
                    raise InputError(f"{self.path} has answers for {key}={was!r}, and this is {key}={now!r}")
            for number, line in enumerate(file, 2):
                if not line.endswith(b"\n"):  # a crash cut it short
                    file.truncate(file.tell() - len(line))
                elif line.strip():
                    kept = parse_json(_Line, line, f"line {number:,} of {self.path}")
                    self._replies[_key(kept, kept.control)] = kept.reply


def _key(call: Call, control: bool) -> bytes:
    asked = call.agent, call.game, call.step, call.seat, call.prompt, control
    return hashlib.sha256(json.dumps(asked).encode()).digest()
