"""Salta cavallo, told and drawn: the last card, the life that it moved and the turned cards."""

from typing import ClassVar

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Flight, Prompt, Scene, Sight, Spread
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.words import Phrases
from trevite.envs.engine.cards import PACK


class SaltaStage(Stage):
    phrases: ClassVar[Phrases] = {"card": "Seat {seat} gets {card}."}
    how_to_play = (
        "There is nothing to decide: each player in turn gets a card. An Asso sends a life to the pot, "
        "a Fante to the player on the left, a Re to the right, and a Cavallo two seats to the right. "
        "Any other card does nothing.\n"
        "A player with no lives is dead and gets no card, until a life passed to that seat revives them."
    )
    emblem = "9B"
    recalls = "card"

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        self.middle.stock = PACK - len(view["turned"])

    def compose(self, scene: Scene, sight: Sight) -> None:
        scene.spreads.append(Spread(f"Stock ({self.middle.stock})", [Card(BACK)], large=True))
        scene.spreads.append(Spread("Turned", [Card(name) for name in sight.view["turned"]]))
        scene.lines.append(f"Pot: {self.middle.pot}")
        for shown_seat in scene.places:
            if shown_seat.playing and not shown_seat.holding and not shown_seat.note:
                shown_seat.note = "dead"
        if events := sight.since_last("card"):
            turned = events[0]
            payments = [event for event in events if event["type"] == "lives"]
            scene.spreads.append(
                Spread("Last card", [Card(turned["card"], marked=bool(payments))], large=True)
            )
            scene.lines.append(self.told(turned, *payments))

    def ask(self, seat: int) -> Prompt:
        return self.offer(seat, "The dealer calls you.", {0: "Turn the card"}, "t")

    def _clear(self) -> None:
        self.hush()
        for shown_seat in self.seats:
            shown_seat.card = None

    def on_shuffle(self, event: Json) -> None:
        self._clear()
        self.dealer = event["dealer"]
        self.active = None
        self.middle.stock = PACK
        self.middle.card = None
        self.show(self.told(event), 1.5)

    def on_card(self, event: Json) -> None:
        self._clear()
        seat = event["seat"]
        self.active = seat
        self.seats[seat].card = event["card"]
        self.middle.card = event["card"]
        self.middle.stock = (self.middle.stock or 0) - 1
        self.show(self.told(event), 1, [Flight("card", "stock", seat)])

    def on_lives(self, *events: Json) -> None:
        """Tell the payment, and then any death or revival that it brings."""
        lived = [bool(shown_seat.holding) for shown_seat in self.seats]
        super().on_lives(*events)
        changes = [
            f"Seat {seat} is dead, with no lives left." if lived[seat] else f"Seat {seat} comes back to life!"
            for seat, shown_seat in enumerate(self.seats)
            if lived[seat] != bool(shown_seat.holding)
        ]
        if changes:
            self.show(" ".join(changes), 1.4)
