"""A position with its round: all that was played since the last shuffle, ready to be played on another deal.

A round is recorded by running a copy of the game's rules in which `shuffle`, `below`, `note`, `begin` and
`step` also write to one more field of the table, `round`. For a real game, the copy plays that game. For a
view, it runs the game's own `deal_hidden`, which plays the view's moves on a deal that it made up. Play never
uses the copy, so it costs play nothing.

A replay draws its cards by the recorded generators, which mix any order of the deck in the same way. In a
round that is `in_order` it takes them from the top of the deck, so that no die decides where they come from.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import copy
from trevite.common.types import Flags, Floats, Integers, Records
from trevite.common.validation import parse
from trevite.envs.chance import dice
from trevite.envs.chance.finding import Dynamics, finding_the_round
from trevite.envs.chance.script import MAX_SHUFFLES
from trevite.envs.chance.scripted import laying_out
from trevite.envs.engine import cards, chance, events
from trevite.envs.engine.copying import Copier
from trevite.envs.engine.game import Game
from trevite.envs.engine.play import play_for
from trevite.envs.engine.table import first_table
from trevite.envs.spec import Spec

MAX_MOVES = 128  # in a round that can be recorded
BEGIN = -1  # in place of an action: the game's first deal
NEW_GAME = -2  # the same, from a blank table that has only its dealer
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing

Words = NDArray[np.uint64]  # tables as plain numbers, which are far quicker to copy than records


def blank_tables(spec: Spec, count: int) -> Records:
    """Records with room for the game's largest table, so that one compiled kernel serves every size."""
    return spec.blank(count, seats=spec.game.most_players)


