"""Nothing appears or vanishes, and masks and observations are what they claim to be."""

import numpy as np

from trevite.envs.live import LiveTable
from trevite.testing.moments import (
    Moment,
    changed_fields,
    feature_at,
    fork,
    movers,
    played,
    require,
    same_cards,
)


def conservation(moment: Moment) -> None:
    """The players, the cards and the lives add up, and so do the payoffs at the end."""
    live = moment.live
    table = moment.live.table
    kind = "conservation"
    left = int(table.playing.sum())
    problem = (
        f"{left} are playing, and the engine counts {table.remaining}: take a player out by `leave`, once"
    )
    require(left == table.remaining, kind, problem)
    ended = left <= 1 or table.steps == table.max_steps
    require(table.over == live.over == ended, kind, f"table.over is {table.over} with {left} players left")
    require(
        table.drawn <= table.cards, kind, f"{table.drawn} cards are drawn from {table.cards}: shuffle sooner"
    )
    if moment.before:
        was = moment.before.live
        require(same_cards(was, live), kind, "the deck holds other cards than before the last step")
        if {"lives", "pot"} <= {*(live.records.dtype.names or ())}:
            old = _lives_and_pot(was)
            new = _lives_and_pot(live)
            require(old == new, kind, f"lives and pot made {old} before the last step, and now make {new}")
    if live.over:
        payoffs = live.rewards.copy()
        earlier = moment
        while earlier.before:
            earlier = earlier.before
            payoffs += earlier.live.rewards
        require(abs(payoffs.sum()) < 1e-4, kind, f"the payoffs {payoffs.tolist()} do not sum to 0")
    elif moment.looked_at_closely:
        recounted = fork(live)
        live.spec.look(recounted.records, np.zeros(1, np.int64))
        stale = changed_fields(live, recounted)
        require(not stale, kind, f"`recount` changes {stale}, so the rules did not keep that up to date")


def _lives_and_pot(live: LiveTable) -> int:
    return int(live.records["lives"].sum() + live.records["pot"][0])


def masks(moment: Moment) -> None:
    """Each mover is in the game and has a legal action, and every fallback is legal."""
    live = moment.live
    spec = moment.live.spec
    for seat in movers(live):
        require(seat in live.playing(), "masks", f"table.turn is seat {seat}, who is not in the game")
        legal = live.observe(seat)[1].nonzero()[0].tolist()
        require(legal, "masks", f"seat {seat} is to move, and has no legal action")
        for action in range(len(spec.moves)):
            instead = spec.kernels.allowed(live.records, seat, action)
            problem = (
                f"`allowed` turns seat {seat}'s action {action} into {instead}, and only {legal} are legal"
            )
            require(instead in legal, "masks", problem)


def fallbacks(moment: Moment) -> None:
    """A masked action is played just as its fallback is."""
    live = moment.live
    for seat in moment.seats() & {*movers(live)}:
        for action in np.flatnonzero(live.observe(seat)[1] == 0).tolist():
            instead = live.spec.kernels.allowed(live.records, seat, action)
            tables = []
            for played_action in action, instead:
                actions = moment.actions.copy()
                actions[seat % len(actions)] = played_action
                tables.append(played(fork(live), actions))
            alike = not changed_fields(*tables) and tables[0].events(None) == tables[1].events(None)
            problem = f"the masked action {action} is not played as {instead}"
            require(alike, "masks", f"{problem}: `step` must pass it through `allowed`")


def observations(moment: Moment) -> None:
    """Every observation stays within its length and its bounds."""
    for kind in moment.live.spec.observations if moment.looked_at_closely else ["summary"]:
        spec = moment.live.spec.observed(kind)
        low, high = spec.layout.bounds(spec.slots)
        for seat in moment.seats():
            padded = np.zeros(2 * spec.size + 256, np.float32)
            mask = np.zeros(len(spec.moves), np.int8)
            seen = padded[: spec.size]
            records = moment.live.records.copy()
            spec.observe_one(records, seat, seen, mask)
            require(
                not padded[spec.size :].any(), "bounds", f"the {kind} observation is written past its end"
            )
            for column in np.flatnonzero(~((low <= seen) & (seen <= high))).tolist():
                feature = f"the feature {feature_at(spec.layout, column)} of seat {seat}'s {kind} observation"
                require(
                    False, "bounds", f"{feature} is {seen[column]:g}, not {low[column]:g} to {high[column]:g}"
                )
