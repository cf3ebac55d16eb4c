"""Playing one game between agents, to keep as a replay."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trevite.agents.loading import Named, choose_table, open_agent
from trevite.common.errors import InputError
from trevite.envs.engine.sampling import sample_moves
from trevite.envs.live import LiveTable
from trevite.envs.replay import MOST_STEPS, Replay


def record_game(
    agents: Sequence[Named],
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    allow_code: bool = False,
) -> Replay:
    """Seat `agents` in order from seat 0, with the last of them in all the other seats, and play a game."""
    opened = [open_agent(agent, allow_code) for agent in agents]
    spec = choose_table(opened, game, players, rules)
    if not 1 <= len(opened) <= spec.players:
        raise InputError(f"{len(opened)} agents are named for {spec.players} seats")
    seated = [agent.for_table(spec) for agent in opened]
    seating = [min(seat, len(seated) - 1) for seat in range(spec.players)]
    live, simultaneous = LiveTable(spec), spec.game.simultaneous
    live.reset(seed)
    for step in range(MOST_STEPS):
        movers = live.playing() if simultaneous else [live.turn]
        live.actions.fill(0)
        for number in sorted({seating[seat] for seat in movers}):
            seats = [seat for seat in movers if seating[seat] == number]
            observations, masks = map(np.array, zip(*map(live.observe, seats), strict=True))
            keys = np.array([(0, step, seat) for seat in seats])
            chances = seated[number].probabilities(observations, masks)
            live.actions[seats if simultaneous else [0]] = sample_moves(chances, masks, seed, keys)
        live.step()
        if live.over:
            break
    return Replay.of(live, [seated[number].name for number in seating])
