"""The compiled depth-first traversal that turns a subgame into its sequence form, by the game's own rules.

Compiled rules can neither recurse nor allocate, so the history in hand is an explicit stack. Depth 0 holds
the root's record, and each further depth holds the table after one more step. At each depth the traversal
tries every legal action, and for each action every list of chance outcomes (`script.next_outcomes`).

Information sets, exits and leaves are recognised by 64-bit hashes, and numbered as they first come.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.exact.building.batches import (
    GAME_OVER,
    NO_ACTION,
    ONE_LINE,
    WHOLE,
    Infosets,
    Leaves,
    PublicStates,
    SubgameBatch,
)
from trevite.agents.exact.graph import Bytes, Indices
from trevite.agents.lookup import HashTable, Keys, number_of, observation_key
from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import clear, opaque
from trevite.common.types import Doubles, Flags, Floats, Integers, Masks, Records
from trevite.envs.chance import script
from trevite.envs.chance.script import ScriptedTable
from trevite.envs.chance.scripted import scripted_rules
from trevite.envs.engine.chance import keyed, scaled, scramble
from trevite.envs.engine.game import Game

MAX_DEPTH = 200  # steps in one subgame
POSITIONS_AT_ONCE = 1 << 20  # after which the kernel returns, so that Python can report or be interrupted
MEMO_SIZE = 1 << 12
SALT = np.uint64(0xA0761D6478BD642F)  # sets each subgame's hashes apart. `multipliers` must not share it
TOO_DEEP = -1


class Settings(NamedTuple):
    extent: int  # WHOLE, ONE_DEAL or ONE_LINE
    after_every_step: bool  # these two are those of the `Decomposition`
    by_record: bool
    multipliers: Keys  # to hash a list of numbers
    record_mask: Keys  # the bits of a record that can change how the game goes on


class Stack(NamedTuple):
    """The history in hand, by depth."""

    words: Keys  # (depths, words): the tables, as numbers that are quick to copy
    actions: Integers  # that of the step to this depth
    sequences: Indices  # (depths, players): with that action
    infosets: Integers  # of the player to move, counted from the subgame's first
    masks: Masks  # (depths, actions)
    probabilities: Doubles  # chance's part of the reach
    multiplicities: Doubles  # how many histories this one stands for, where they are sampled
    checksums: Keys  # a hash of every mover's observation and action
    knowledge: Keys  # (depths, players): a hash of all that the player has seen and done


class PositionScratch(NamedTuple):
    """Buffers for the position in hand."""

    observation: Floats
    observation_bits: NDArray[np.uint32]  # the same memory
    observation_keys: Keys  # by seat
    rewards: Floats
    terminated: Flags


class Numbering(NamedTuple):
    """From hashes to indices in the `SubgameBatch`."""

    infosets: HashTable
    exits: HashTable
    leaves: HashTable
    exit_checksums: Keys  # by exit: a hash of what is observed there, and of who is who
    # Most records at exits come again and again, so a small memo saves observing them each time.
    memo_records: Keys
    memo_exits: Integers


class Root(NamedTuple):
    """The subgame in hand."""

    players: Bytes  # by seat
    salt: np.uint64
    first_infoset: int  # in the batch
    first_exit: int


@functools.cache
def traversal_for(game: Game) -> Callable[..., int]:
    """The kernel that traverses subgames of `game`."""
    rules = scripted_rules(game)
    play = rules.play
    observe = _observer_for(game)
    # Where no event is private, what a seat alone knows shows only in what it observes between its turns.
    has_private_events = any(kind.private for kind in game.events.kinds)

    def traverse(
        tables: Records,
        stack: Stack,
        scratch: PositionScratch,
        settings: Settings,
        roots: PublicStates,
        seeds: Keys,
        numbering: Numbering,
        batch: SubgameBatch,
    ) -> int:
        """Write the subgames of `roots` into `batch`. Returns how many are finished, or TOO_DEEP.

        It returns early when `batch` is full, or after POSITIONS_AT_ONCE.

        :param tables: the records that `stack.words` shows as numbers, each with its script
        :param seeds: by root, what decides the part that is sampled
        """
        visited = 0
        for subgame in range(len(seeds)):
            first_leaf = numbering.leaves.size[0]
            root = Root(
                roots.players[subgame],
                keyed(SALT, subgame),
                numbering.infosets.size[0],
                numbering.exits.size[0],
            )
            checksum = 0.0
            positions = 0.0
            _push_root(tables[1], stack, roots, subgame, root)
            depth = 0 if roots.actions[subgame] == GAME_OVER else 1
            just_descended = True
            while depth:
                table = tables[depth]
                mover = root.players[tables[depth - 1].turn]
                has_branch = _next_branch(table, stack, depth, mover, just_descended, settings.extent)
                just_descended = False
                if not has_branch:
                    depth -= 1
                    continue
                if max(numbering.infosets.size[0], numbering.leaves.size[0]) == len(batch.next_players):
                    return subgame

                # Play the step from the position above.
                for word in range(np.uint64(len(settings.record_mask))):
                    stack.words[depth, word] = stack.words[depth - 1, word]
                if settings.extent != WHOLE:
                    table.script.rng = keyed(seeds[subgame], depth)
                has_moved = stack.actions[depth] != NO_ACTION
                if has_moved:
                    play(table, stack.actions[depth : depth + 1], scratch.rewards, scratch.terminated)
                else:
                    script.rewind(table)
                if table.script.overflowed or depth == MAX_DEPTH:
                    return TOO_DEEP
                probability = stack.probabilities[depth - 1] * table.script.probability
                multiplicity = stack.multiplicities[depth - 1] * table.script.branching
                path_checksum = stack.checksums[depth - 1] + np.uint64(
                    stack.actions[depth] if depth > 1 else 0
                )
                positions += multiplicity
                visited += 1

                # Observe the new position, unless it is an exit that the memo knows.
                is_leaf = table.script.stopped or table.over or (settings.after_every_step and has_moved)
                record_key = _record_key(table, stack.words[depth], settings) if is_leaf else np.uint64(0)
                memo_key = record_key + root.salt + np.uint64(table.steps)
                memo_slot = memo_key % np.uint64(MEMO_SIZE)
                is_known_exit = is_leaf and numbering.memo_records[memo_slot] == memo_key
                if not is_known_exit:
                    everyone = not (has_private_events or is_leaf or settings.after_every_step)
                    observe(table, everyone, scratch, stack.masks[depth], settings.multipliers)
                observed = scratch.observation_keys[min(signed(table.turn), len(root.players) - 1)]

                if is_leaf:
                    if not is_known_exit:
                        exit = _write_exit(table, stack, depth, root, batch.exits, numbering.exits.size[0])
                        exit = _number_exit(exit, record_key, observed, root, settings, numbering, batch)
                        numbering.memo_records[memo_slot] = memo_key
                        numbering.memo_exits[memo_slot] = exit
                    exit = numbering.memo_exits[memo_slot]
                    sequences = stack.sequences[depth]
                    _add_leaf(exit, sequences, probability, root, settings, numbering, batch.leaves)
                    leaf_checksum = scramble(path_checksum + numbering.exit_checksums[exit])
                    checksum += probability * signed(leaf_checksum >> np.uint64(11))
                    continue

                # A decision: descend.
                _update_knowledge(table, stack, depth, root, scratch.observation_keys, settings.multipliers)
                infoset = _number_infoset(
                    table, stack, depth, root, scratch, numbering.infosets, batch.infosets
                )
                if settings.extent == ONE_LINE:
                    multiplicity *= _keep_one_action(stack.masks[depth], keyed(~seeds[subgame], depth))
                player_key = settings.multipliers[root.players[table.turn]]
                stack.infosets[depth] = infoset - root.first_infoset
                stack.probabilities[depth] = probability
                stack.multiplicities[depth] = multiplicity
                stack.checksums[depth] = scramble(path_checksum + observed + player_key)
                _copy(stack.sequences[depth], stack.sequences[depth + 1], len(root.players))
                stack.actions[depth + 1] = -1
                depth += 1
                just_descended = True

            batch.totals.infosets[subgame] = numbering.infosets.size[0] - root.first_infoset
            batch.totals.exits[subgame] = numbering.exits.size[0] - root.first_exit
            batch.totals.leaves[subgame] = numbering.leaves.size[0] - first_leaf
            batch.totals.checksums[subgame] = checksum
            batch.totals.positions[subgame] = positions
            if visited > POSITIONS_AT_ONCE:
                return subgame + 1
        return len(seeds)

    return kernel(traverse, owner=f"{game.name}_v{game.version}")


def _observer_for(game: Game) -> Callable[[ScriptedTable, bool, PositionScratch, Masks, Keys], None]:
    """The rule that observes a position of `game`, and hashes each observation into a key."""
    observe_seat = scripted_rules(game).observe
    allowed = scripted_rules(game).allowed

    @rule
    def observe(
        table: ScriptedTable, everyone: bool, scratch: PositionScratch, mask: Masks, multipliers: Keys
    ) -> None:
        """Write the mover's observation, mask and key, and with `everyone` the other seats' keys too."""
        seats = len(scratch.observation_keys)
        seat = min(signed(table.turn), seats - 1)
        # The mover comes last, so that the buffers are left with its observation.
        for seats_to_come in range(seats - 1, -1, -1):
            seat = seat + 1 if seat + 1 < seats else 0
            is_mover = seats_to_come == 0
            scratch.observation_keys[seat] = 0
            if is_mover or (everyone and table.playing[seat]):
                clear(scratch.observation)
                observe_seat(table, seat, scratch.observation)
                for action in range(len(mask)):
                    mask[opaque(action)] = is_mover and allowed(table, seat, action) == action
                scratch.observation_keys[seat] = observation_key(scratch.observation_bits, mask, multipliers)

    return observe


@rule
def _copy(source: Any, target: Any, count: int) -> None:
    for index in range(np.uint64(count)):
        target[opaque(index)] = source[index]


@rule
def _push_root(table: ScriptedTable, stack: Stack, roots: PublicStates, subgame: int, root: Root) -> None:
    """Put the root's record at depth 0, and have `table`, at depth 1, replay the way to the public state."""
    _copy(roots.words[subgame], stack.words[0], roots.words.shape[1])
    for player in range(len(root.players)):
        stack.sequences[1, opaque(player)] = player
        stack.knowledge[0, player] = keyed(root.salt, player)
    stack.actions[1] = roots.actions[subgame]
    table.script.resume_at = roots.outcome_counts[subgame]
    _copy(roots.outcomes[subgame], table.script.outcomes, max(table.script.resume_at, 0))


