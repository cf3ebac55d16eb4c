"""The bot protocol, the same on standard input and over HTTP: which requests there are, and their answers."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from trevite.agents.base import Agent, given
from trevite.agents.reflexes.manaccia import TurnedCard
from trevite.agents.wrappers.levels import FULL
from trevite.common.errors import FieldError, InputError, KeyPath, brief, in_field, suggest
from trevite.common.types import Json
from trevite.common.validation import StrictModel, Whole, must_be, parse

MAX_QUESTIONS = 10_000  # in one request
LONGEST_ID = 200
SHARED = ("agent", "level", "events", "memory")  # an envelope gives these as they are to its entries

Ask = Callable[..., Json]  # (agent, question, seed), then any `events` and `memory` by name
Id = Annotated[
    Annotated[str, Field(max_length=LONGEST_ID)]
    | Annotated[int, Field(strict=True, ge=-(1 << 63), lt=1 << 64)]
    | Annotated[float, Field(strict=True)],
    must_be(f"a number, or text of up to {LONGEST_ID} characters"),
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


class Envelope(Choice):
    """One view or many. An entry's own keys come before the envelope's."""

    view: dict[str, Any] | None = None
    views: list[Any] | None = None


def ask_move(agent: Agent, view: Any, seed: int | None, **told: Any) -> Json:
    return agent.move(view, seed, **told)


def ask_reaction(agent: Agent, question: Any, seed: int | None, **told: Any) -> Json:
    if type(agent).react is Agent.react:
        return agent.reaction(question, seed, **told)
    delay = agent.react(**parse(TurnedCard, question).model_dump(exclude_unset=True), seed=seed)
    return {"slap": delay is not None, "delay_ms": delay}


def ask_either(agent: Agent, question: Any, seed: int | None, **told: Any) -> Json:
    """Where there are no routes, the key `card` tells a reaction from a view."""
    ask = ask_reaction if isinstance(question, dict) and "card" in question else ask_move
    return ask(agent, question, seed, **told)


def refusal(error: InputError) -> Json:
    """The answer to a bad request. `field` is the path to the fault, where there is one."""
    return {"error": str(error), **({"field": list(error.path)} if isinstance(error, FieldError) else {})}


class Exchange:
    """One request and its reply. The request is a question, a list of them, or an envelope round either."""

    def __init__(self, request: Any, agents: Mapping[str, Agent], ask: Ask) -> None:
        self._request, self._agents, self._ask = request, agents, ask
        self._tag: Json = {}  # the `id` that an error would repeat
        self.reply: Json | list[Json] = []
        self.refused = False

    def steps(self) -> Iterator[None]:
        """Work out `reply`, pausing after each entry of a list. The first fault refuses the whole request."""
        try:
            yield from self._answer_all()
        except InputError as error:
            self.reply, self.refused = self._tag | refusal(error), True

    def _answer_all(self) -> Iterator[None]:
        request, shared = self._request, Choice()
        within: KeyPath = ()
        if isinstance(request, dict) and ("view" in request or "views" in request):
            self._tag = _tag_of(request)
            shared = parse(Envelope, request)
            if (shared.view is None) == (shared.views is None):
                raise FieldError("view", "an envelope holds either one `view` or a list of `views`")
            for key in given(events=shared.events, memory=shared.memory) if shared.view is None else ():
                raise FieldError(key, "belongs to one seat: put it beside the keys of each entry of `views`")
            within = ("views" if shared.view is None else "view",)
            request = request[within[0]]
            _named(self._agents, shared.agent)
        if not isinstance(request, list):
            self.reply = self._answer(request, shared, 0, within)
            return
        if len(request) > MAX_QUESTIONS:
            raise FieldError(within, f"one request takes {MAX_QUESTIONS:,} entries, not {len(request):,}")
        self.reply = answers = []
        for place, question in enumerate(request):
            answers.append(self._answer(question, shared, place, (*within, place)))
            yield

    def _answer(self, question: Any, shared: Choice, place: int, within: KeyPath) -> Json:
        """A fault is raised with its whole path."""
        outer = self._tag
        with in_field(*within, nested=True):
            tag = _tag_of(question)
            self._tag = outer or tag
            own, question = _split(question)
            seed = None if shared.seed is None else shared.seed + place
            keys = given(**{key: getattr(shared, key) for key in SHARED}, seed=seed)
            keys |= given(**{key: getattr(own, key) for key in (*SHARED, "seed")})
            agent = _named(self._agents, keys.pop("agent", None))
            if "level" in keys:
                agent = agent.at_level(keys.pop("level"))
            _check_taken(agent, keys.keys() - {"seed"})
            answer = (tag or outer) | self._ask(agent, question, keys.pop("seed", None), **keys)
        self._tag = outer
        return answer


def _check_taken(agent: Agent, keys: set[str]) -> None:
    """An agent's own `move` may take no more than a view and a seed."""
    for key in keys if type(agent).move is not Agent.move else ():
        try:
            inspect.signature(agent.move).bind_partial(**{key: None})
        except TypeError:
            raise FieldError(key, f"{agent.name} has its own move, which takes no {key}") from None


def _tag_of(question: Any) -> Json:
    """Read apart from the other keys, so that a fault in one of those still gets it back."""
    if not isinstance(question, dict) or question.get("id") is None:
        return {}
    return parse(Tagged, {"id": question["id"]}).model_dump()


def _split(question: Any) -> tuple[Choice, Any]:
    if not isinstance(question, dict):
        return Choice(), question
    rest = dict(question)
    return parse(Choice, {key: rest.pop(key) for key in Choice.model_fields if key in rest}), rest


def _named(agents: Mapping[str, Agent], name: str | None) -> Agent:
    """Only a look-up: a request never loads a file, or runs code."""
    if name is None:
        return next(iter(agents.values()))
    if name not in agents:
        raise FieldError("agent", f"{brief(name)} was not named at start-up; {suggest(name, agents)}")
    return agents[name]
