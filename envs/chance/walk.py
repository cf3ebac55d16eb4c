"""A Metropolis walk over the deals that look the same to one seat, weighed by how the others played.

Its target is the seat's posterior over the order of the deck at the last shuffle, and over the round's dice.
The prior is uniform. The likelihood is 0 unless the round, played again on that deal, shows the seat all that
it saw. Otherwise it is the product of the policy's probabilities for the moves that the other seats made.

A few trial replays sort the dealt cards into three kinds:

- *pinned*: the seat has seen it, so it stays where it is;
- *weighed*: it changes what the seat saw, or what another player knew when he moved;
- *free*: nothing has depended on it yet, like the card of a player who has not moved.

A proposal exchanges one weighed card with any that is not pinned, and deals all the free ones afresh. It is
symmetric, so it is accepted by the ratio of the likelihoods. Cards are exchanged and never replaced, which is
why the walk mixes at a full table too. Each record `with_round` is one chain.

With other dice, a card that the seat has seen might have been another, and more cards might have been dealt.
So where the rules roll dice, no card is pinned, the undrawn ones are free, and a proposal changes any number
of weighed cards and dice together.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import clear, copy
from trevite.common.types import Floats, Integers, Records
from trevite.envs.chance.asking import DONE, UNUSABLE, Advance, MemorylessPolicy, Questions, asker_for
from trevite.envs.chance.dice import roll_again
from trevite.envs.chance.hidden import uniform
from trevite.envs.chance.rounds import (
    BEGIN,
    MAX_MOVES,
    MIXER,
    NEW_GAME,
    Words,
    arrange_deck,
    deals_by_shipped_code,
    traced,
    witness,
)
from trevite.envs.engine.chance import below, keyed
from trevite.envs.engine.game import Game
from trevite.envs.spec import Spec

# A move that is less likely than this is a slip. As in the exact method, a deal with fewer slips is taken to
# be far likelier than one with more, so that a position which the policy never leads to still has values.
SLIP = 1e-18
UNLIKELY = 1e-3
MIN_LIKELIHOOD = 1e-280
PATIENT_SWEEPS = 200  # spent at most on finding a deal under which no move is a surprise
DOUBLE_EXCHANGE_ODDS = 8  # one proposal in so many makes two exchanges, which gets over a local optimum
NEARBY_CODES = 6  # how far a nearby card may be. Four codes make a rank
SINGLE_CHANGE_ODDS = 4  # where the rules roll dice, one proposal in so many changes just one card or die
CHAINS_AT_ONCE = 256
MISFIT = NOT_ASKED = -1
UNSCORED = MAX_MOVES + 1  # slips, before the first deal has been put to the policy
PINNED, WEIGHED, FREE, UNDRAWN = range(4)


class Scratch(NamedTuple):
    action: Integers  # one, as `step` takes it
    observation: Floats  # the seat's own
    observation_bits: NDArray[np.uint32]  # the same memory
    multipliers: NDArray[np.uint32]  # random ones, to hash an observation with

    @staticmethod
    def of(spec: Spec) -> "Scratch":
        observation = np.zeros(spec.size, np.float32)
        multipliers = keyed(np.full(spec.size, MIXER), np.arange(spec.size)).astype(np.uint32)
        return Scratch(np.zeros(1, np.int64), observation, observation.view(np.uint32), multipliers)


class WalkState(NamedTuple):
    chains: Records
    deals: Words  # (chains, deals, words), to fill in
    thinning: int  # proposals from one deal to the next
    scratch: Scratch


def prepare_chains(spec: Spec, chains: Records, sweeps: int, made_up: bool) -> None:
    """Make chains of recorded rounds. One whose replay does not give its position is left with no moves.

    :param sweeps: of burn-in. A sweep has a proposal for each weighed card, and a few for each die
    :param made_up: the deals were made up with no regard to the play, so the burn-in begins only once no move
        is very unlikely. From a true deal that would be a bias, unless a move is one that is never made
    """
    rounds = chains["round"]
    rounds["recording"] = False
    rounds["position"] = chains["words"]
    deck = chains["deck"][:1, : chains["cards"].max(initial=0)]
    rounds["has_twins"] = len(np.unique(deck)) < deck.size
    rolls_dice = traced(spec.game).rolls_dice
    if rolls_dice:
        rounds["in_order"] = True
        rounds["order"] = chains["deck"]
        rounds["dice"] = rounds["trial_dice"]
        rounds["given_dice"] = rounds["dice_rolled"] = rounds["rolls"]
    questions = Questions.blank(spec, MAX_MOVES)
    observation_bits = questions.observations.view(np.uint32)
    kinds = np.zeros(chains["deck"].shape[1], np.uint8)
    _sorting_kernel(spec.game, len(spec.moves))(chains, questions, observation_bits, Scratch.of(spec), kinds)
    sweep = (rounds["weighed_end"] + rounds["given_dice"]) * (SINGLE_CHANGE_ODDS if rolls_dice else 1)
    rounds["wait"] = sweeps * sweep + 2
    rounds["patience"] = PATIENT_SWEEPS * sweep
    rounds["surprise"] = UNLIKELY if made_up else SLIP
    rounds["slips"] = UNSCORED * (rounds["moves"] > 0)


def walk(spec: Spec, chains: Records, policy: MemorylessPolicy | None, count: int, thinning: int) -> Words:
    """Go on with each chain until it has given `count` deals, as tables of shape (chains, count, words)."""
    deals = np.empty((len(chains), count, chains["words"].shape[1]), np.uint64)
    advance = _walking_kernel(spec.game, len(spec.moves))
    scratch = Scratch.of(spec)
    chains["round"]["taken"] = 0
    chains["round"]["rows"] = NOT_ASKED
    for first in range(0, len(chains), CHAINS_AT_ONCE):
        part = slice(first, first + CHAINS_AT_ONCE)
        max_rows = int(chains["round"]["moves"][part].sum()) + 1
        state = WalkState(chains[part], deals[part], thinning, scratch)
        if policy is None:
            assert chains["round"]["ignores_play"].all()
            advance(state, Questions.blank(spec, 0))
        else:
            policy.answer_until_done(advance, state, max_rows)
    return deals


@rule
def _hash_of(bits: NDArray[np.uint32], multipliers: NDArray[np.uint32]) -> Any:
    total = np.uint64(0)
    for feature in range(np.uint64(len(bits))):
        total += np.uint64(bits[feature]) * np.uint64(multipliers[feature])
    return total


@functools.cache
def _replay_for(game: Game, choices: int) -> Callable[[Any, Questions, int, Scratch], int]:
    """The rule that scores a deal, which the sorting and the walk share."""
    lay_out = traced(game).lay_out
    begin = traced(game).begin
    step = traced(game).step
    allowed = game.allowed
    observe = game.observe
    ask = asker_for(game, choices)
    checks_the_view = not deals_by_shipped_code(game)

    @rule
    def replay(table: Any, questions: Questions, first_row: int, scratch: Scratch) -> int:
        """Play the round on the trial deck and dice, with a question for each choice of another seat.

        It returns how many it wrote, or `MISFIT` if the moves cannot be made. `round.seen` then hashes the
        seat's events, and its observation at each of its turns.
        """
        round = table.round
        copy(round.start, table.words)
        round.seen = round.shuffles = round.rolls = 0
        arrange_deck(table)
        rows = 0
        for move in range(round.moves + 1):
            at_the_end = move == round.moves
            table.steps = round.steps[move]
            table.over |= table.steps >= table.max_steps
            # The first move was made before the shuffle, so it tells nothing of this deal.
            if at_the_end or (move > 0 and table.turn == round.seat):
                clear(scratch.observation)
                observe(table, round.seat, scratch.observation)
                witness(round, _hash_of(scratch.observation_bits, scratch.multipliers))
            elif move > 0 and not round.ignores_play and ask(table, questions, first_row + rows):
                round.asked_actions[rows] = round.actions[move]
                rows += 1
            if at_the_end:
                break
            action = signed(round.actions[move])
            table.rng = round.generators[move]
            if action == NEW_GAME:
                lay_out(table)
            if action in (NEW_GAME, BEGIN):
                begin(table)
                continue
            if table.turn != round.movers[move] or allowed(table, table.turn, action) != action:
                return MISFIT
            scratch.action[0] = action
            step(table, scratch.action)
            table.leavers = 0
            if table.over and move + 1 < round.moves:
                return MISFIT
        table.stacked = round.stacked
        witness(round, table.turn)
        witness(round, table.over)
        witness(round, round.shuffles)
        for word in range(len(table.words) if checks_the_view else 0):
            witness(round, table.words[word] & round.told[word])
        return rows if round.rolls <= len(round.dice) else MISFIT

    return replay


@rule
def _mark_the_dealt(table: Any, kinds: NDArray[np.uint8]) -> None:
    """Mark as `FREE` the positions in the round's order that hold the cards drawn, and the rest `UNDRAWN`."""
    for position in range(table.cards):
        kinds[position] = UNDRAWN
    for drawn in range(min(table.drawn, table.cards)):
        for position in range(table.cards):
            if kinds[position] == UNDRAWN and table.round.order[position] == table.deck[drawn]:
                kinds[position] = FREE
                break


