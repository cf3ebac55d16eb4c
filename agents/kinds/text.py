"""An agent from any function that answers a prompt, such as a language model."""

import contextlib
import dataclasses
import functools
import inspect
import threading
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future

import numpy as np

from trevite.agents.answers import Answers, Call, ModelIdentity, Reply
from trevite.agents.base import Agent
from trevite.agents.kinds.ask_fingerprint import ask_fingerprint
from trevite.agents.protocol import Policy
from trevite.agents.seats import Seats
from trevite.agents.wrappers import Wrapper
from trevite.common.errors import InputError, one_line, true_or_false, whole_number
from trevite.common.errors import brief as short_repr
from trevite.common.interrupts import on_interrupt
from trevite.common.progress import say
from trevite.common.types import Doubles, Floats, Integers, Json, Masks
from trevite.envs.drawing.prompter import Prompter, Question, need_turns
from trevite.envs.drawing.replies import is_cut_off, is_failed
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.spec import Spec

DEFAULT_CALLS = 8
MAX_CALLS = 1000
WAITING = "Waiting to keep the answers that are under way. Ctrl-C drops them."


class TextAgent(Agent):
    """Plays the last move that `ask(prompt)` names in square brackets, or else a random legal one.

    :param ask: from a prompt to a reply, which is a string or a `Reply`. If it raises, play stops.
    :param concurrency: calls at once, each on a thread and for another table. With 1 there is no thread.
    :param name: what results call it. It also identifies the model when stored replies are resumed, so give
        each model and checkpoint a name of its own.
    :param brief: give `ask` the brief form of the prompt
    """

    slots_read = 0
    reads_events = True
    advice_without_probabilities = (
        "it reads prompts, which take a view and events, as given by move or evaluate"
    )

    def __init__(
        self,
        ask: Callable[[str], str | Reply],
        concurrency: int = DEFAULT_CALLS,
        name: str = "",
        *,
        brief: bool = False,
    ) -> None:
        if not callable(ask) or inspect.iscoroutinefunction(ask):
            raise InputError(f"ask must be a plain function from a prompt to a reply, not {short_repr(ask)}")
        self.ask = ask
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_CALLS)
        self.name = name or _default_name(ask)
        self.brief = true_or_false("brief", brief)
        self._has_warned = False

    def for_table(self, spec: Spec) -> Agent:
        """This agent, which plays any game with turns."""
        need_turns(spec.game)
        return self

    def why_not_exact(self, spec: Spec) -> str | None:
        return f"{self.name} reads the whole game so far, and gives no probabilities"

    def model_identity(self) -> ModelIdentity:
        """What must be the same for stored replies to count as this agent's."""
        is_named = self.name != _default_name(self.ask)
        return ModelIdentity(name=self.name, source=ask_fingerprint(self.ask, is_named))

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Doubles:
        """Ask about all `rows` side by side. Where a reply names no legal move, each is as likely."""
        probabilities = np.asarray(masks / masks.sum(axis=1, keepdims=True), np.float64)
        answers = seats.answers or Answers()

        def decide(index: int, row: int, question: Question) -> None:
            reply = self._reply(seats, answers, row, question.text)
            action = question.read(reply.text, reply.finish_reason)
            answers.count(self, invalid=action is None)
            seats.notes[row] = {
                "prompt": question.text,
                "reply": reply.text,
                "finish_reason": reply.finish_reason,
                "invalid": action is None,
            }
            if action is None:
                self._warn_once(reply)
            else:
                probabilities[index] = np.arange(masks.shape[1]) == action

        # Each prompt is written while the calls before it are under way.
        calls = (
            functools.partial(decide, index, row, self._question(seats, row, events))
            for index, (row, events) in enumerate(zip(rows.tolist(), list(seats.events(rows)), strict=True))
        )
        _run_calls(calls, self.concurrency, are_stored=answers.folder is not None)
        return probabilities

    def _question(self, seats: Seats, row: int, new_events: list[Json]) -> Question:
        table = row >> SEAT_BITS
        seat = row & SEAT_MASK
        prompters = seats.objects(row)
        if (Prompter, seat) not in prompters:
            prompters[Prompter, seat] = Prompter(seats.spec(row), seat)
        prompter: Prompter = prompters[Prompter, seat]
        return prompter.prompt(seats.tables.records[table : table + 1], new_events, self.brief)

    def _reply(self, seats: Seats, answers: Answers, row: int, prompt: str) -> Reply:
        """The stored reply to `prompt`, or else a new one."""
        if answers.folder is None:
            return self._call(prompt, answers)
        table = row >> SEAT_BITS
        call = Call(
            agent=self.name,
            game=int(seats.tables.game_indices[table]),
            step=int(seats.tables.records["steps"][table]),
            seat=row & SEAT_MASK,
            prompt=prompt,
        )
        reply = answers.get(call)
        if reply is None:
            reply = self._call(prompt, answers)
            answers.add(call, reply)
        return reply

    def _call(self, prompt: str, answers: Answers) -> Reply:
        def failure(problem: str) -> InputError:
            advice = f". The answers so far are in {answers.path}: add --resume" if answers.has_file else ""
            return InputError(f"{self.name} {problem}{advice}")

        try:
            returned = self.ask(prompt)
        except Exception as error:
            cause = error if isinstance(error, InputError) else one_line(f"{type(error).__name__}: {error}")
            raise failure(f"gave no reply: {str(cause).rstrip('.')}") from error
        reply = returned if isinstance(returned, Reply) else Reply(returned)
        if not isinstance(reply.text, str):
            raise failure(f"must reply with a str, not {short_repr(reply.text)}")
        if is_failed(reply.finish_reason):
            raise failure(f"gave no reply: its finish reason is {reply.finish_reason!r}")
        # Half of a surrogate pair cannot be written to a file.
        return dataclasses.replace(reply, text=reply.text.encode(errors="replace").decode())

    def _warn_once(self, reply: Reply) -> None:
        """Results give a rate. This also reaches those who meet the agent as a bot or in training."""
        if self._has_warned:
            return
        self._has_warned = True
        fault = "was cut off" if is_cut_off(reply.finish_reason) else "is invalid"
        quote = short_repr(reply.text)
        say(f"A reply of {self.name} {fault}: {quote}. Each such reply gets a random legal move.")


