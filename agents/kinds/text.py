"""An agent from any function that answers a prompt, such as a language model."""

import inspect
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future

import numpy as np

from trevite.agents.answers import Call
from trevite.agents.base import Agent
from trevite.agents.seats import Seats
from trevite.common.errors import InputError, brief, one_line, whole_number
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.drawing.prompter import Prompter, need_turns
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.spec import Spec

DEFAULT_CALLS, MAX_CALLS = 8, 1000


class TextAgent(Agent):
    """Plays the last move that `ask(prompt)` names in square brackets, or else a random legal one.

    :param ask: from a prompt to a reply. If it raises, play stops.
    :param concurrency: calls at once, each on a thread and for another table. With 1 there is no thread.
    :param name: what results call it
    """

    slots_read, reads_events = 0, True
    instead = "it reads prompts, which take a view and events, as given by move or evaluate"

    def __init__(self, ask: Callable[[str], str], concurrency: int = DEFAULT_CALLS, name: str = "") -> None:
        if not callable(ask) or inspect.iscoroutinefunction(ask):
            raise InputError(f"ask must be a plain function from a prompt to a reply, not {brief(ask)}")
        self.ask, self.concurrency = ask, whole_number("concurrency", concurrency, 1, MAX_CALLS)
        self.name = name or f"TextAgent({getattr(ask, '__name__', type(ask).__name__)})"

    def for_table(self, spec: Spec) -> Agent:
        need_turns(spec.game)
        return self

    def why_not_exact(self, spec: Spec) -> str | None:
        return f"{self.name} reads the whole game so far, and gives no probabilities"

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Doubles:
        probabilities, events = masks / masks.sum(axis=1, keepdims=True), list(seats.events(rows))

        def decide(place: int, row: int) -> Callable[[], None]:
            table, seat, prompters = row >> SEAT_BITS, row & SEAT_MASK, seats.objects(row)
            if (Prompter, seat) not in prompters:
                prompters[Prompter, seat] = Prompter(seats.spec(row), seat)
            records = seats.tables.records[table : table + 1]
            question = prompters[Prompter, seat].prompt(records, events[place])

            def call() -> None:
                reply = self._reply(seats, row, question.text)
                action = question.read(reply)
                seats.notes[row] = {"prompt": question.text, "reply": reply, "invalid": action is None}
                if action is not None:
                    probabilities[place] = np.arange(masks.shape[1]) == action

            return call

        # Each prompt is written while the calls before it are under way.
        calls = (decide(place, row) for place, row in enumerate(rows.tolist()))
        _side_by_side(calls, self.concurrency, finish=seats.answers is not None)
        return np.asarray(probabilities, np.float64)

    def _reply(self, seats: Seats, row: int, prompt: str) -> str:
        answers, table = seats.answers, row >> SEAT_BITS
        if answers is None:
            return self._asked(prompt, "")
        game, step = int(seats.tables.game_indices[table]), int(seats.tables.records["steps"][table])
        call = Call(agent=self.name, game=game, step=step, seat=row & SEAT_MASK, prompt=prompt)
        if (reply := answers.get(call)) is None:
            advice = f". The answers so far are in {answers.path}: add --resume" * answers.path.exists()
            reply = self._asked(prompt, advice)
            answers.add(call, reply)
        return reply

    def _asked(self, prompt: str, advice: str) -> str:
        try:
            reply = self.ask(prompt)
        except Exception as error:
            cause = error if isinstance(error, InputError) else one_line(f"{type(error).__name__}: {error}")
            raise InputError(f"{self.name} gave no reply: {str(cause).rstrip('.')}{advice}") from error
        if not isinstance(reply, str):
            raise InputError(f"{self.name} must reply with a str, not {brief(reply)}{advice}")
        return reply.encode(errors="replace").decode()  # half of a surrogate pair cannot be written


def _side_by_side(calls: Iterable[Callable[[], None]], most: int, finish: bool) -> None:
    """Stop at the first failure or Ctrl-C. With `finish`, the calls that are under way end first.

    An executor's threads would hold the program open until their calls end, which can take minutes.
    """
    if most == 1:
        for call in calls:
            call()
        return
    under_way: set[Future[None]] = set()

    def run(call: Callable[[], None], future: Future[None]) -> None:
        try:
            if future.set_running_or_notify_cancel():
                call()
                future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    def until_fewer_than(count: int) -> None:
        while len(under_way) >= count:
            for future in futures.wait(under_way, return_when=futures.FIRST_COMPLETED).done:
                under_way.remove(future)
                future.result()

    try:
        for call in calls:
            until_fewer_than(most)
            under_way.add(future := Future[None]())
            threading.Thread(target=run, args=(call, future), daemon=True).start()
        until_fewer_than(1)
    finally:
        begun = [future for future in under_way if not future.cancel() and not future.done()]
        if finish and begun:
            print("Waiting to keep the answers that are under way. Ctrl-C drops them.", file=sys.stderr)
            futures.wait(begun)
