"""Playing one game between agents, to keep as a replay."""

from collections.abc import Mapping, Sequence
from typing import Any

from trevite.agents.loading import Named, choose_table, open_agent
from trevite.agents.play.seating import Seating
from trevite.common.errors import InputError
from trevite.envs.live import LiveTable
from trevite.envs.replay import MAX_STEPS, Replay


def record_game(
    agents: Sequence[Named],
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    allow_code: bool = False,
    extrapolate: bool = False,
) -> Replay:
    """Seat `agents` in order from seat 0, with the last of them in all the other seats, and play a game."""
    opened = [open_agent(agent, allow_code, extrapolate) for agent in agents]
    spec = choose_table(opened, game, players, rules)
    if not 1 <= len(opened) <= spec.players:
        raise InputError(f"{len(opened)} agents are named for {spec.players} seats")
    seated = [agent.for_table(spec) for agent in opened]
    line_up = [min(seat, len(seated) - 1) for seat in range(spec.players)]
    live = LiveTable(spec).reset(seed)
    seating = Seating(live, seated, lambda *_: [line_up])
    for _ in range(MAX_STEPS):
        seating.step()
        if live.over:
            break
    return Replay.of(live, [seated[index].name for index in line_up])
