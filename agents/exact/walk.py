"""The compiled walk through a tree, depth first, by the game's own rules."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.exact.trees import (
    ACTION,
    DEPTH,
    ENDED,
    ONE_LINE,
    OUTCOMES,
    STAY,
    WHOLE,
    Bytes,
    Decisions,
    Numbers,
    Roots,
    Trees,
)
from trevite.agents.lookup import Keys, Slots, number_of, observation_key
from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import clear, opaque
from trevite.common.types import Doubles, Floats, Integers, Masks, Records
from trevite.envs.chance import script
from trevite.envs.chance.scripted import scripted
from trevite.envs.engine.chance import keyed, scaled, scramble
from trevite.envs.engine.game import Game

MAX_STEPS = 200  # in one tree
POSITIONS_AT_ONCE, RECENT = 1 << 20, 1 << 12
SALT = np.uint64(0xA0761D6478BD642F)  # sets each tree's keys apart. It must not be that of the `multipliers`.


class Line(NamedTuple):
    """The line of play in hand. Level 0 is the root's record, and each further one is a step on."""

    words: Keys  # the records, with their scripts
    actions: Integers  # of the step to this level
    sequences: Numbers  # by place, with that action
    decisions: Integers
    masks: Masks
    chances: Doubles
    ways: Doubles
    trails: Keys  # a hash of every observation and move
    heard: Keys  # by place: a hash of all that it knows
    # Of the position in hand.
    seen: Floats
    bits: NDArray[np.uint32]  # the same memory
    looks: Keys  # by seat, the key of what it observes
    rewards: Floats
    terminated: NDArray[np.bool_]
    weights: Keys
    counted: Keys  # the bits of a record that can change what is observed


class Found(NamedTuple):
    """The keys of the rows in `Trees`."""

    decisions: Slots
    exits: Slots
    endings: Slots
    # Most records at exits come again and again, and need be observed only once.
    recent_records: Keys
    recent_exits: Numbers


@rule
def _copy(source: Any, target: Any, count: int) -> None:
    for place in range(np.uint64(count)):
        target[opaque(place)] = source[place]


@rule
def _next_action(mask: Masks, after: int) -> int:
    action = after + 1
    while action < len(mask) and not mask[action]:
        action += 1
    return action


@rule
def _record_key(table: Any, words: Keys, line: Line) -> Any:
    if table.over and not table.script.cut:
        return scramble(scramble(script.seats_in(table)) + np.uint64(table.turn))
    key = table.script.staying + np.uint64(1) if table.script.cut else np.uint64(0)
    for place in range(np.uint64(len(line.counted))):
        word = words[place] & line.counted[place]
        key += (word ^ word >> np.uint64(29)) * line.weights[place]
    return scramble(key)


@rule
def _add_exit(table: Any, level: int, key: Any, tree: Any, line: Line, exits: Slots, out: Trees) -> int:
    """`key` stands for the position. The exit is written as a new one, which counts only if it is."""
    (places, salt), noted, exit, root = tree, table.script, exits.used[0], out.exits
    staying = noted.staying if noted.cut else script.seats_in(table)
    players, count, placed = len(places), 0, np.uint64(0)
    for place in range(players):
        out.onward[exit, opaque(place)] = players
    for later in range(players):
        seat = (signed(table.turn) + later) % players
        root.places[exit, seat] = players
        if staying >> np.uint64(seat) & np.uint64(1):
            root.places[exit, seat] = out.onward[exit, places[seat]] = count
            count += 1
            placed += np.uint64(count) * line.weights[places[seat]]
    ended = count < 2 or (table.over and not noted.cut)
    root.keys[exit] = scramble(np.uint64(count) + (np.uint64(0) if ended else key + np.uint64(table.over)))
    root.scripts[exit, ACTION] = ENDED if ended else line.actions[level] if noted.cut else STAY
    root.scripts[exit, DEPTH] = noted.depth if noted.cut else -1
    _copy(noted.taken, root.scripts[exit, OUTCOMES:], noted.depth * noted.cut)
    _copy(line.words[level - noted.cut], root.words[exit], len(line.counted))
    return number_of(exits, scramble(root.keys[exit] + placed) + salt, True)


@rule
def _add_ending(exit: int, moves: Numbers, chance: float, line: Line, found: Found, out: Trees) -> None:
    key, count = found.exits.keys[exit], found.endings.used[0]
    for place in range(len(moves)):
        key += np.uint64(moves[opaque(place)]) * line.weights[place]
    ending = number_of(found.endings, scramble(key), True)
    if ending == count:
        out.endings.chances[ending], out.endings.exits[ending] = 0, exit
        _copy(moves, out.endings.sequences[ending], len(moves))
    out.endings.chances[ending] += chance


@rule
def _add_decision(table: Any, level: int, places: Bytes, line: Line, decisions: Slots, out: Decisions) -> int:
    noted, count, mover = table.script, decisions.used[0], places[table.turn]
    for each in range(len(places)):
        seat, place = opaque(each), places[each]
        if place < len(places):
            told = noted.public + noted.private[seat] * line.weights[0] + line.looks[seat]
            told += line.heard[level - 1, place] + np.uint64(line.sequences[level, place])
            line.heard[level, place] = scramble(told)
    decision = number_of(decisions, line.heard[level, mover], True)
    if decision == count:
        out.keys[decision], out.parents[decision] = line.looks[table.turn], line.sequences[level, mover]
        _copy(line.seen, out.observations[decision], len(line.seen))
        _copy(line.masks[level], out.masks[decision], line.masks.shape[1])
    return decision


