"""A view's round, played again on a trial deal. It assumes nothing about what a call does."""

from typing import Any

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.envs.engine.cards import rank
from trevite.envs.engine.game import allowed
from trevite.envs.engine.news import empty_journal
from trevite.envs.engine.seats import link_seats
from trevite.envs.stop import rules
from trevite.envs.stop.table import KEEP, KEPT, NO_CALL, SWAP, SWAPPED, Table

ACTIONS = np.array([[KEEP], [SWAP]])
LAST_RESORT = 1 - 1e-9  # the misfit of a deal that fits only from more lives than players start with
ABSENT_ODDS = np.uint64(16)  # in one trial of so many, a seat went out in this round before its call


@rule
def retrace(table: Table, known: Table, seat: int, generators: Any) -> float:
    """Stop's `Game.retrace`: play the round on the deck on trial, and return how much of `known` differs.

    If lives move during the round, it is played a second time, from lives that make up for that.
    """
    for player in range(table.players):
        table.lives[player] = _first_guess(known, player, generators)
    misfit = _play_round(table, known, seat, generators)
    if table.dealer != known.dealer or not _lives_differ(table, known):
        return float(misfit + _lives_differ(table, known))
    impossible = rich = False
    for player in range(table.players):
        lives = (
            _first_guess(known, player, generators)
            + signed(known.lives[player])
            - signed(table.lives[player])
        )
        impossible |= lives < 0 or table.playing[player] > known.playing[player]
        rich |= lives > max(known.lives[player], known.starting_lives)
        table.lives[player] = lives
    pot = 2 * signed(known.pot) - signed(np.int16(table.pot))
    if impossible or pot < 0:
        return misfit + 1.0
    table.pot = pot
    table.stacked = table.drawn
    table.drawn = 0
    table.rng = generators[-1]
    empty_journal(table)
    misfit = _play_round(table, known, seat, generators) + _lives_differ(table, known)
    return float(misfit) if misfit else rich * LAST_RESORT


@rule
def _first_guess(known: Table, player: int, generators: Any) -> int:
    """A guess at the lives that a player had at the deal."""
    if known.playing[player]:
        return signed(known.lives[player])
    was_in = known.call[player] != NO_CALL or player == known.dealer or not generators[player] % ABSENT_ODDS
    return max(signed(known.lives[player]), signed(was_in))


@rule
def _lives_differ(table: Table, known: Table) -> int:
    count = signed(table.pot != known.pot)
    for player in range(table.players):
        count += table.lives[player] != known.lives[player] or table.playing[player] != known.playing[player]
    return count


@rule
def _play_round(table: Table, known: Table, seat: int, generators: Any) -> int:
    """Deal, and make the known calls. Returns how much of the view differs, apart from the lives."""
    for player in range(table.players):
        was_in = table.lives[player] > known.lives[player] or known.call[player] != NO_CALL
        table.playing[player] = known.playing[player] or was_in or player == known.dealer
    table.over = False
    misfit = 0
    link_seats(table)
    rules.recount(table)
    moves_left = _moves_made(known)
    table.steps = max(0, signed(known.steps) - moves_left - 1)  # the step before them ended with the deal
    rules.deal(table)
    for _ in range(2 * table.players):
        mover = table.turn
        call = known.call[table.turn]
        if table.over or table.dealer != known.dealer:
            break
        if call == NO_CALL or (mover == known.turn and table.call[mover] == call):
            break
        actions = ACTIONS[signed(call == SWAPPED)]
        table.rng = generators[mover]
        table.steps = max(0, signed(known.steps) - moves_left)
        moves_left = max(0, moves_left - 1)
        misfit += allowed(table, mover, actions[0]) != actions[0]
        rules.step(table, actions)
    table.leavers = 0
    table.steps = known.steps
    misfit += table.over or table.turn != known.turn or table.dealer != known.dealer
    for player in range(table.players):
        misfit += table.call[player] != known.call[player]
    held = _held(table, seat)
    wanted = _held(known, seat)
    for index in range(len(held)):
        misfit += held[index] != wanted[index]
    return misfit


@rule
def _moves_made(known: Table) -> int:
    """The steps played in this round. A stop is no step."""
    moves = 0
    for player in range(known.players):
        moves += known.call[player] == KEPT or known.call[player] == SWAPPED
    return moves


@rule
def _held(table: Table, seat: int) -> tuple[int, int, int]:
    """A view's `held`, with zeros in front. It does not tell whose swap took a card."""
    gave = signed(rank(table.gave[seat]))
    passed = signed(rank(table.passed[seat]))
    return gave if passed else 0, passed or gave, signed(rank(table.card[seat]))
