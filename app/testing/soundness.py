"""Nothing appears or vanishes, and masks and observations are what they claim to be."""

import numpy as np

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
    live, table, kind = moment.live, moment.live.table, "conservation"
    left = int(table.playing.sum())
    problem = (
        f"{left} are playing, and the engine counts {table.remaining}: take a player out by `leave`, once"
    )
    require(left == table.remaining > 0, kind, problem)
    ended = left == 1 or table.steps == table.max_steps
    require(table.over == live.over == ended, kind, f"table.over is {table.over} with {left} players left")
    require(
        table.drawn <= table.cards, kind, f"{table.drawn} cards are drawn from {table.cards}: shuffle sooner"
    )
    if moment.before:
        was = moment.before.live
        require(same_cards(was, live), kind, "the deck holds other cards than before the last step")
        if {"lives", "pot"} <= {*(live.records.dtype.names or ())}:
            old, new = (int(each.records["lives"].sum() + each.records["pot"][0]) for each in (was, live))
            require(old == new, kind, f"lives and pot made {old} before the last step, and now make {new}")
    if live.over:
        payoffs, each = live.rewards.copy(), moment
        while each.before:
            each = each.before
            payoffs += each.live.rewards
        require(abs(payoffs.sum()) < 1e-4, kind, f"the payoffs {payoffs.tolist()} do not sum to 0")
    elif moment.looked_at_closely:
        recounted = fork(live)
        live.spec.look(recounted.records, np.zeros(1, np.int64))
        stale = changed_fields(live, recounted)
        require(not stale, kind, f"`recount` changes {stale}, so the rules did not keep that up to date")


def masks(moment: Moment) -> None:
    live, spec = moment.live, moment.live.spec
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
    live = moment.live
    for seat in moment.seats() & {*movers(live)}:
        for action in np.flatnonzero(live.observe(seat)[1] == 0).tolist():
            instead, tables = live.spec.kernels.allowed(live.records, seat, action), []
            for each in action, instead:
                actions = moment.actions.copy()
                actions[seat % len(actions)] = each
                tables.append(played(fork(live), actions))
            alike = not changed_fields(*tables) and tables[0].events(None) == tables[1].events(None)
            problem = f"the masked action {action} is not played as {instead}"
            require(alike, "masks", f"{problem}: `step` must pass it through `allowed`")


def observations(moment: Moment) -> None:
    for kind in moment.live.spec.observations if moment.looked_at_closely else ["summary"]:
        spec = moment.live.spec.observed(kind)
        low, high = spec.layout.bounds(spec.slots)
        for seat in moment.seats():
            roomy, mask = np.zeros(2 * spec.size + 256, np.float32), np.zeros(len(spec.moves), np.int8)
            seen, records = roomy[: spec.size], moment.live.records.copy()
            spec.observe_one(records, seat, seen, mask)
            require(not roomy[spec.size :].any(), "bounds", f"the {kind} observation is written past its end")
            for column in np.flatnonzero(~((low <= seen) & (seen <= high))).tolist():
                feature = f"the feature {feature_at(spec.layout, column)} of seat {seat}'s {kind} observation"
                require(
                    False, "bounds", f"{feature} is {seen[column]:g}, not {low[column]:g} to {high[column]:g}"
                )