@rule
def _list_kind(round: Any, kinds: NDArray[np.uint8], kind: int, end: int) -> int:
    """Append the positions of one kind to `round.movable`, and return its new end."""
    for position in range(len(kinds)):
        if kinds[position] == kind:
            round.movable[end] = position
            end += 1
    return end


@functools.cache
def _sorting_kernel(game: Game, choices: int) -> Callable[..., None]:
    """A kernel that sorts the dealt cards of each chain into the pinned, the weighed and the free."""
    replay = _replay_for(game, choices)
    rolls_dice = traced(game).rolls_dice
    # A house rule or an outside game may tell of a card's suit and not of its rank.
    tries_every_card = (bool(game.replaced) or not deals_by_shipped_code(game)) and not rolls_dice

    def replay_and_hash(
        records: Records, questions: Questions, observation_bits: Any, scratch: Scratch
    ) -> tuple[bool, Any]:
        """Whether the moves can be made on the trial deal, and a hash of what the others then observed."""
        rows = replay(records[0], questions, 0, scratch)
        total = np.uint64(0)
        for row in range(rows):
            total = (total + _hash_of(observation_bits[row], scratch.multipliers)) * MIXER
        return rows != MISFIT, total

    probe = kernel(replay_and_hash, f"{game.name}_v{game.version}")

    def sort_cards(
        chains: Records, questions: Questions, observation_bits: Any, scratch: Scratch, all_kinds: Any
    ) -> None:
        """Check each round against its position, and sort its cards by trying others in their places."""
        for chain in range(len(chains)):
            table = chains[chain]
            round = table.round
            if round.moves == 0:
                continue
            kinds = all_kinds[: table.cards]
            _mark_the_dealt(table, kinds)
            copy(round.order, round.trial)
            round.steps[round.moves] = table.steps
            rng = table.rng
            round.stacked = table.stacked
            is_faithful, observed = probe(chains[chain : chain + 1], questions, observation_bits, scratch)
            round.target = round.seen
            table.rng = rng
            for word in range(len(table.words)):
                is_faithful &= table.words[word] == round.position[word]
            if not is_faithful:
                round.moves = 0
                continue

            lowest = highest = round.order[0]
            for position in range(len(kinds)):
                lowest = min(lowest, round.order[position])
                highest = max(highest, round.order[position])
            for position in range(len(kinds)):
                card = round.order[position]
                ever_fits = matters = False
                for other in np.uint8(card ^ 1), lowest, highest:  # the first has the same rank
                    if kinds[position] == UNDRAWN or other == card:
                        continue
                    round.trial[position] = other
                    fits, observed_now = probe(
                        chains[chain : chain + 1], questions, observation_bits, scratch
                    )
                    fits &= round.seen == round.target
                    ever_fits |= fits
                    matters |= not fits or observed_now != observed
                for other in round.order[: len(kinds)]:
                    if not tries_every_card or ever_fits or not matters:
                        break
                    round.trial[position] = other
                    fits, _ = probe(chains[chain : chain + 1], questions, observation_bits, scratch)
                    ever_fits = other != card and fits and round.seen == round.target
                round.trial[position] = card
                if matters:
                    kinds[position] = WEIGHED if ever_fits or rolls_dice else PINNED
            round.weighed_end = _list_kind(round, kinds, WEIGHED, 0)
            round.free_end = _list_kind(round, kinds, FREE, round.weighed_end)
            round.undrawn_end = _list_kind(round, kinds, UNDRAWN, round.free_end)
            if rolls_dice:
                round.free_end = round.undrawn_end

    return kernel(sort_cards, f"{game.name}_v{game.version}")


