"""Stop at the table."""

from trevite.agents.base import Agent
from trevite.common.types import Json
from trevite.envs.stop.table import KEEP, SWAP
from trevite.serve.table.scene import BACK, Flight, Place, Prompt
from trevite.serve.table.stages import words
from trevite.serve.table.stages.base import LivesStage


class StopStage(LivesStage):
    how_to_play = (
        "Keep your card, or swap it with the player on your right, unless a King stops you. "
        "The dealer swaps with the stock. The lowest card loses a life."
    )
    emblem = "10S"

    def prompt(self, seat: int, adviser: Agent) -> Prompt:
        held = self.card(self.seats[seat].card or "")
        text = f"You hold {held}. Keep it, or swap with {self._partner(seat)}?"
        return self.choose(seat, adviser, text, {KEEP: "Keep", SWAP: "Swap"}, "ks")

    def _partner(self, seat: int) -> str:
        return "the stock" if seat == self.dealer else self.whom(self.neighbour(seat))

    def on_shuffle(self, event: Json) -> None:
        self.hush()
        self.dealer, self.active = event["dealer"], None
        dealt = [number for number, seat in enumerate(self.seats) if not seat.out]
        for seat in self.seats:
            seat.card = None if seat.out else BACK
        self.middle.card, self.middle.stock = None, 4 * words.king_rank(self.spec) - len(dealt)
        self.show(f"{self.does(self.dealer, 'deal')}.", 1, (Flight("card", "stock", seat) for seat in dealt))

    def on_deal(self, *events: Json) -> None:
        for event in events:
            self.seats[event["seat"]].card = event["card"]
        mine = f"You are dealt {self.card(events[0]['card'])}."
        self.show("The cards are dealt." if self.person is None else mine)

    def on_call(self, event: Json) -> None:
        self.active = seat = event["seat"]
        if event["call"] == "keep":
            self.say(seat, "Passo")
            self.show(f"{self.does(seat, 'keep')}.", 0.8)
            return
        self.say(seat, "Cambio", "bold")
        if any(later["type"] in ("stop", "stock_king") for later in self.news):
            self.show(f"{self.does(seat, 'ask')} to swap with {self._partner(seat)}.")
            return
        text = f"{self.does(seat, 'swap')} with {self._partner(seat)}."
        for exchange in (later for later in self.news if later["type"] == "exchange"):
            self.seats[exchange["seat"]].card = exchange["got"]
            if exchange["seat"] == self.person:
                text += f" You give {self.card(exchange['gave'])} and get {self.card(exchange['got'])}."
        other: Place = "stock" if seat == self.dealer else self.neighbour(seat)
        beats = 1.8 if self.person in (seat, other) else 1
        self.show(text, beats, [Flight("card", seat, other), Flight("card", other, seat)])

    def on_exchange(self, *events: Json) -> None:
        """Told with the call that caused it."""

    def on_stop(self, event: Json) -> None:
        self.active = seat = event["seat"]
        self.seats[seat].card = event["card"]
        self.say(seat, "Stop!", "good")
        self.show(f"{self.does(seat, 'show')} {self.card(event['card'])}: stop!", 1.5)

    def on_stock_king(self, event: Json) -> None:
        self.middle.card = event["card"]
        self.show(f"The stock shows {self.card(event['card'])}, so there is no swap.", 1.5)

    def on_showdown(self, *events: Json) -> None:
        self.hush()
        self.active = None
        lowest = min(words.rank_of(event["card"]) for event in events)
        holders = []
        for event in events:
            self.seats[event["seat"]].card = event["card"]
            if words.rank_of(event["card"]) == lowest:
                self.say(event["seat"], "Lowest", "bad")
                holders.append(self.whom(event["seat"]))
        text = f"Showdown: the lowest rank is {lowest}, held by {words.listed(holders)}."
        if not any(later["type"] == "lives" for later in self.news):
            text += " That would put everyone out, so nobody pays."
        self.show(text, 2.5)
