"""The bot protocol, the same on standard input and over HTTP: which requests there are, and their answers."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from trevite.agents.base import Agent, given
from trevite.agents.reflexes.manaccia import TurnedCard
from trevite.agents.wrappers.levels import FULL
from trevite.common.errors import FieldError, InputError, KeyPath, brief, in_field, suggest
from trevite.common.progress import doing_if_compiling
from trevite.common.types import Json
from trevite.common.validation import StrictModel, Whole, must_be, parse
from trevite.serve.faults import blaming

MAX_QUESTIONS = 10_000  # in one request
MAX_ID_LENGTH = 200
SHARED_KEYS = ("agent", "level", "seed", "events", "memory")  # which an envelope gives to its entries

Id = Annotated[
    Annotated[str, Field(max_length=MAX_ID_LENGTH)]
    | Annotated[int, Field(strict=True, ge=-(1 << 63), lt=1 << 64)]
    | Annotated[float, Field(strict=True)],
    must_be(f"a number, or text of up to {MAX_ID_LENGTH} characters"),
]


class Tagged(StrictModel):
    id: Id | None = Field(None, description="Text or a number, which the answer or the error repeats.")


class Choice(Tagged):
    """Who answers, how well, and knowing what. These keys go in an envelope, or beside a question's own."""

    agent: str | None = Field(None, description="A name from `/v1/agents`. Default: the first.")
    seed: Annotated[Whole, Field(ge=0, lt=1 << 63)] | None = Field(
        None, description="The same seed and question give the same answer. Entry i of `views` gets seed + i."
    )
    level: Annotated[Whole, Field(ge=1, le=FULL)] | None = Field(
        None, description="From 1, the weakest, to 5, full strength. Default: the agent as it was named."
    )
    events: list[Any] | None = Field(
        None,
        description="For an agent that follows the game: what the seat has seen since the answer that gave "
        "`memory`, or since the game began.",
    )
    memory: str | None = Field(
        None,
        description="From the last answer for this seat in this game, if it had one. With empty text, "
        "the seat starts here, without its past.",
    )

    def past(self) -> Json:
        """Those of `events` and `memory` that were given."""
        return given(events=self.events, memory=self.memory)


CHOICE_KEYS = frozenset(Choice.model_fields)


class Envelope(Choice):
    """One view or many. An entry's own keys come before the envelope's."""

    view: dict[str, Any] | None = None
    views: list[Any] | None = None


def ask_move(agent: Agent, view: Any, choice: Choice) -> Json:
    """The agent's move. It checks the view itself."""
    return agent.move(view, choice.seed, **choice.past())


def ask_reaction(agent: Agent, question: Any, choice: Choice) -> Json:
    """Whether and when the agent slaps. An agent with a `react` of its own is asked through that."""
    if type(agent).react is Agent.react:
        return agent.reaction(question, choice.seed, **choice.past())
    delay = agent.react(**parse(TurnedCard, question).model_dump(exclude_unset=True), seed=choice.seed)
    return {"slap": delay is not None, "delay_ms": delay}


def ask_either(agent: Agent, question: object, choice: Choice) -> Json:
    """Where there are no routes, the key `card` tells a reaction from a view."""
    ask = ask_reaction if isinstance(question, dict) and "card" in question else ask_move
    return ask(agent, question, choice)


Ask = Callable[[Agent, object, Choice], Json]  # one of those three


def refusal(error: InputError) -> Json:
    """The answer to a bad request. `field` is the path to the fault, where there is one."""
    answer: Json = {"error": str(error)}
    if isinstance(error, FieldError):
        answer["field"] = list(error.path)
    return answer


