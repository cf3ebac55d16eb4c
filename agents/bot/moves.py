"""One move, for a PettingZoo observation or for a view."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from trevite.agents.bot.one_seat import OneSeat, Past, pack_events
from trevite.agents.bot.token import MemoryToken, check_first, check_next, damaged
from trevite.agents.protocol import Policy, as_played, legal_probabilities, refuse_if_bypassed
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Doubles, Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.envs.views import read_view

ONLY_TABLE = np.zeros(1, np.int64)


def act(
    agent: Policy, observation: Mapping[str, Any], memory: Floats | None, rng: np.random.Generator
) -> int:
    """What `Agent.act` returns."""
    if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
        raise InputError('act takes a PettingZoo observation: a dict with "observation" and "action_mask"')
    masks = np.asarray(observation["action_mask"], np.int8)[None]
    if not masks.any():
        raise InputError("the action mask is all zeros: this player is not to move")
    if not _is_asked(agent, masks):
        return _sample(masks[0].astype(np.float64), rng)
    observations = np.asarray(observation["observation"], np.float32)[None]
    return _sample(legal_probabilities(agent, observations, masks, memory)[0], rng)


def move(agent: Policy, view: object, rng: np.random.Generator, events: object, memory: object) -> Json:
    """What `Agent.move` returns. The arguments come from a request, and are checked here."""
    position = read_view(view, agent.spec)
    _, masks = position.observe()
    if position.view.over:
        raise FieldError("over", "the game has ended, so there is no move")
    if not masks.any():
        raise FieldError("turn", f"seat {position.view.seat} is not to move")
    if not isinstance(memory, str | None):
        raise damaged()
    seated = seated_for(agent, position.spec, events, memory)
    refuse_if_bypassed(seated, "move")
    if events is None and seated.needs_events:
        raise FieldError("events", f"are required: {seated.name} reads what its seat has seen happen")

    seat = OneSeat(position, None if memory else rng)
    next_memory = {}
    if seated.needs_events or seated.keeps_state:
        probabilities, next_memory["memory"] = _ask_with_memory(seated, seat, masks, rng, events, memory)
    elif memory:
        raise FieldError("memory", f"is from another agent: {seated.name} keeps none, so send none")
    else:
        probabilities = _ask(seated, seat, masks)
    action = _sample(probabilities, rng)
    answer = {"action": action, "move": position.name_move(action), "probabilities": probabilities.tolist()}
    return answer | next_memory


def seated_for(agent: Policy, spec: Spec, events: object = None, memory: object = None) -> Policy:
    """The agent that answers a request, which tells of the game's past or else is a view alone."""
    seated = agent.for_table(spec)
    listed = events if isinstance(events, list | tuple) else ()
    from_the_deal = any(isinstance(event, dict) and event.get("type") == "shuffle" for event in listed)
    goes_on = events is not None and memory is not None
    return seated if from_the_deal or goes_on else seated.for_views()


def _ask_with_memory(
    agent: Policy,
    seat: OneSeat,
    masks: Masks,
    rng: np.random.Generator,
    given_events: object,
    memory: str | None,
) -> tuple[Doubles, str]:
    """Take the seat's state back from `memory`, ask the agent, and return the next memory too."""
    position = seat.position
    spec = position.spec
    view = position.written()
    token_text, dot, packed_events = (memory or "").partition(".")
    agent.start(seat, ONLY_TABLE)
    token = MemoryToken.new(agent, spec, position.view.seat)
    if memory:
        token = token.read(token_text)
    events = position.checked_events(given_events) if agent.needs_events else None

    tracker = None if spec.game.replaced else spec.game.tracker  # a house rule need not note what it does
    if tracker and memory:
        check_next(tracker, token.standing, view, events)
    elif tracker and memory is None:
        hears_all = agent.reads_events or agent.observes == "recall"
        check_first(tracker, view, events, catches_up=hears_all and not agent.keeps_state)

    seat.recalled_before = token.recalled
    seat.news = position.checked_events(token.events, "memory") + (events or [])
    if memory and token.state.keys() != seat.state.keys():
        raise damaged()
    try:
        seat.restore(token.state, (0, token.seat))
        if agent.reads_events:
            seat.past = Past.recall(token_text, packed_events, spec)
    except (ValueError, LookupError):
        raise damaged() from None

    if agent.reads_events:
        probabilities = _ask_with_events(agent, seat, masks, rng, events or [])
    else:
        probabilities = _ask(agent, seat, masks)

    was_forced = np.count_nonzero(masks) == 1  # then the news wait for the seat's next decision
    changes = {
        "standing": tracker.standing(view) if tracker else {},
        "state": {name: values[0, token.seat].tolist() for name, values in seat.state.items()},
        "events": seat.news if was_forced else [],
        "recalled": seat.recalled_before if was_forced else seat.recalled_now,
        "views": zlib.crc32(repr((view, events)).encode(), token.views) if agent.reads_events else 0,
    }
    next_token = str(token.model_copy(update=changes))
    if not agent.reads_events:
        return probabilities, next_token
    seat.past.keep(next_token)
    return probabilities, next_token + dot + packed_events + pack_events(events or [], spec)


def _ask_with_events(
    agent: Policy, seat: OneSeat, masks: Masks, rng: np.random.Generator, events: list[Json]
) -> Doubles:
    """The agent's objects outlive the request, so their generator takes on the state of the request's."""
    past = seat.past
    past.events += [dict(event) for event in events]
    past.rng.bit_generator.state = rng.bit_generator.state
    probabilities = _ask(agent, seat, masks)
    rng.bit_generator.state = past.rng.bit_generator.state
    return probabilities


def _ask(agent: Policy, seat: OneSeat, masks: Masks) -> Doubles:
    """The probability of each action: (actions,)."""
    if not _is_asked(agent, masks):
        return np.asarray(masks[0], np.float64)
    rows = np.array([seat.position.view.seat])
    observations, legal = seat.observe(agent.observes, agent.slots_read, rows)
    answer = agent.answer(seat, rows, observations, legal)
    return np.asarray(as_played(agent, answer, masks)[0])


def _is_asked(agent: Policy, masks: Masks) -> bool:
    return agent.sees_forced_moves or int(np.count_nonzero(masks)) > 1


def _sample(probabilities: Doubles, rng: np.random.Generator) -> int:
    cumulative = probabilities.cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
