"""Giardino fiorito at the table."""

from trevite.agents.base import Agent
from trevite.common.types import Json
from trevite.envs.engine.cards import CODES, PACK
from trevite.envs.giardino_fiorito.table import FLOWERS, MOST_STAKE, POT, SET_ASIDE, SIDE, SIDE_NAMES
from trevite.serve.table.scene import Flight, Prompt
from trevite.serve.table.stages import words
from trevite.serve.table.stages.base import LivesStage

MEANINGS = (
    ("1 to 5", "6 to 10"),
    ("odd", "even"),
    ("spade, bastoni", "coppe, denari"),
    ("1 2 3 7 8", "4 5 6 9 10"),
)
CALLS = (*SIDE_NAMES[:3], ("con l'asso", "col re"))  # short enough for a button


class GiardinoStage(LivesStage):
    how_to_play = (
        "Name a side and stake up to three lives against the player on your right. "
        "The Asso di bastoni and the Re di denari send the stake to the pot."
    )
    emblem = "7D"

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        self.flower, self.turned = FLOWERS.index(view["flower"]), list(view["turned"])
        self._count()

    def _count(self) -> None:
        sides = [SIDE[CODES[card], self.flower] for card in self.turned]
        named = zip(CALLS[self.flower], MEANINGS[self.flower], strict=True)
        lines = [
            f"{call} ({meaning}): {sides.count(side)} seen" for side, (call, meaning) in enumerate(named)
        ]
        self.middle.heading = FLOWERS[self.flower].capitalize()
        self.middle.note = "\n".join([*lines, f"pot cards: {sides.count(POT)} seen"])
        self.middle.stock = PACK - SET_ASIDE - len(self.turned)

    def _bet(self, side: int, stake: int) -> str:
        return f"{CALLS[self.flower][side].capitalize()} {stake}"

    def prompt(self, seat: int, adviser: Agent) -> Prompt:
        bets = [self._bet(side, stake) for side in range(2) for stake in range(1, MOST_STAKE + 1)]
        self.hush()
        text = f"Your bet against {self.whom(self.neighbour(seat))}."
        return self.choose(seat, adviser, text, dict(enumerate(bets)), "123456")

    def on_flower(self, event: Json) -> None:
        self.flower = FLOWERS.index(event["flower"])

    def on_shuffle(self, event: Json) -> None:
        self.hush()
        self.dealer, self.active, self.middle.card, self.turned = event["dealer"], None, None, []
        self._count()
        sides = " or ".join(SIDE_NAMES[self.flower])
        self.show(f"{self.does(self.dealer, 'shuffle')} for {FLOWERS[self.flower]}: {sides}.", 2)

    def on_bet(self, event: Json) -> None:
        self.hush()
        self.active = seat = event["seat"]
        self.middle.card = None
        self.say(seat, self._bet(event["side"], event["stake"]), "bold")
        bet = f"{words.lives(event['stake'])} on {SIDE_NAMES[self.flower][event['side']]}"
        self.show(f"{self.does(seat, 'stake')} {bet} against {self.whom(self.neighbour(seat))}.")

    def on_card(self, event: Json) -> None:
        self.middle.card = event["card"]
        self.turned.append(event["card"])
        self._count()
        side = "a pot card" if event["side"] is None else SIDE_NAMES[self.flower][event["side"]]
        self.show(f"It is {self.card(event['card'])}: {side}.", 1, [Flight("card", "stock", "pile")])
