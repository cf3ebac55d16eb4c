"""Rollouts: each action is played on each deal, and then every seat plays the policy.

All the actions of a deal meet the same cards and the same random numbers afterwards (common random numbers),
so that only what the action changes adds noise to a difference. Where two of them have led to the very same
table by the next shuffle, one rollout serves both.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.types import Doubles, Flags, Floats, Integers, Records
from trevite.envs.chance.asking import DONE, UNUSABLE, Advance, MemorylessPolicy, Questions, asker_for
from trevite.envs.chance.rounds import Words, as_tables, as_words
from trevite.envs.chance.sampler import Keys, derived
from trevite.envs.engine import sampling
from trevite.envs.engine.chance import GOLDEN, scramble
from trevite.envs.engine.game import Game
from trevite.envs.engine.play import play_for
from trevite.envs.spec import Spec

# Rollouts under way at once: few enough for the CPU's cache, or enough to hide the cost of a call in Python.
COMPILED_LANES = 96
PYTHON_LANES = 2048
NO_ACTION = -1
CARDS, MOVES_IN_THE_ROUND, LATER_MOVES = range(3)  # the streams of a deal's key

ROLLOUT = np.dtype(
    [
        ("seat", np.int64),  # whose wins count
        ("action", np.int64),  # to play first, or `NO_ACTION`
        ("stream", np.uint64),  # the generator of the policy's moves
        ("wins", np.float64),  # the seat's share of the win, less the control variate
        ("finished", np.bool_),  # the seat has been paid
    ],
    align=True,
)


class RolloutState(NamedTuple):
    tables: Records
    rollouts: Records  # a `ROLLOUT` for each table
    queue: Integers  # the indices of those to play
    stops_at_a_shuffle: bool
    guesses: bool  # where it stops, add the game's `prospects` to the wins
    lanes: Integers  # for each row of the questions, its rollout
    counts: Integers  # two: the lanes in use, and the rollouts taken from the queue
    actions: Integers  # (1, 1)
    rewards: Floats
    terminated: Flags
    control_variate: Doubles  # (1, players)


class Horizon(NamedTuple):
    """How far rollouts go."""

    #: Stop at the next shuffle, and take the game's `prospects` for the rest. This is biased, and quick.
    guesses: bool = False
    #: Where all actions lead to the same table, play it out on one deal in so many. That changes no
    #: difference between actions. With 0, only the differences have a meaning.
    ties_played_every: int = 1


def wins_after_actions(
    spec: Spec,
    policy: MemorylessPolicy,
    deals: Words,
    keys: Keys,
    seats: Integers,
    wanted: Flags,
    horizon: Horizon,
) -> Doubles:
    """The seat's wins after each action on each deal, of shape (chains, deals, actions).

    :param deals: (chains, deals, words), as the sampler gives them
    :param keys: (chains, deals), which decide all later chance
    :param seats: (chains,)
    :param wanted: (chains, actions). The result is 0 for the other actions
    """
    wanted = np.broadcast_to(wanted[:, None], (*keys.shape, wanted.shape[1]))
    deal_of, action_of = wanted.reshape(keys.size, -1).nonzero()  # a rollout each, deal after deal
    rollout_keys = keys.ravel()
    tables = as_tables(spec, deals.reshape(keys.size, -1).take(deal_of, axis=0))
    tables["rng"] = derived(rollout_keys, CARDS)[deal_of]
    streams = derived(rollout_keys, MOVES_IN_THE_ROUND)[deal_of]
    deciding = seats.repeat(keys.shape[1])[deal_of]
    rollouts = finish_rounds(spec, policy, tables, deciding, action_of, streams, horizon.guesses)
    wins = np.zeros(wanted.shape)
    wins[wanted] = rollouts["wins"]
    if horizon.guesses:
        return wins

    twins = np.empty(len(tables), np.int64)
    is_tie = np.ones(keys.shape, np.bool_)
    _find_twins(as_words(tables), deal_of, rollouts, twins, is_tie.ravel())
    skipped = is_tie.copy()
    if horizon.ties_played_every:
        skipped &= (is_tie.cumsum(axis=1) - 1) % horizon.ties_played_every > 0
    is_first_twin = twins == np.arange(len(twins))
    queue = np.flatnonzero(is_first_twin & ~rollouts["finished"] & ~skipped.flat[deal_of])
    rollouts["action"] = NO_ACTION
    rollouts["stream"] = derived(rollout_keys, LATER_MOVES)[deal_of]
    rollouts["wins"] = 0
    _play(spec, policy, tables, rollouts, queue, stops_at_a_shuffle=False, guesses=False)
    later_wins = np.zeros(wanted.shape)
    later_wins[wanted] = rollouts["wins"][twins]
    if horizon.ties_played_every > 1:  # a skipped tie gets the mean of its chain's played ones
        played = is_tie & ~skipped
        per_deal = later_wins.sum(axis=2) / wanted.sum(axis=2)
        mean_of_ties = (per_deal * played).sum(axis=1) / played.sum(axis=1).clip(1)
        later_wins += wanted * (skipped * mean_of_ties[:, None])[..., None]
    return wins + later_wins


def finish_rounds(
    spec: Spec,
    policy: MemorylessPolicy,
    tables: Records,
    seats: Integers,
    actions: Integers,
    streams: Keys,
    guesses: bool = False,
) -> Records:
    """At each table, play the action and then the policy, until the next shuffle or until the seat is paid.

    The `tables` move on in place, and it returns a `ROLLOUT` for each.

    :param streams: decide the policy's moves
    :param guesses: add the game's `prospects` to the wins of a seat that has not been paid
    """
    rollouts = np.zeros(len(tables), ROLLOUT)
    rollouts["seat"] = seats
    rollouts["action"] = actions
    rollouts["stream"] = streams
    _play(spec, policy, tables, rollouts, np.arange(len(tables)), stops_at_a_shuffle=True, guesses=guesses)
    return rollouts


@kernel
def _find_twins(tables: Words, deal_of: Integers, rollouts: Records, twins: Integers, is_tie: Flags) -> None:
    """For each rollout, the first of its deal that stands at the same table. In a tie, all do."""
    first = 0
    for rollout in range(len(tables)):
        if deal_of[rollout] != deal_of[first]:
            first = rollout
        twins[rollout] = rollout
        for earlier in range(first, rollout):
            differences = np.uint64(0)
            for word in range(np.uint64(tables.shape[1])):
                differences |= tables[earlier, word] ^ tables[rollout, word]
            if not differences:
                twins[rollout] = earlier
                break
        if twins[rollout] != first or rollouts[rollout].finished:
            is_tie[deal_of[rollout]] = False


def _play(
    spec: Spec,
    policy: MemorylessPolicy,
    tables: Records,
    rollouts: Records,
    queue: Integers,
    stops_at_a_shuffle: bool,
    guesses: bool,
) -> None:
    """Play the rollouts in `queue`, which changes their `tables` and `rollouts` in place."""
    lanes = min(COMPILED_LANES if policy.compiled(0) else PYTHON_LANES, len(queue) + 1)
    state = RolloutState(
        tables=tables,
        rollouts=rollouts,
        queue=queue,
        stops_at_a_shuffle=stops_at_a_shuffle,
        guesses=guesses,
        lanes=np.zeros(lanes, np.int64),
        counts=np.zeros(2, np.int64),
        actions=np.zeros((1, 1), np.int64),
        rewards=np.zeros(spec.players, np.float32),
        terminated=np.zeros(spec.players, np.bool_),
        control_variate=np.zeros((1, spec.players)),
    )
    policy.answer_until_done(_rollout_kernel(spec.game, len(spec.moves)), state, lanes)


@rule
def _no_guess(table: Any, seat: int) -> float:
    return 0.0


@rule
def _no_control_variate(records: Records, actions: Integers, totals: Doubles) -> None:
    return


@functools.cache
def _rollout_kernel(game: Game, choices: int) -> Advance:
    """An `Advance` that plays one move of each rollout under way, and asks for the next."""
    step = play_for(game, choices).step
    allowed = game.allowed
    ask = asker_for(game, choices)
    prospects = game.prospects or _no_guess
    add_control_variate = game.add_luck or _no_control_variate
    last_wins = game.last_wins

    @rule
    def play(state: RolloutState, index: int, action: int) -> bool:
        """Play one step of a rollout. It returns whether the rollout goes on."""
        table = state.tables[index]
        rollout = state.rollouts[index]
        seat = rollout.seat
        state.actions[0, 0] = action
        state.control_variate[0, seat] = 0
        add_control_variate(state.tables[index : index + 1], state.actions, state.control_variate)
        rollout.wins -= state.control_variate[0, seat]
        table.stacked = max(table.stacked, table.drawn)  # which changes no draw, and a shuffle sets to 0
        state.terminated[seat] = False
        state.rewards[seat] = 0
        was_paid = step(table, state.actions[0], state.rewards, state.terminated)
        if was_paid and (table.over or state.terminated[seat]):
            share = 1 / table.entrants
            rollout.wins += (share if last_wins else 1 - share) + state.rewards[seat] * (1 - share)
            rollout.finished = True
            return False
        if state.stops_at_a_shuffle and table.stacked == 0:
            if state.guesses:
                rollout.wins += prospects(table, seat)
            return False
        return True

    def roll_out(state: RolloutState, questions: Questions) -> int:
        """Play the moves that were asked about, and fill the free lanes from the queue."""
        answered = state.counts[0]
        taken = state.counts[1]
        lane = rows = 0
        while lane < answered or (rows < len(state.lanes) and taken < len(state.queue)):
            if lane < answered:
                index = state.lanes[lane]
                rollout = state.rollouts[index]
                rollout.stream += GOLDEN
                uniform = float(scramble(rollout.stream) >> np.uint64(11)) * 2.0**-53
                probabilities = questions.probabilities[lane]
                action = sampling.draw_action(probabilities, questions.masks[lane], choices, uniform)
                if action == sampling.UNUSABLE:
                    return UNUSABLE
                lane += 1
            else:
                index = state.queue[taken]
                action = state.rollouts[index].action
                taken += 1
            table = state.tables[index]
            while action == NO_ACTION or play(state, index, action):
                if ask(table, questions, rows):
                    state.lanes[rows] = index
                    rows += 1
                    break
                action = signed(allowed(table, table.turn, 0))  # the only legal one
        state.counts[0] = rows
        state.counts[1] = taken
        return rows if rows else DONE

    return kernel(roll_out, f"{game.name}_v{game.version}")