@rule
def _exchange(round: Any, first: int, second: int) -> None:
    """Two cards of the trial order, by their places in `round.movable`."""
    card = round.trial[round.movable[first]]
    round.trial[round.movable[first]] = round.trial[round.movable[second]]
    round.trial[round.movable[second]] = card


@rule
def _partner_of(round: Any, weighed: int) -> int:
    """Any card that is not pinned or, half of the time, one of a nearby rank.

    A card that explains a rare move can only be exchanged for one that is much like it. A step between two
    codes is as likely as its reverse, so the proposal stays symmetric, as long as no card has a twin.
    """
    if round.has_twins or below(round, 2) == 0:
        return signed(below(round, round.undrawn_end))
    step = signed(below(round, 2 * NEARBY_CODES)) - NEARBY_CODES
    wanted = signed(round.trial[round.movable[weighed]]) + step + (step >= 0)
    for partner in range(round.undrawn_end):
        if round.trial[round.movable[partner]] == wanted:
            return partner
    return weighed


@rule
def _change_cards_and_dice(round: Any) -> None:
    """Make no change half of the time, one a quarter of the time, and so on."""
    while below(round, 2):
        chosen = signed(below(round, round.weighed_end + round.given_dice))
        if chosen < round.weighed_end:
            _exchange(round, chosen, _partner_of(round, chosen))
        else:
            roll_again(round, chosen - round.weighed_end)


