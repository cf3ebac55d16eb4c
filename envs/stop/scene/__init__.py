"""Stop, told and drawn: hands, calls, the stock and the last showdown."""

from collections import Counter
from collections.abc import Iterable
from typing import ClassVar, cast

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Flight, Prompt, Scene, Sight, Spot, Spread
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.words import Phrases, listed, lives, rank_of
from trevite.envs.engine.cards import NAMES
from trevite.envs.live import LiveTable
from trevite.envs.stop.scene.brief import in_brief
from trevite.envs.stop.table import KEEP, SWAP, Table


def _seats(seats: Iterable[int]) -> str:
    return listed(f"seat {seat}" for seat in seats)


class StopStage(Stage):
    phrases: ClassVar[Phrases] = {
        "deal": "Seat {seat} gets {card}.",
        "call": "Seat {seat} says {call}.",
        "stop": "Seat {seat} shows {card}: stop!",
        "stock_king": "Seat {seat} finds {card} on the stock, so there is no swap.",
        "exchange": "Seat {seat} gives {gave} for {got}.",
        "showdown": "Seat {seat} shows {card}.",
    }
    how_to_play = (
        "Each round you get one hidden card, and when all are shown the lowest loses a life. In turn, each "
        "player keeps or swaps with the next player, on the right, who cannot refuse. But the holder of a Re "
        "shows it and stops the swap, and then has no turn in that round. The dealer plays last, and swaps "
        "with the top card of the stock, unless that turns out to be a Re."
    )
    options: ClassVar[dict[str, tuple[str, str]]] = {
        "ranks": ("Cards in a suit", "With 13 it is the whole French pack."),
        "ties": ("On a tie for lowest", "Either all of them pay, or only the first to play in that round."),
    }
    emblem = "10S"
    in_brief = staticmethod(in_brief)
    together = ("deal", "exchange", "showdown", "lives", "out")

    def __init__(self, live: LiveTable, viewer: int | None) -> None:
        self._given_away: list[str] = []  # by the viewer, in this round
        self._king_told = ""  # of the King that stopped the latest call
        # The last round: the cards shown and the lives lost, by seat, and any King that ended it.
        self._last_shown: dict[int, str] = {}
        self._last_losses: Counter[int] = Counter()
        self._last_king_told = ""
        super().__init__(live, viewer)

    def explain(self) -> str:
        first_loses = cast(Table, self.live.table).first_loses
        who = "only the first of them to play in that round" if first_loses else "each of them"
        return (
            f"{self.how_to_play}\nIf several tie for lowest, {who} loses a life. "
            "Nobody does if that would put everyone out."
        )

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        for shown_seat, call in zip(self.seats, view["calls"], strict=True):
            if shown_seat.playing and not shown_seat.card:
                shown_seat.card = BACK
            shown_seat.note = call or ""

    def compose(self, scene: Scene, sight: Sight) -> None:
        stock = BACK if sight.table is None else NAMES.get(sight.table.stock, BACK)
        scene.spreads.append(Spread("Stock", [Card(stock)], large=True))
        scene.spreads += [Spread("Given away", [Card(card)], large=True) for card in self._given_away]
        scene.lines.append(f"Pot: {self.middle.pot}")
        for seat, shown_seat in enumerate(scene.places):
            shown_seat.marked = seat in self._last_losses
        if self._last_king_told:
            scene.lines.append(f"Last round: {self._last_king_told}")
        if self._last_shown:
            shown = self._last_shown.items()
            cards = [Card(card, str(seat), marked=seat in self._last_losses) for seat, card in shown]
            scene.spreads.append(Spread("Last showdown", cards))
            scene.lines.append(f"In the last round, {self._losses_in_words()}.")

    def _losses_in_words(self) -> str:
        losses = self._last_losses
        if not losses:
            return "nobody lost a life" if self.spec.game.replaced else "all tied, so nobody lost a life"
        if max(losses.values()) > 1:  # under a house rule
            return listed(f"seat {seat} lost {lives(amount)}" for seat, amount in losses.items())
        return f"{_seats(sorted(losses))} {'each lost' if len(losses) > 1 else 'lost'} a life"

    def ask(self, seat: int) -> Prompt:
        partner = "the stock" if seat == self.dealer else f"seat {self.neighbour(seat)}"
        card = self.seats[seat].card
        if card == BACK:  # the seat was told no events, and its view has ranks alone
            *given_ranks, held_rank = self.live.view(seat)["held"]
            card = f"a card of rank {held_rank}"
            card += "".join(f", for which you gave one of rank {rank}" for rank in given_ranks)
        text = f"You hold {card}. Keep it, or swap with {partner}?"
        return self.offer(seat, text, {KEEP: "Keep", SWAP: "Swap"}, "ks")

    def on_shuffle(self, event: Json) -> None:
        self.hush()
        self.dealer = event["dealer"]
        self.active = None
        self._given_away = []
        dealt = [seat for seat, shown_seat in enumerate(self.seats) if shown_seat.playing]
        for shown_seat in self.seats:
            shown_seat.card = BACK if shown_seat.playing else None
        self.middle.card = None
        self.middle.stock = int(self.live.table.cards) - len(dealt)
        self.show(self.told(event), 1, (Flight("card", "stock", seat) for seat in dealt))

    def on_deal(self, *events: Json) -> None:
        for event in events:
            self.seats[event["seat"]].card = event["card"]
        self.show("The cards are dealt." if self.viewer is None else self.told(*events))

    def on_call(self, event: Json) -> None:
        """Tell a call. A swap that goes through is told with what the viewer saw of it."""
        seat = event["seat"]
        self.active = seat
        self._king_told = ""
        self.say(seat, event["call"], "bold" if event["call"] == "swap" else "plain")
        if event["call"] == "keep" or self.comes("stop", "stock_king"):
            self.show(self.told(event), 0.8)
            return
        exchanges = self.ahead if self.comes("exchange") else []
        for exchange in exchanges:
            self.seats[exchange["seat"]].card = exchange["got"]
            if self.viewer is not None:
                self._given_away.append(exchange["gave"])
        partner: Spot = "stock" if seat == self.dealer else self.neighbour(seat)
        flights = [Flight("card", seat, partner), Flight("card", partner, seat)]
        self.show(self.told(event, *exchanges[:1]), 1.8 if exchanges else 1, flights)

    def on_exchange(self, *events: Json) -> None:
        """Told with the call that caused it."""

    def on_stop(self, event: Json) -> None:
        seat = event["seat"]
        self.active = seat
        self.seats[seat].card = event["card"]
        self.say(seat, "stop", "good")
        self._king_told = self.told(event)
        self.show(self._king_told, 1.5)

    def on_stock_king(self, event: Json) -> None:
        self.middle.card = event["card"]
        self._king_told = self.told(event)
        self.show(self._king_told, 1.5)

    def on_showdown(self, *events: Json) -> None:
        """Turn up the cards, and say who is spared, which the payments of the rest of the round decide."""
        self.hush()
        self.active = None
        self._last_king_told = self._king_told
        self._last_shown = {event["seat"]: event["card"] for event in events}
        self._last_losses = Counter()
        for seat, card in self._last_shown.items():
            self.seats[seat].card = card

        lowest = min(map(rank_of, self._last_shown.values()))
        holders = [seat for seat, card in self._last_shown.items() if rank_of(card) == lowest]
        # A player who goes out does so between two payments, so they are not all in `ahead`.
        payments = [event for event in self.coming_before("shuffle") if event["type"] == "lives"]
        payers = [payment["seat"] for payment in payments if payment["amount"]]
        spared = holders[1:] if payers == holders[:1] else []
        for seat in holders:
            if seat in spared:
                self.say(seat, "spared", "good")
            else:
                self.say(seat, "lowest", "bad")

        text = f"Showdown: the lowest rank is {lowest}, held by {_seats(holders)}."
        if spared:
            text += f" Only the first pays, which spares {_seats(spared)}."
        elif not payers and self.spec.game.replaced:
            text += " Nobody pays."
        elif not payers:
            text += " That would put everyone out, so nobody pays."
        self.show(text, 2.5)

    def on_lives(self, *events: Json) -> None:
        for event in events:
            if event["amount"]:
                self._last_losses[event["seat"]] += event["amount"]
        super().on_lives(*events)
