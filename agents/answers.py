"""The replies of language models in some games: how many named no move, and a file that keeps them all.

A reply is written as it arrives, so that none is ever paid for twice.
"""

import copy
import hashlib
import json
import re
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from trevite.common.errors import InputError
from trevite.common.files import parse_json, read_json, write_atomically
from trevite.common.progress import say
from trevite.common.types import Json
from trevite.common.validation import StrictModel

ANSWERS = "answers.jsonl"
MODELS = "models.json"
FORMAT = 2  # of `answers.jsonl`. Format 1 had no `finish_reason`, `model` or `table`.
EVENTS = re.compile(r"^The (?:game so far|latest of the game):\n(.*?)\n\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Reply:
    """What the function of a `TextAgent` may return in place of a plain string.

    :param text: the model's answer
    :param finish_reason: why the model stopped, in the words of OpenAI's API. With `"length"` the reply was
        cut off, and names no move.
    :param model: the name of the model that answered, as its server gives it
    """

    text: str
    finish_reason: str | None = None
    model: str | None = None


class Call(StrictModel):
    """The same prompt may come up in two games, and each time it is a new call."""

    agent: str
    game: int
    step: int
    seat: int
    prompt: str


class ModelIdentity(StrictModel):
    """What tells the model behind an agent from every other.

    :param name: the agent's
    :param source: a server's address, or a function's fingerprint, or None if nothing identifies the model
    :param listed: what that server says it serves, if it says so
    """

    name: str
    source: str | None
    listed: tuple[str, ...] = ()


class _Models(StrictModel):
    format: Literal[1]
    models: list[ModelIdentity]


class _Head(StrictModel):
    format: Literal[1, 2]
    settings: Json


class _Line(Call):
    reply: str
    finish_reason: str | None = None
    model: str | None = None
    control: bool = False
    table: str = ""


class Answers:
    """Counts the replies in some games and, given a reserved `folder`, keeps them there.

    :param settings: all that decides the games. A file with other settings is refused.
    :param models: those that are seated. A file with the replies of others is refused.
    """

    def __init__(
        self, folder: Path | None = None, settings: Json | None = None, models: Sequence[ModelIdentity] = ()
    ) -> None:
        self.folder = folder
        self._settings = settings or {}
        self._models = list(models)
        self._format = FORMAT
        self._control = False
        self._table = ""
        self._lock = threading.Lock()
        self._replies: dict[bytes, Reply] = {}
        self._earlier_models: dict[str, set[str]] = {}  # by agent, those that gave the stored replies
        self._reply_counts: Counter[Hashable] = Counter()
        self._invalid_counts: Counter[Hashable] = Counter()
        if self.has_file:
            self._read()
            self._check_models()

    @property
    def path(self) -> Path:
        assert self.folder is not None
        return self.folder / ANSWERS

    @property
    def has_file(self) -> bool:
        return self.folder is not None and self.path.exists()

    def in_control(self) -> Self:
        """The same counts and file, for the second play of a paired deal."""
        twin = copy.copy(self)
        twin._control = True
        return twin

    def at_table(self, table: str) -> Self:
        """The same counts and file, for one of several line-ups that play the same deals."""
        twin = copy.copy(self)
        twin._table = table
        return twin

    def count(self, agent: Hashable, invalid: bool) -> None:
        """Count a reply of `agent` that was played, whether it is new or stored."""
        with self._lock:
            self._reply_counts[agent] += 1
            self._invalid_counts[agent] += invalid

    def invalid_rate(self, agents: Iterable[Hashable]) -> float | None:
        """The share of these agents' replies that named no legal move, or None if they gave none."""
        distinct = set(agents)
        replies = sum(self._reply_counts[agent] for agent in distinct)
        return sum(self._invalid_counts[agent] for agent in distinct) / replies if replies else None

    def get(self, call: Call) -> Reply | None:
        """The stored reply to `call`, if there is one."""
        return self._replies.get(self._key(call, self._control, self._table))

    def add(self, call: Call, reply: Reply) -> None:
        """Store a new reply, if there is a folder. Any thread may call this."""
        if self.folder is None:
            return
        earlier = self._earlier_models.get(call.agent)
        if earlier and reply.model and reply.model not in earlier:
            raise self._refusal(f"they came from {min(earlier)!r}, and now {reply.model!r} answers")
        line = _Line(
            **dict(call),
            reply=reply.text,
            finish_reason=reply.finish_reason,
            model=reply.model,
            control=self._control,
            table=self._table,
        )
        with self._lock:
            if not self.has_file:
                self._write_models()
                write_atomically(self.path, json.dumps({"format": FORMAT, "settings": self._settings}) + "\n")
            with self.path.open("ab") as file:
                file.write(json.dumps(line.model_dump(exclude_defaults=True)).encode() + b"\n")
            self._replies[self._key(call, self._control, self._table)] = reply

    def _key(self, call: Call, control: bool, table: str) -> bytes:
        position = _events_told(call.prompt) if self._format == 1 else call.prompt
        asked = call.agent, call.game, call.step, call.seat, position, control, table
        return hashlib.sha256(json.dumps(asked).encode()).digest()

    def _read(self) -> None:
        with self.path.open("rb+") as file:
            head = parse_json(_Head, file.readline(), f"line 1 of {self.path}")
            self._format = head.format
            for key, stored in head.settings.items():
                if stored != (now := self._settings.get(key)):
                    raise InputError(
                        f"{self.path} has answers for {key}={stored!r}, and this is {key}={now!r}"
                    )
            for number, content in enumerate(file, 2):
                if not content.endswith(b"\n"):  # a crash cut it short
                    file.truncate(file.tell() - len(content))
                elif content.strip():
                    self._take(parse_json(_Line, content, f"line {number:,} of {self.path}"))

    def _take(self, line: _Line) -> None:
        reply = Reply(line.reply, line.finish_reason, line.model)
        self._replies[self._key(line, line.control, line.table)] = reply
        if line.model:
            self._earlier_models.setdefault(line.agent, set()).add(line.model)

    def _check_models(self) -> None:
        """Without `models.json`, which the user has deleted or format 1 lacked, the names must do."""
        path = self.path.with_name(MODELS)
        if not path.exists():
            names = ", ".join(model.name for model in self._models)
            say(f"There is no {path}, so the stored replies are taken to be those of {names}.")
            self._earlier_models.clear()
            self._write_models()
            return
        stored_models = read_json(path, "list of models", _Models).models
        if len(stored_models) != len(self._models):
            raise self._refusal(f"they came from {len(stored_models)} models, not {len(self._models)}")
        for stored, seated in zip(stored_models, self._models, strict=True):
            if difference := _difference(stored, seated):
                raise self._refusal(difference)

    def _write_models(self) -> None:
        document = _Models(format=1, models=self._models)
        write_atomically(self.path.with_name(MODELS), document.model_dump_json(indent=2) + "\n")

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"the replies in {self.path} may be another model's: {reason}. Choose another --out or, if it is "
            f"the same model, delete {self.path.with_name(MODELS)} and resume again"
        )


def _difference(stored: ModelIdentity, seated: ModelIdentity) -> str | None:
    """Why these two are not surely one model, or None if they are."""
    if stored.source is None or seated.source is None:
        return (
            f"{seated.name} uses objects that cannot be compared with those of the first run, "
            "and was given no name= to identify its model"
        )
    if (stored.name, stored.source) != (seated.name, seated.source):
        return f"they came from {stored.name} ({stored.source}), and this is {seated.name} ({seated.source})"
    if stored.listed and seated.listed and stored.listed != seated.listed:
        return f"the server had {', '.join(stored.listed)}, and now it has {', '.join(seated.listed)}"
    return None


def _events_told(prompt: str) -> list[str]:
    """The main clause of each event in a prompt, which fix its position.

    The prompts in a file of format 1 word the rest a little differently from today's.
    """
    events = EVENTS.search(prompt)
    return [sentence.partition(",")[0] for sentence in events[1].splitlines()] if events else []