class Exchange:
    """One request and its reply. The request is a question, a list of them, or an envelope round either."""

    def __init__(self, request: object, agents: Mapping[str, Agent], ask: Ask) -> None:
        self._request = request
        self._agents = agents
        self._ask = ask
        self._envelope_tag: Json = {}  # its `id`, which an answer or an error repeats
        self._entry_tag: Json = {}  # that of the question in hand
        self.reply: Json | list[Json] = []
        self.refused = False

    def steps(self) -> Iterator[None]:
        """Work out `reply`, pausing after each entry of a list. The first fault refuses the whole request."""
        try:
            yield from self._answer_all()
        except InputError as error:
            self.reply = (self._envelope_tag or self._entry_tag) | refusal(error)
            self.refused = True

    def _answer_all(self) -> Iterator[None]:
        content = self._request
        shared = Choice()
        path: KeyPath = ()
        if isinstance(content, dict) and ("view" in content or "views" in content):
            shared = self._open_envelope(content)
            key = "views" if shared.view is None else "view"
            path = (key,)
            content = content[key]
        if not isinstance(content, list):
            self.reply = self._answer(content, shared, 0, path)
            return
        if len(content) > MAX_QUESTIONS:
            raise FieldError(path, f"one request takes {MAX_QUESTIONS:,} entries, not {len(content):,}")
        answers = []
        for index, question in enumerate(content):
            answers.append(self._answer(question, shared, index, (*path, index)))
            yield
        self.reply = answers

    def _open_envelope(self, request: Json) -> Envelope:
        self._envelope_tag = _tag_of(request)
        envelope = parse(Envelope, request)
        if (envelope.view is None) == (envelope.views is None):
            raise FieldError("view", "an envelope holds either one `view` or a list of `views`")
        if envelope.views is not None and envelope.past():
            key = next(iter(envelope.past()))
            raise FieldError(key, "belongs to one seat: put it beside the keys of each entry of `views`")
        _named(self._agents, envelope.agent)
        return envelope

    def _answer(self, entry: object, shared: Choice, index: int, path: KeyPath) -> Json:
        """The answer to entry number `index`. A fault is raised with its whole path in the request."""
        self._entry_tag = {}
        with in_field(*path, nested=True):
            self._entry_tag = _tag_of(entry)
            choice, question = _split(entry, shared, index)
            agent = _named(self._agents, choice.agent)
            if choice.level is not None:
                agent = agent.at_level(choice.level)
            _check_move_takes(agent, choice.past())
            with blaming(agent.name), doing_if_compiling("Answering"):
                answer = self._ask(agent, question, choice)
        return (self._entry_tag or self._envelope_tag) | answer


def _check_move_takes(agent: Agent, keys: Iterable[str]) -> None:
    """An agent's own `move` may take no more than a view and a seed."""
    if type(agent).move is Agent.move:
        return
    for key in keys:
        try:
            inspect.signature(agent.move).bind_partial(**{key: None})
        except TypeError:
            raise FieldError(key, f"{agent.name} has its own move, which takes no {key}") from None


def _tag_of(question: object) -> Json:
    """Read apart from the other keys, so that a fault in one of those still gets it back."""
    if not isinstance(question, dict) or question.get("id") is None:
        return {}
    return parse(Tagged, {"id": question["id"]}).model_dump()


def _split(entry: object, shared: Choice, index: int) -> tuple[Choice, object]:
    """An entry's choice, with the envelope's `shared` keys where it has none, and the question without it."""
    question = entry
    choice_keys = {}
    if isinstance(entry, dict):
        question = {key: value for key, value in entry.items() if key not in CHOICE_KEYS}
        choice_keys = {key: value for key, value in entry.items() if key in CHOICE_KEYS}
    choice = parse(Choice, choice_keys)
    inherited = {
        key: value
        for key in SHARED_KEYS
        if (value := getattr(shared, key)) is not None and getattr(choice, key) is None
    }
    if "seed" in inherited:
        inherited["seed"] += index
    return (choice.model_copy(update=inherited) if inherited else choice), question


def _named(agents: Mapping[str, Agent], name: str | None) -> Agent:
    """Only a look-up: a request never loads a file, or runs code."""
    if name is None:
        return next(iter(agents.values()))
    if name not in agents:
        raise FieldError("agent", f"{brief(name)} was not named at start-up; {suggest(name, agents)}")
    return agents[name]
