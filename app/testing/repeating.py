"""A game depends on its seed and its moves alone: in a copy, in a second run and in a batch."""

from itertools import pairwise

import numpy as np

from trevite.envs.batch import Batch
from trevite.testing.moments import (
    Moment,
    SampleGames,
    changed_fields,
    difference,
    fork,
    movers,
    played,
    require,
)

OWN_CHANCE = "take all chance from `draw`, `below` and `normal`, and keep all state in the table"


def again(moment: Moment) -> None:
    """Playing the last step again, in a copy, gives the same table and events."""
    live = moment.live
    if moment.before:
        twin = played(fork(moment.before.live), moment.before.actions)
    else:
        twin = fork(live).reset(live.seed, game=live.game_index)
    changed = changed_fields(live, twin) or (live.events(None) != twin.events(None) and "the events")
    require(not changed, "determinism", f"the same seed and moves in a copy change {changed}: {OWN_CHANCE}")


def copies(moment: Moment) -> None:
    """Looking at a copy changes nothing, and two copies tell the same."""
    for seat in moment.seats():
        twin = fork(moment.live)
        twin.view(seat)
        changed = changed_fields(moment.live, twin)
        require(not changed, "copies", f"a look at a copy changes {changed}: `observe` must only read")
        told = difference(fork(moment.live), twin, seat)
        require(not told, "copies", f"two copies of a table differ in {told}: {OWN_CHANCE}")


def batch(trial: SampleGames) -> None:
    """One table of a batch plays the trial's games in turn, in the one record."""
    spec = trial.spec
    table = Batch(spec.game.id, 1, spec.players, trial.seed, **spec.options)
    table.reset()
    for game in trial.played:
        for moment, next_moment in pairwise(game):
            seats = movers(moment.live)
            seen = table.observations[0, table.seats[0] >= 0]
            alike = table.seats[table.seats >= 0].tolist() == seats
            alike = alike and np.array_equal(seen, [moment.live.observe(seat)[0] for seat in seats])
            alike = alike and table.view(0, seats[0]) == moment.live.view(seats[0])
            table.step(moment.actions[None])
            alike = alike and np.array_equal(table.rewards[0], next_moment.live.rewards)
            cause = (
                "`prepare` and `begin` must reset every field that the rules read"
                if moment.live.game_index
                else OWN_CHANCE
            )
            require(alike, "determinism", f"a batch and a single table differ in {moment}: {cause}")