@rule
def _next_branch(
    table: ScriptedTable, stack: Stack, depth: int, mover: int, just_descended: bool, extent: int
) -> bool:
    """Move on to the next outcomes of this depth's action, or else to the next action. False if none is left.

    :param mover: the player who moves at the depth above. The root's step, at depth 1, is nobody's choice
    """
    replayed_outcomes = max(table.script.resume_at, 0)
    if not just_descended and extent == WHOLE and script.next_outcomes(table.script, replayed_outcomes):
        return True
    table.script.given = replayed_outcomes
    table.script.listed = 0
    if depth == 1:
        return just_descended
    players = stack.sequences.shape[1]
    actions = stack.masks.shape[1]
    for action in range(stack.actions[depth] + 1, actions):
        if stack.masks[depth - 1, action]:
            stack.actions[depth] = action
            stack.sequences[depth, mover] = players + stack.infosets[depth - 1] * actions + action
            return True
    return False


@rule
def _record_key(table: ScriptedTable, words: Keys, settings: Settings) -> Any:
    """A hash of the table at an exit. Once the game is over, only who is left in it counts."""
    if table.over and not table.script.stopped:
        return scramble(scramble(script.seats_in_game(table)) + np.uint64(table.turn))
    key = table.script.seats_at_stop + np.uint64(1) if table.script.stopped else np.uint64(0)
    for index in range(np.uint64(len(settings.record_mask))):
        word = words[index] & settings.record_mask[index]
        key += (word ^ word >> np.uint64(29)) * settings.multipliers[index]
    return scramble(key)


