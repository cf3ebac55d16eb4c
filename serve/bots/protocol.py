"""The bot protocol, the same on standard input and over HTTP: which requests there are, and their answers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from trevite.agents.base import Agent
from trevite.agents.reflex import TurnedCard
from trevite.common.errors import Checked, FieldError, InputError, KeyPath, Whole, brief, parse, suggest
from trevite.common.types import Json

MOST_QUESTIONS = 10_000  # in one request

Ask = Callable[[Agent, Any, int | None], Json]


class Choice(Checked):
    """Who answers, and by what luck. These keys go in an envelope, or beside a question's own."""

    agent: str | None = Field(None, description="A name from `/v1/agents`. Default: the first.")
    seed: Annotated[Whole, Field(ge=0, lt=1 << 63)] | None = Field(
        None, description="The same seed and question give the same answer. Entry i of `views` gets seed + i."
    )


class Envelope(Choice):
    """One view or many, with the agent and seed for all."""

    view: dict[str, Any] | None = None
    views: list[Any] | None = None


def ask_move(agent: Agent, view: Any, seed: int | None) -> Json:
    return agent.move(view, seed)


def ask_reaction(agent: Agent, question: Any, seed: int | None) -> Json:
    delay = agent.react(**parse(TurnedCard, question).model_dump(exclude_unset=True), seed=seed)
    return {"slap": delay is not None, "delay_ms": delay}


def ask_either(agent: Agent, question: Any, seed: int | None) -> Json:
    """Where there are no routes, the key `card` tells a reaction from a view."""
    ask = ask_reaction if isinstance(question, dict) and "card" in question else ask_move
    return ask(agent, question, seed)


def refusal(error: InputError) -> Json:
    """The answer to a bad request. `field` is the path to the fault, where there is one."""
    return {"error": str(error), **({"field": list(error.path)} if isinstance(error, FieldError) else {})}


class Questions:
    """A request taken apart: one question, a list of them, or an envelope around either."""

    def __init__(self, request: Any) -> None:
        self._choice = Choice()
        self._within: KeyPath = ()
        if isinstance(request, dict) and ("view" in request or "views" in request):
            self._choice = envelope = parse(Envelope, request)
            if (envelope.view is None) == (envelope.views is None):
                raise FieldError("view", "an envelope holds either one `view` or a list of `views`")
            self._within, request = (
                (("views",), envelope.views) if envelope.view is None else (("view",), envelope.view)
            )
        self.many = isinstance(request, list)
        self._questions: list[Any] = request if self.many else [request]
        if len(self._questions) > MOST_QUESTIONS:
            raise FieldError(
                self._within, f"one request takes {MOST_QUESTIONS:,} entries, not {len(request):,}"
            )

    def answers(self, agents: Mapping[str, Agent], ask: Ask) -> Iterator[Json]:
        """Each answer in order, up to the first fault, which is raised with its whole path."""
        usual, seed = _named(agents, self._choice.agent), self._choice.seed
        for place, question in enumerate(self._questions):
            try:
                own, question = _split(question)
                agent = usual if own.agent is None else _named(agents, own.agent)
                yield ask(
                    agent, question, seed + place if own.seed is None and seed is not None else own.seed
                )
            except InputError as error:
                within = (*self._within, place) if self.many else self._within
                if isinstance(error, FieldError):
                    raise FieldError((*within, *error.path), error.problem) from None
                raise FieldError(within, str(error)) if within else error from None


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
