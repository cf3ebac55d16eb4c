"""Giardino fiorito, told and drawn: the flower, the last bet and the turned cards."""

import re
from typing import ClassVar

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Flight, Prompt, Scene, Sight, Spread
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.words import Phrases
from trevite.envs.engine.cards import CODES, PACK
from trevite.envs.giardino_fiorito import table
from trevite.envs.giardino_fiorito.scene.brief import in_brief
from trevite.envs.giardino_fiorito.table import FLOWERS, MOST_STAKE, POT_CARDS, SIDE_CARDS, SIDE_NAMES

STAKES = range(1, MOST_STAKE + 1)
SIDES = re.compile(r"side (?P<side>\d)(?P<definition> is [^,.]+)?")  # which people know by name
FRENCH = {"spastoni": "black", "copporo": "red", "con l'asso": "ace group", "col re": "king group"}
MEANINGS = (
    ("1 to 5", "6 to 10"),
    ("odd", "even"),
    ("spade or bastoni", "coppe or denari"),
    ("1 2 3 7 8", "4 5 6 9 10"),
)


def _flower(event: Json) -> str:
    first, second = SIDE_NAMES[FLOWERS.index(event["flower"])]
    return f"The flower is {event['flower']}: side 0 is {first}, side 1 is {second}."


def _card(event: Json) -> str:
    side = "a pot card" if event["side"] is None else f"side {event['side']}"
    return f"The card is {event['card']}: {side}."


class GiardinoStage(Stage):
    phrases: ClassVar[Phrases] = {
        "flower": _flower,
        "bet": "Seat {seat} stakes {stake} on side {side}.",
        "card": _card,
    }
    how_to_play = (
        "In turn, guess the side of the next card, and stake up to three lives against the next player, on "
        "your right, but no more than either of you has. If you are right you take the stake, and if not you "
        "pay it. Whatever you guess, 1B and 10D send your stake to the pot.\n"
        "A flower is one pass through the pack, with its own two sides: five cards are set aside unseen, and "
        "the other 35 are turned one by one. The four flowers follow each other, and then begin again:"
    )
    emblem = "7D"
    in_brief = staticmethod(in_brief)
    recalls = "bet"

    def explain(self) -> str:
        flowers = [
            f"{name.capitalize()}: {self._meaning(0, flower)}, and {self._meaning(1, flower)}."
            for flower, name in enumerate(FLOWERS)
        ]
        return "\n".join([self.how_to_play, *flowers])

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        self.flower = FLOWERS.index(view["flower"])
        self.turned = list(view["turned"])
        self._count()

    def _unseen(self) -> list[int]:
        """On side 0, on side 1, and pot cards."""
        sides = [table.SIDE[CODES[card], self.flower] for card in self.turned]
        return [cards - sides.count(side) for side, cards in enumerate((SIDE_CARDS, SIDE_CARDS, POT_CARDS))]

    def _count(self) -> None:
        """Show the flower, the stock and the unseen cards in the middle of the table."""
        sides = [f"side {side} ({meaning})" for side, meaning in enumerate(MEANINGS[self.flower])]
        counts = zip([*sides, "pot cards"], self._unseen(), strict=True)
        self.middle.note = "\n".join(f"{name}: {count} unseen" for name, count in counts)
        self.middle.heading = FLOWERS[self.flower].capitalize()
        self.middle.stock = PACK - table.SET_ASIDE - len(self.turned)

    def _call(self, side: int, flower: int | None = None) -> str:
        """What a player says to bet on `side`, by default in the present flower."""
        names = SIDE_NAMES[self.flower if flower is None else flower]
        call = names[side].removeprefix("cinque ")  # short enough for a button
        return FRENCH.get(call, call) if self.spec.rules.faces == "french" else call

    def _meaning(self, side: int, flower: int) -> str:
        return f"{self._call(side, flower)} is {MEANINGS[flower][side]}"

    def retell(self, text: str) -> str:
        def named(mention: re.Match[str]) -> str:
            side = int(mention["side"])
            return self._meaning(side, self.flower) if mention["definition"] else self._call(side)

        return super().retell(SIDES.sub(named, text))

    def compose(self, scene: Scene, sight: Sight) -> None:
        counts = zip([*SIDE_NAMES[self.flower], "pot cards"], self._unseen(), strict=True)
        unseen = ", ".join(f"{name} {count}" for name, count in counts)
        scene.spreads.append(Spread(f"Stock ({self.middle.stock})", [Card(BACK)], large=True))
        scene.spreads.append(Spread("Turned", [Card(name) for name in self.turned]))
        scene.lines += ["Flower: {flower}. Pot: {pot}".format_map(sight.view), f"Unseen: {unseen}"]
        if events := sight.since_last("bet"):
            self._compose_last_bet(scene, events)

    def _compose_last_bet(self, scene: Scene, events: list[Json]) -> None:
        """`events` are the bet and all that has followed it."""
        bet = events[0]
        has_new_flower = any(event["type"] == "flower" for event in events)
        side = SIDE_NAMES[self.flower - 1 if has_new_flower else self.flower][bet["side"]]
        cards = [
            Card(event["card"], marked=event["side"] is None) for event in events if event["type"] == "card"
        ]
        payments = [event for event in events if event["type"] == "lives"]
        scene.spreads.append(Spread("Last card", cards, large=True))
        staked = f"Last bet: Seat {bet['seat']} staked {bet['stake']} on {side}."
        scene.lines.append(f"{staked} {self.told(*payments)}".rstrip())

    def ask(self, seat: int) -> Prompt:
        self.hush()
        bets = [f"{self._call(side)} {stake}".capitalize() for side in (0, 1) for stake in STAKES]
        return self.offer(seat, f"Your bet against seat {self.neighbour(seat)}.", dict(enumerate(bets)))

    def on_flower(self, event: Json) -> None:
        self.flower = FLOWERS.index(event["flower"])

    def on_shuffle(self, event: Json) -> None:
        self.hush()
        self.dealer = event["dealer"]
        self.active = None
        self.middle.card = None
        self.turned = []
        self._count()
        self.show(self.told({"type": "flower", "flower": FLOWERS[self.flower]}, event), 2)

    def on_bet(self, event: Json) -> None:
        self.hush()
        self.active = event["seat"]
        self.middle.card = None
        self.say(event["seat"], f"{self._call(event['side'])} {event['stake']}", "bold")
        self.show(f"{self.told(event).removesuffix('.')} against seat {self.neighbour(event['seat'])}.")

    def on_card(self, event: Json) -> None:
        self.middle.card = event["card"]
        self.turned.append(event["card"])
        self._count()
        self.show(self.told(event), 1, [Flight("card", "stock", "pile")])