@rule
def _write_exit(
    table: ScriptedTable, stack: Stack, depth: int, root: Root, exits: PublicStates, exit: int
) -> int:
    """Write the public state in hand, all but its keys, at the free index `exit`. Returns that index."""
    stopped = table.script.stopped
    in_game = table.script.seats_at_stop if stopped else script.seats_in_game(table)
    seats = len(root.players)
    players_left = 0
    for seats_later in range(seats):
        seat = (signed(table.turn) + seats_later) % seats
        exits.players[exit, seat] = seats
        if in_game >> np.uint64(seat) & np.uint64(1):
            exits.players[exit, seat] = players_left
            players_left += 1

    if players_left < 2 or (table.over and not stopped):
        exits.actions[exit] = GAME_OVER
    else:
        exits.actions[exit] = stack.actions[depth] if stopped else NO_ACTION
    exits.outcome_counts[exit] = table.script.nodes if stopped else -1
    _copy(table.script.outcomes, exits.outcomes[exit], table.script.nodes if stopped else 0)
    _copy(stack.words[depth - 1 if stopped else depth], exits.words[exit], exits.words.shape[1])
    return exit


@rule
def _number_exit(
    exit: int,
    record_key: Any,
    observed: Any,
    root: Root,
    settings: Settings,
    numbering: Numbering,
    batch: SubgameBatch,
) -> int:
    """Give the new `exit` its keys. Returns the index of an equal exit if there is one, or else its own."""
    exits = batch.exits
    seats = len(root.players)
    players_left = np.uint64(0)
    renumbering_key = np.uint64(0)
    for player in range(seats):
        batch.next_players[exit, opaque(player)] = seats
    for seat in range(seats):
        next_player = exits.players[exit, opaque(seat)]
        if next_player < seats:
            batch.next_players[exit, root.players[seat]] = next_player
            renumbering_key += np.uint64(next_player + 1) * settings.multipliers[root.players[seat]]
            players_left += np.uint64(1)

    goes_on = np.uint64(exits.actions[exit] != GAME_OVER)
    exits.observation_keys[exit] = scramble(players_left + goes_on * observed)
    exits.keys[exit] = scramble(players_left + goes_on * (record_key if settings.by_record else observed))
    numbering.exit_checksums[exit] = scramble(exits.observation_keys[exit] + renumbering_key)
    return number_of(numbering.exits, scramble(exits.keys[exit] + renumbering_key) + root.salt, True)