def as_words(records: Records) -> Words:
    """The same memory, of shape (tables, words)."""
    return records.view(np.uint64).reshape(len(records), records.itemsize // 8)


def as_tables(spec: Spec, words: Words) -> Records:
    """The reverse of `as_words`, for `blank_tables`."""
    return np.ascontiguousarray(words).view(blank_tables(spec, 1).dtype)[:, 0]


@functools.cache
def with_round(record: np.dtype[np.void], rolls_dice: bool) -> np.dtype[np.void]:
    """`record`, byte for byte, with the field `words` laid over all of it, and then the field `round`."""
    table = np.dtype((np.uint64, (record.itemsize // 8,)))
    deck = record["deck"]
    rolls = np.dtype((np.uint64, (dice.MAX_DICE if rolls_dice else 1,)))
    fields = [
        # The round.
        ("start", table),  # before its first move, which is the first deal or the step that shuffled
        ("position", table),  # after its last move
        ("seat", np.int64),  # who is to decide there
        ("moves", np.int64),  # how many it has. With 0, no round is known
        ("actions", np.int16, (MAX_MOVES,)),
        ("movers", np.uint8, (MAX_MOVES,)),
        ("generators", np.uint64, (MAX_MOVES,)),  # the table's `rng` before each move
        ("steps", np.uint32, (MAX_MOVES + 1,)),  # and its `steps`, which come last for the position
        ("stacked", np.uint16),  # the position's. A made-up round may stack more of the deck
        ("last_shuffle", np.int64),  # which of the first move's shuffles began it, or 0 for none
        ("order", deck),  # the deck at that moment
        ("in_order", np.bool_),  # cards are drawn from the top of the deck
        ("gathered", np.uint8, (MAX_SHUFFLES, *deck.shape)),  # the deck as each of those shuffles found it
        ("dice", rolls),  # the random bits of each roll
        ("dice_rolled", np.int64),
        # One run of the rules.
        ("recording", np.bool_),
        ("before", table),  # the table before the step that is being recorded
        ("shuffles", np.int64),  # so far
        ("trial", deck),  # the order that a replay puts in place
        ("rolls", np.int64),  # so far
        ("trial_dice", rolls),
        ("given_dice", np.int64),  # how many of those the run follows. It rolls any further ones itself
        ("seen", np.uint64),  # a hash of what the seat has seen
        # The hill climbing of finding.py.
        ("choices", np.int64),  # the number of actions
        ("trial_actions", np.uint8, (MAX_MOVES - 1,)),
        ("compared", table),  # a mask of `words`
        # The Metropolis walk of walk.py.
        ("rng", np.uint64),
        ("told", table),  # a mask of `words`: what a view tells, which its observation may leave out
        ("ignores_play", np.bool_),  # no policy weighs the others' moves, which need only be legal
        ("target", np.uint64),  # `seen`, on a deal that fits
        ("movable", np.uint16, deck.shape),  # positions in `order`: the weighed, the free, then the undrawn
        ("weighed_end", np.int64),
        ("free_end", np.int64),
        ("undrawn_end", np.int64),
        ("has_twins", np.bool_),  # the deck holds some card twice
        ("likelihood", np.float64),  # of the others' moves on the current deal, without the slips
        ("slips", np.int64),  # their moves that the policy never makes
        ("surprise", np.float64),  # a move that is less likely than this is a surprise
        ("surprising", np.bool_),  # one of their moves is
        ("proposals", np.int64),  # made so far
        ("wait", np.int64),  # proposals until the next deal is taken
        ("patience", np.int64),  # proposals that may yet be spent on getting rid of surprises
        ("taken", np.int64),  # deals taken in this call
        ("first_row", np.int64),  # the questions about the proposal under way
        ("rows", np.int64),
        ("asked_actions", np.int16, (MAX_MOVES,)),  # what was played in each of them
    ]
    longer: Any = {name: field[:2] for name, field in (record.fields or {}).items()}
    longer["words"] = table, 0
    longer["round"] = np.dtype(fields, align=True), record.itemsize
    made: np.dtype[np.void] = np.dtype(longer, align=True)
    return made


def with_rounds(spec: Spec, tables: Records, seats: Integers) -> Records:
    """Copies of `tables` with an empty round each, for the decision of its seat in `seats`."""
    rounds = np.zeros(len(tables), with_round(tables.dtype, traced(spec.game).rolls_dice))
    rounds["words"] = as_words(tables)
    rounds["round"]["seat"] = seats
    rounds["round"]["recording"] = True
    rounds["round"]["choices"] = len(spec.moves)
    rounds["round"]["compared"] = compared_words(tables.dtype)
    return rounds


@functools.cache
def compared_words(record: np.dtype[np.void]) -> Words:
    """A mask of a table's words. It leaves out the deck, and what tells only of how the table came about."""
    mask = np.full((1, record.itemsize // 8), ~np.uint64(0))
    for name in "deck", "rng", "stacked", "steps", "leavers":
        mask.view(record)[name] = 0
    return np.asarray(mask[0])


def deals_by_shipped_code(game: Game) -> bool:
    """Whether its `deal_hidden` is one of trevite's own, which need no trials to see what they hide."""
    return game.deal_hidden.__module__.startswith("trevite.")


def take(records: Records, indices: Any) -> Records:
    """`records[indices]`, copied as bytes."""
    return np.asarray(as_words(records)[indices].view(records.dtype)[:, 0])


@rule
def arrange_deck(table: Any) -> None:
    """Put in place the deck that the round has after as many shuffles as there have been."""
    round = table.round
    is_stacked = round.in_order and round.shuffles <= round.last_shuffle < MAX_SHUFFLES
    if is_stacked:
        table.stacked = table.cards
    if round.recording:
        return
    if round.shuffles == round.last_shuffle:
        copy(round.trial, table.deck)
    elif is_stacked:
        copy(round.gathered[round.shuffles], table.deck)


@rule
def _shuffle(table: Any) -> None:
    """Stands in for `shuffle`. It notes the deck's order or, in a replay, puts the trial order in place."""
    cards.shuffle(table)
    round = table.round
    if round.recording:
        copy(table.deck, round.gathered[min(round.shuffles, MAX_SHUFFLES - 1)])
        copy(table.deck, round.order)
        round.last_shuffle = round.shuffles + 1
    round.shuffles += 1
    arrange_deck(table)


@rule
def witness(round: Any, number: Any) -> None:
    """Add something that the seat has seen to `round.seen`."""
    round.seen = (round.seen + np.uint64(number)) * MIXER
    round.seen ^= round.seen >> np.uint64(32)


def _note_for(declared: events.Events) -> Callable[..., None]:
    """A stand-in for `note`, which also hashes the events that the round's seat sees."""
    public = -1
    seat_fields = np.array(
        [list(kind.fields).index("seat") if kind.private else public for kind in declared.kinds]
    )

    @rule
    def note(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
        events.note(table, kind, a, b, c)
        values = signed(a), signed(b), signed(c)
        if seat_fields[kind] == public or values[seat_fields[kind]] == table.round.seat:
            packed = signed(kind) + 1
            for field in range(3):
                packed = packed << 16 | values[field] & 0xFFFF
            witness(table.round, packed)

    return note


class Traced(NamedTuple):
    """A game's rules over a record `with_round`."""

    lay_out: Callable[[Any], None]  # these three replay
    begin: Callable[[Any], None]
    step: Callable[[Any, Integers], None]
    recording: Game  # its `begin`, `step` and dealing of hidden cards record the round
    rolls_dice: bool  # its rules take chance from more than the deck


@functools.cache
def traced(game: Game) -> Traced:
    """Copies of the rules of `game` that write to the field `round`."""
    stand_ins: dict[Any, Any] = {
        events.note: _note_for(game.events),
        cards.shuffle: _shuffle,
        chance.below: dice.below,
        chance.random_bits: dice.random_bits,
    }
    # These stand in for themselves, so that picking a card does not count as rolling a die.
    for function in cards.draw, cards.deal_round, cards.peek:
        stand_ins[function] = function
    copier = Copier(stand_ins=stand_ins)
    lay_out = laying_out(game, copier)
    begin = copier.copy(game.begin)
    step = copier.copy(game.step)
    rolls_dice = copier.called(chance.below) or copier.called(chance.random_bits)

    record_begin, record_step = _recorders(begin, step, game.allowed)
    dealing = "retrace" if game.replaced and game.retrace else "deal_hidden"
    dealing_copier = Copier(stand_ins={game.begin: record_begin, game.step: record_step})
    dealer = dealing_copier.copy(getattr(game, dealing))
    if not dealing_copier.called(game.begin) and dealing == "deal_hidden":
        dealer = finding_the_round(
            game.deal_hidden, Dynamics(begin, step), Dynamics(record_begin, record_step), rolls_dice
        )
    fields: dict[str, Any] = {"begin": record_begin, "step": record_step, dealing: dealer}
    recording = dataclasses.replace(game, **fields)
    return Traced(lay_out, begin, step, recording, rolls_dice)


def _recorders(begin: Any, step: Any, allowed: Any) -> tuple[Any, Any]:
    """`begin` and `step`, each of which also enters its move in the round."""

    @rule
    def enter(round: Any, action: int, mover: int, generator: Any, steps: int) -> None:
        move = round.moves
        if move == MAX_MOVES:
            round.moves = 0
            return
        round.actions[move] = action
        round.movers[move] = mover
        round.generators[move] = generator
        round.steps[move] = steps
        round.moves += 1

    @rule
    def record_begin(table: Any) -> None:
        round = table.round
        copy(table.words, round.start)
        copy(table.deck, round.order)
        round.moves = round.shuffles = round.last_shuffle = round.rolls = 0
        enter(round, BEGIN, 0, table.rng, table.steps)
        begin(table)

    @rule
    def record_step(table: Any, actions: Integers) -> None:
        round = table.round
        copy(table.words, round.before)
        mover = table.turn
        action = allowed(table, mover, actions[0])
        generator = table.rng
        earlier_rolls = round.rolls
        round.shuffles = 0
        step(table, actions)
        if round.shuffles:
            copy(round.before, round.start)
            dice.forget_rolls(round, earlier_rolls)
            round.moves = 0
        if round.shuffles or round.moves:
            enter(round, action, mover, generator, table.steps)

    return record_begin, record_step


class PlayedGame(NamedTuple):
    """A game as it was played, and the decisions in it that are wanted."""

    start: Records  # one table of `blank_tables`, prepared and set up, before its first deal
    actions: Integers  # one for each step, at least up to the last of `steps`
    steps: Integers  # in rising order: how many steps came before each decision


def before_the_deal(spec: Spec, seed: int, index: int, options: Mapping[str, Any] | None = None) -> Records:
    """The `start` of game `index` of `seed`, with the `options` of its reset."""
    start = blank_tables(spec, 1)
    spec.kernels.prepare(start, np.uint64(seed), index)
    if options is not None:
        spec.game.set_up(first_table(start), parse(spec.game.setup, options))
    return start


def rounds_of_games(spec: Spec, games: Sequence[PlayedGame]) -> Records:
    """The true position and round at each wanted decision, game after game."""
    follow = _following_kernel(spec.game, len(spec.moves))
    record = with_round(blank_tables(spec, 1).dtype, traced(spec.game).rolls_dice)
    rounds = np.empty(sum(len(game.steps) for game in games), record)
    rewards = np.zeros(spec.players, np.float32)
    terminated = np.zeros(spec.players, np.bool_)
    first = 0
    for game in games:
        table = with_rounds(spec, game.start, np.zeros(1, np.int64))
        copies = as_words(rounds)[first : first + len(game.steps)]
        follow(table, as_words(table)[0], game.actions, game.steps, copies, rewards, terminated)
        first += len(game.steps)
    rounds["round"]["seat"] = rounds["turn"]
    return rounds


@functools.cache
def _following_kernel(game: Game, choices: int) -> Callable[..., None]:
    """A kernel that plays one game from its start, and copies the table at each wanted step."""
    play = play_for(traced(game).recording, choices)
    begin = play.begin
    step = play.step

    def follow_game(
        records: Records,
        words: Words,
        actions: Integers,
        steps: Integers,
        copies: Words,
        rewards: Floats,
        terminated: Flags,
    ) -> None:
        table = records[0]
        begin(table)
        played = 0
        for decision in range(len(steps)):
            while played < steps[decision]:
                step(table, actions[played : played + 1], rewards, terminated)
                played += 1
            copy(words, copies[decision])

    return kernel(follow_game, f"{game.name}_v{game.version}")
