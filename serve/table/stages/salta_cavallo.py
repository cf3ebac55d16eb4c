"""Salta cavallo at the table."""

from trevite.agents.base import Agent
from trevite.common.types import Json
from trevite.envs.engine.cards import PACK
from trevite.serve.table.scene import Flight, Prompt
from trevite.serve.table.stages.base import LivesStage


class SaltaStage(LivesStage):
    how_to_play = (
        "There is nothing to decide. An Asso sends a life to the pot, a Fante to the left, a Re to the "
        "right, and a Cavallo two seats on. A life passed to a dead player revives him."
    )
    emblem = "9B"

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        self.middle.stock = PACK - len(view["turned"])

    def prompt(self, seat: int, adviser: Agent) -> Prompt:
        return self.choose(seat, adviser, "The dealer calls you.", {0: "Turn the card"}, "t")

    def _clear(self) -> None:
        self.hush()
        for seat in self.seats:
            seat.card = None

    def on_shuffle(self, event: Json) -> None:
        self._clear()
        self.dealer, self.active, self.middle.stock, self.middle.card = event["dealer"], None, PACK, None
        self.show(f"{self.does(self.dealer, 'shuffle')}.", 1.5)

    def on_card(self, event: Json) -> None:
        self._clear()
        self.active = seat = event["seat"]
        self.seats[seat].card = self.middle.card = event["card"]
        self.middle.stock = (self.middle.stock or 0) - 1
        self.show(f"{self.does(seat, 'get')} {self.card(event['card'])}.", 1, [Flight("card", "stock", seat)])