@rule
def _add_leaf(
    exit: int,
    sequences: Indices,
    probability: float,
    root: Root,
    settings: Settings,
    numbering: Numbering,
    leaves: Leaves,
) -> None:
    """Add the history's probability to the leaf with its exit and its sequences."""
    key = numbering.exits.keys[exit]
    for player in range(len(sequences)):
        key += np.uint64(sequences[opaque(player)]) * settings.multipliers[player]
    free_index = numbering.leaves.size[0]
    leaf = number_of(numbering.leaves, scramble(key), True)
    if leaf == free_index:
        leaves.probabilities[leaf] = 0
        leaves.exits[leaf] = exit - root.first_exit
        _copy(sequences, leaves.sequences[leaf], len(sequences))
    leaves.probabilities[leaf] += probability


@rule
def _update_knowledge(
    table: ScriptedTable, stack: Stack, depth: int, root: Root, observation_keys: Keys, multipliers: Keys
) -> None:
    """Add the step's events, what the player observes, and the player's own moves to what each one knows."""
    for number in range(len(root.players)):
        seat = opaque(number)
        player = root.players[seat]
        if player < len(root.players):
            events = table.script.public_events + table.script.private_events[seat] * multipliers[0]
            before = stack.knowledge[depth - 1, player]
            own_moves = np.uint64(stack.sequences[depth, player])
            stack.knowledge[depth, player] = scramble(before + events + observation_keys[seat] + own_moves)


@rule
def _number_infoset(
    table: ScriptedTable,
    stack: Stack,
    depth: int,
    root: Root,
    scratch: PositionScratch,
    numbers: HashTable,
    infosets: Infosets,
) -> int:
    """The index of the mover's information set, which is written if it is new."""
    mover = root.players[table.turn]
    free_index = numbers.size[0]
    infoset = number_of(numbers, stack.knowledge[depth, mover], True)
    if infoset == free_index:
        infosets.keys[infoset] = scratch.observation_keys[table.turn]
        infosets.parents[infoset] = stack.sequences[depth, mover]
        _copy(scratch.observation, infosets.observations[infoset], len(scratch.observation))
        _copy(stack.masks[depth], infosets.masks[infoset], stack.masks.shape[1])
    return infoset


@rule
def _keep_one_action(mask: Masks, random_bits: Any) -> int:
    """Leave one of the legal actions in `mask`, and return how many there were."""
    legal = 0
    for action in range(len(mask)):
        legal += mask[opaque(action)]
    to_pass = signed(scaled(random_bits, legal))
    for action in range(len(mask)):
        if mask[action]:
            mask[action] = to_pass == 0
            to_pass -= 1
    return legal