def text_agents(agents: Iterable[Policy]) -> list[TextAgent]:
    """The text agents among `agents` and within their mixtures and levels, each once."""
    distinct: dict[TextAgent, None] = {}
    for agent in agents:
        if isinstance(agent, TextAgent):
            distinct[agent] = None
        elif isinstance(agent, Wrapper):
            distinct |= dict.fromkeys(text_agents(agent.agents))
    return list(distinct)


def _default_name(ask: Callable[[str], object]) -> str:
    return f"TextAgent({getattr(ask, '__name__', type(ask).__name__)})"


def _run_calls(calls: Iterable[Callable[[], None]], concurrency: int, are_stored: bool) -> None:
    """Make the calls, and stop at the first failure, Ctrl-C or SIGTERM.

    :param are_stored: the replies go to a file, so the calls that are under way end first
    """
    interrupted = threading.Event()

    def stop_after_the_calls_under_way() -> None:
        interrupted.set()
        say(WAITING)

    with on_interrupt(stop_after_the_calls_under_way) if are_stored else contextlib.nullcontext():
        if concurrency == 1:
            for call in calls:
                if interrupted.is_set():
                    break
                call()
        else:
            _run_on_threads(calls, concurrency, are_stored, interrupted)
    if interrupted.is_set():
        raise KeyboardInterrupt


def _run_on_threads(
    calls: Iterable[Callable[[], None]], concurrency: int, are_stored: bool, interrupted: threading.Event
) -> None:
    """An executor's threads would hold the program open until their calls end, which can take minutes."""
    under_way: set[Future[None]] = set()

    def run(call: Callable[[], None], future: Future[None]) -> None:
        try:
            call()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    def wait_until_fewer_than(count: int) -> None:
        while len(under_way) >= count:
            for future in futures.wait(under_way, return_when=futures.FIRST_COMPLETED).done:
                under_way.remove(future)
                future.result()

    try:
        for call in calls:
            wait_until_fewer_than(concurrency)
            if interrupted.is_set():
                break
            future = Future[None]()
            threading.Thread(target=run, args=(call, future), daemon=True).start()
            under_way.add(future)
        wait_until_fewer_than(1)
    except Exception:
        if are_stored and not all(future.done() for future in under_way):
            say(WAITING)
            futures.wait(under_way)
        raise