@rule
def _choose_one(mask: Masks, bits: Any) -> int:
    """Leave one of the legal actions in `mask`, and return how many there were."""
    legal = 0
    for action in range(len(mask)):
        legal += mask[opaque(action)]
    to_pass = signed(scaled(bits, legal))
    for action in range(len(mask)):
        if mask[action]:
            mask[action], to_pass = to_pass == 0, to_pass - 1
    return legal


@functools.cache
def walker_for(game: Game) -> Callable[..., int]:
    play, observe, allowed = scripted(game).play, game.observe, game.allowed
    # Where no event is private, what a seat alone knows shows only in what it observes between its turns.
    watching = not any(kind.private for kind in game.events.kinds)

    @rule
    def look(table: Any, everyone: bool, line: Line, mask: Masks) -> None:
        """The mover comes last, so that his observation and mask stay."""
        seat = min(signed(table.turn), len(line.looks) - 1)
        for to_come in range(len(line.looks) - 1, -1, -1):
            seat = seat + 1 if seat + 1 < len(line.looks) else 0
            line.looks[seat] = 0
            if not to_come or (everyone and table.playing[seat]):
                clear(line.seen)
                observe(table, seat, line.seen)
                for action in range(len(mask)):
                    mask[opaque(action)] = not to_come and allowed(table, seat, action) == action
                line.looks[seat] = observation_key(line.bits, mask, line.weights)

    def walk(stack: Records, line: Line, roots: Roots, seeds: Keys, how: Any, found: Any, out: Trees) -> int:
        """Returns how many trees it finished before the room or its share of the work ran out, or -1."""
        extent, everywhere, by_record = how
        players, actions, width = roots.places.shape[1], line.masks.shape[1], len(line.counted)
        work = 0
        for tree in range(len(seeds)):
            places, salt = roots.places[tree], keyed(SALT, tree)
            first_decision, mark, size = found.decisions.used[0], 0.0, 0.0
            _copy(roots.words[tree], line.words[0], width)
            for place in range(players):
                line.sequences[1, opaque(place)], line.heard[0, place] = place, keyed(salt, place)
            line.actions[1], stack[1].script.start = roots.scripts[tree, ACTION], roots.scripts[tree, DEPTH]
            _copy(roots.scripts[tree, OUTCOMES:], stack[1].script.taken, max(stack[1].script.start, 0))
            level, is_new = 0 if line.actions[1] == ENDED else 1, True
            while level:
                # On to the next outcomes of this level's action, or else the next action, or else back.
                table = stack[level]
                noted, fixed = table.script, max(table.script.start, 0)
                if is_new or extent != WHOLE or not script.turn_to_next(noted, fixed):
                    if level > 1:
                        line.actions[level] = _next_action(line.masks[level - 1], line.actions[level])
                        move = players + line.decisions[level - 1] * actions + line.actions[level]
                        line.sequences[level, places[stack[level - 1].turn]] = move
                    if line.actions[level] == actions or (level == 1 and not is_new):
                        level, is_new = level - 1, False
                        continue
                    noted.given, noted.listed, is_new = fixed, 0, False
                if max(found.decisions.used[0], found.endings.used[0]) == len(out.onward):
                    return tree

                for word in range(np.uint64(width)):
                    line.words[level, word] = line.words[level - 1, word]
                table.rng = keyed(seeds[tree], level) if noted.random else np.uint64(0)
                stays = line.actions[level] == STAY
                if stays:
                    script.rewind(noted)
                else:
                    play(table, line.actions[level : level + 1], line.rewards, line.terminated)
                if noted.spilled or level == MAX_STEPS:
                    return -1
                chance, ways = line.chances[level - 1] * noted.chance, line.ways[level - 1] * noted.ways
                trail = line.trails[level - 1] + np.uint64(line.actions[level] if level > 1 else 0)
                work, size = work + 1, size + ways

                is_exit = noted.cut or table.over or (everywhere and not stays)
                key = _record_key(table, line.words[level], line) if is_exit else np.uint64(0)
                record = key + salt + np.uint64(table.steps)
                recent = record % np.uint64(RECENT)
                is_known = is_exit and found.recent_records[recent] == record
                if not is_known:
                    look(table, watching and not (is_exit or everywhere), line, line.masks[level])
                observed = line.looks[min(signed(table.turn), players - 1)]
                if is_exit:
                    if not is_known:
                        key = key if by_record else observed
                        exit = _add_exit(table, level, key, (places, salt), line, found.exits, out)
                        found.recent_records[recent], found.recent_exits[recent] = record, exit
                    exit = found.recent_exits[recent]
                    _add_ending(exit, line.sequences[level], chance, line, found, out)
                    mark += chance * signed(scramble(trail + found.exits.keys[exit] - salt) >> np.uint64(11))
                    continue

                decision = _add_decision(table, level, places, line, found.decisions, out.decisions)
                if extent == ONE_LINE:
                    ways *= _choose_one(line.masks[level], keyed(~seeds[tree], level))
                line.decisions[level], line.actions[level + 1] = decision - first_decision, -1
                line.chances[level], line.ways[level] = chance, ways
                line.trails[level] = scramble(trail + observed + line.weights[places[table.turn]])
                _copy(line.sequences[level], line.sequences[level + 1], players)
                level, is_new = level + 1, True
            for kind in range(3):
                out.ends[tree, kind] = (found.decisions, found.exits, found.endings)[kind].used[0]
            out.marks[tree], out.sizes[tree] = mark, size
            if work > POSITIONS_AT_ONCE:
                return tree + 1
        return len(seeds)

    return kernel(walk, owner=f"{game.name}_v{game.version}")
