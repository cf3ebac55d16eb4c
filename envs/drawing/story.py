"""A whole replay as text: a line for each step in which the viewer saw something happen."""

import itertools
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from trevite.common.errors import whole_number
from trevite.common.types import Json
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.text import WIDTH
from trevite.envs.drawing.words import result_of, tell, timed
from trevite.envs.live import LiveTable
from trevite.envs.replay import Replay


class Happening(NamedTuple):
    """One step of a replay, as a viewer saw it."""

    step: int  # 0 is the deal
    live: LiveTable  # after the step. The next step changes it.
    events: list[Json]


def check_viewer(replay: Replay, seat: int | None) -> None:
    """Refuse a seat that the replay does not have."""
    if seat is not None:
        whole_number("seat", seat, 0, replay.players - 1)


def happenings(replay: Replay, seat: int | None) -> Iterator[Happening]:
    """Play the game again, and give each step as `seat` saw it, or with None as a spectator did."""
    check_viewer(replay, seat)
    events_told = 0
    for step, live in enumerate(replay.tables()):
        events = live.events(seat, events_told)
        events_told += len(events)
        yield Happening(step, live, timed(events, (replay.slap_ms or {}).get(step)))


def _line_up(agents: list[str]) -> str:
    """Such as "0 person, 1-3 expert-v0"."""
    parts = []
    for agent, run in itertools.groupby(range(len(agents)), agents.__getitem__):
        first, *others = run
        parts.append(f"{first}-{others[-1]} {agent}" if others else f"{first} {agent}")
    return ", ".join(parts)


def story(replay: Replay, seat: int | None = None) -> Iterator[str]:
    """The paragraphs that `trevite replay` prints."""
    stage_class = stage_for(replay.spec.game)
    for step, live, events in happenings(replay, seat):
        if step == 0:
            yield f"{live.spec}, seed {replay.seed}"
            if replay.agents:
                yield textwrap.fill(f"Seats: {_line_up(replay.agents)}", WIDTH, break_on_hyphens=False)
        if events:
            sentences = " ".join(tell(event, stage_class.phrases) for event in events)
            yield textwrap.fill(sentences, WIDTH, initial_indent=f"{step:>5}  ", subsequent_indent=" " * 7)
    if reason := stage_class(live, seat).why_it_ended():
        yield reason
    yield f"{result_of(live) or 'The game is unfinished'}."
