"""Salta cavallo positions from outside: views."""

import numpy as np
from pydantic import Field

from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.engine import lives
from trevite.envs.engine.cards import PACK, CardName, card_names, checked_cards, stack_deck
from trevite.envs.salta_cavallo.table import Table


class SaltaView(lives.LivesView):
    turned: list[CardName] = Field(max_length=PACK, description="The cards seen since the last shuffle.")

    def in_game(self) -> list[bool]:
        """The dead keep their seats until the end."""
        return super().in_game() if self.lives.count(0) == self.players - 1 else [True] * self.players


def write_view(table: Table, seat: int) -> Json:
    """The game's own keys of the view of `seat`."""
    return {**lives.write_lives(table), "turned": card_names(table.deck[: table.drawn])}


def restore(table: Table, view: SaltaView) -> None:
    """Check `view`, and write it into a prepared table."""
    lives.restore_lives(table, view)
    lives.check_living(view.lives, view.over)  # under any rules, or no living seat would come next
    table.playing[: view.players] = view.in_game()
    turned = checked_cards("turned", view.turned, table)
    if len(turned) == PACK and not view.over:
        raise FieldError("turned", f"the deck is shuffled after {PACK} cards, so fewer have been seen")
    stack_deck(table, turned)
    table.drawn = len(turned)
    table.unseen[:] = np.bincount(table.deck[len(turned) :] // 4, minlength=len(table.unseen))