@rule
def _propose(round: Any, rolls_dice: bool) -> None:
    """Change the trial. The first proposal is the starting deal itself, which has yet to be scored."""
    copy(round.order, round.trial)
    copy(round.dice, round.trial_dice)
    round.proposals += 1
    if round.proposals == 1:
        return
    if rolls_dice:
        _change_cards_and_dice(round)
    elif round.weighed_end:
        for _ in range(2 if below(round, DOUBLE_EXCHANGE_ODDS) == 0 else 1):
            weighed = signed(below(round, round.weighed_end))
            _exchange(round, weighed, _partner_of(round, weighed))
    for free in range(round.weighed_end, round.free_end):
        _exchange(round, free, free + signed(below(round, round.undrawn_end - free)))


@rule
def _accept_or_reject(table: Any, questions: Questions, choices: int) -> bool:
    """Metropolis's rule, given the policy's answers. It returns whether those were usable."""
    round = table.round
    likelihood = least = 1.0
    slips = 0
    for asked in range(round.rows):
        row = round.first_row + asked
        total = 0.0
        for action in range(choices):
            total += questions.probabilities[row, action] * questions.masks[row, action]
        probability = questions.probabilities[row, round.asked_actions[asked]] / total
        if not 0 <= probability <= 1:
            return False
        least = min(least, probability)
        if probability < SLIP:
            slips += 1
        else:
            likelihood = max(likelihood * probability, MIN_LIKELIHOOD)
    if slips < round.slips or (slips == round.slips and uniform(round) * round.likelihood < likelihood):
        round.likelihood = likelihood
        round.slips = slips
        round.surprising = least < round.surprise
        round.dice_rolled = round.rolls
        copy(round.trial, round.order)
        copy(round.trial_dice, round.dice)
        copy(table.words, round.position)
    return True


@rule
def _end_proposal(round: Any, deals: Words, thinning: int) -> None:
    """Take the current deal if one is due."""
    round.rows = NOT_ASKED
    if round.surprising and round.patience > 0:
        round.patience -= 1
        return
    round.wait -= 1
    if round.wait <= 0:
        copy(round.position, deals[round.taken])
        round.taken += 1
        round.wait = thinning
        round.patience = 0


@functools.cache
def _walking_kernel(game: Game, choices: int) -> Advance:
    """An `Advance` that judges each chain's last proposal, and makes the next one that fits the rules."""
    replay = _replay_for(game, choices)
    rolls_dice = traced(game).rolls_dice

    @rule
    def judge_and_propose(state: WalkState, questions: Questions) -> int:
        chains = state.chains
        for chain in range(len(chains)):
            table = chains[chain]
            if table.round.rows != NOT_ASKED:
                if not _accept_or_reject(table, questions, choices):
                    return UNUSABLE
                _end_proposal(table.round, state.deals[chain], state.thinning)

        rows = 0
        is_asking = False
        for chain in range(len(chains)):
            table = chains[chain]
            round = table.round
            while round.rows == NOT_ASKED and round.taken < state.deals.shape[1]:
                _propose(round, rolls_dice)
                asked = replay(table, questions, rows, state.scratch)
                if asked != MISFIT and round.seen == round.target:
                    round.first_row = rows
                    round.rows = asked
                    rows += asked
                    is_asking = True
                else:
                    _end_proposal(round, state.deals[chain], state.thinning)
        return rows if is_asking else DONE

    def walk_chains(state: WalkState, questions: Questions) -> int:
        rows = 0
        while rows == 0:  # there is nothing to ask the policy
            rows = judge_and_propose(state, questions)
        return rows

    return kernel(walk_chains, f"{game.name}_v{game.version}")
