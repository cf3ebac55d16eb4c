"""Other histories that one seat cannot tell from a given one, as information-set search needs them.

All actions stay as they were, and the draws since the last shuffle are made afresh.
"""

import functools
import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from trevite.envs.chance.rounds import traced
from trevite.envs.engine.copying import Copier
from trevite.envs.engine.game import Game
from trevite.envs.histories import HistoryTree, Node
from trevite.envs.views import read_view

MAX_DEALS = 100  # asked of the sampler, which knows the seat's view but not the cards shown in events
SWEEPS = 8  # over the draws, where they are changed one at a time


class _History(NamedTuple):
    moves: list[int]
    nodes: list[Node]  # before each move, and after the last

    def with_moves(self, changes: dict[int, int], seat: int) -> "_History | None":
        """With other outcomes at some indices, or None if that is impossible or looks otherwise to `seat`."""
        moves = [changes.get(index, move) for index, move in enumerate(self.moves)]
        nodes = self.nodes[: min(changes) + 1]
        for index in range(min(changes), len(moves)):
            if moves[index] not in nodes[-1].moves:
                return None
            node = nodes[-1].child(moves[index])
            old_node = self.nodes[index + 1]
            same_kind = bool(node.chances) == bool(old_node.chances)
            if not same_kind or node.information(seat) != old_node.information(seat):
                return None
            nodes.append(node)
        return _History(moves, nodes)

    def draws_since_shuffle(self) -> list[int]:
        """The indices of the chance nodes in the last step that shuffled, and in the steps after it."""
        first = 0
        step_start = 0
        for index, node in enumerate(self.nodes):
            if not node.chances:
                if any(event["type"] == "shuffle" for event in node.events(None)):
                    first = step_start
                step_start = index
        return [index for index in range(first, len(self.moves)) if self.nodes[index].chances]


def resample(tree: HistoryTree, moves: Sequence[int], seat: int, rng: random.Random) -> list[int]:
    """The moves of a history that looks the same to `seat`, each such deal being as likely."""
    history = _History(list(moves), list(accumulate(moves, Node.child, initial=tree.root)))
    return (_deal_afresh(history, seat, rng) or _change_draw_by_draw(history, seat, rng)).moves


@functools.cache
def _deck_gives_the_draws(game: Game) -> bool:
    """Whether cards are its only chance, and it deals a view's by playing the round again from `begin`."""
    copier = Copier(stand_ins={game.begin: game.begin})
    copier.copy(game.deal_hidden)
    return copier.called(game.begin) and not traced(game).rolls_dice


def _deal_afresh(history: _History, seat: int, rng: random.Random) -> _History | None:
    """Take all the cards from the sampler of hidden cards, or None where it does not give the draws."""
    position = history.nodes[-1]
    spec = position.tree.spec
    if position.chances or position.over or not _deck_gives_the_draws(spec.game):
        return None
    draws = [index for index in history.draws_since_shuffle() if history.nodes[index].draws_a_card]
    view = read_view(position.view(seat), spec)
    for _ in range(MAX_DEALS if draws else 0):
        dealt = view.records.copy()
        spec.deal_hidden(dealt, [seat], rng.getrandbits(63))
        cards = dealt["deck"][0, : dealt["drawn"][0]].tolist()
        if len(cards) != len(draws):
            return None
        outcomes = {
            index: history.nodes[index].outcome_for(card) for index, card in zip(draws, cards, strict=True)
        }
        if resampled := history.with_moves(outcomes, seat):
            return resampled
    return None


def _change_draw_by_draw(history: _History, seat: int, rng: random.Random) -> _History:
    """For dice, and for a game whose `deal_hidden` does not play the round again: Metropolis's method.

    It proposes each draw from its own distribution, so the odds are those of the later draws alone.
    """
    draws = history.draws_since_shuffle()
    for index in SWEEPS * draws:
        chances = history.nodes[index].chances
        (outcome,) = rng.choices(list(chances), list(chances.values()))
        proposal = history.with_moves({index: outcome}, seat)
        if proposal is None:
            continue
        odds = 1.0
        for later in draws[draws.index(index) + 1 :]:
            move = history.moves[later]
            odds *= proposal.nodes[later].chances[move] / history.nodes[later].chances[move]
        if rng.random() < odds:
            history = proposal
    return history
