"""What each seat has seen since its last decision, which raw observations are written from.

A table with a journal keeps a row of `news` for each seat. A game's `witness` fills it from public events
alone, so it cannot hold a hidden card.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from trevite.common.compute.jit import nothing
from trevite.common.compute.primitives import clear
from trevite.envs.engine.events import journal_only
from trevite.envs.engine.game import Game
from trevite.envs.engine.table import JournalTable

TableRule = Callable[[Any], None]


@journal_only
def empty_journal(table: Any) -> None:
    """Drop the events noted so far."""
    table.noted = 0
    table.heard = 0


@journal_only
def clear_news(table: Any) -> None:
    """Drop the events and every seat's news, for a new game."""
    empty_journal(table)
    for seat in range(table.players):
        clear(table.news[seat])


def news_rules(game: Game, choices_of: Callable[[Any, int], int]) -> tuple[TableRule, TableRule]:
    """Two rules that keep the news of `game`: one to run before each step, and one after it."""
    witness = game.raw.witness if game.raw and game.raw.witness else nothing
    private_kinds = np.uint64(
        sum(kind.private << number for number, kind in enumerate(game.events.kinds[:64]))
    )

    @journal_only
    def forget_news(table: JournalTable) -> None:
        """Empty the news of the seats that are about to decide."""
        if not table.kept:  # only now, so that a `Player` who sits down at a new game hears its deal
            empty_journal(table)
        for seat in range(table.players):
            if choices_of(table, seat) > 1:
                clear(table.news[seat])

    @journal_only
    def spread_news(table: JournalTable) -> None:
        """Pass the step's public events on to every seat."""
        for index in range(table.heard, table.noted):
            entry = table.journal[index]
            if not private_kinds >> np.uint64(entry[0]) & np.uint64(1):
                for seat in range(table.players):
                    witness(table.news[seat], entry[0], entry[1], entry[2], entry[3])
        table.heard = table.noted

    return forget_news, spread_news
