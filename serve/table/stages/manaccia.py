"""Manaccia at the table. Bots get glimpses; the person sees the open card, and is timed."""

from typing import cast

from trevite.agents.base import Agent
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.engine.cards import NAMES
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SAY_ONE, SLAP, TICK_MS, WAIT, Table
from trevite.serve.table.scene import Flight, Prompt
from trevite.serve.table.stages import words
from trevite.serve.table.stages.base import Stage

REASONS = {"slowest": "Slowest!", "false_slap": "False slap!", "wrong_number": "Wrong number!"}


def step_of(slap_ms: float) -> int:
    """The step of a window that lies nearest to a slap `slap_ms` after the card."""
    return max(0, int((slap_ms - FIRST_SLAP_MS + TICK_MS / 2) // TICK_MS))


def delay_of(step: int) -> int:
    return FIRST_SLAP_MS + TICK_MS * step


class ManacciaStage(Stage):
    how_to_play = (
        "Slap the pile when the card equals the count. The slowest takes the pile, and so does the first "
        "to slap wrongly. The last player with cards loses."
    )
    emblem = "1C"
    clockwise = True

    @property
    def table(self) -> Table:
        return cast(Table, self.live.table)

    def lay_out(self, view: Json) -> None:
        self.middle.pile, self.middle.heading = view["pile"], str(view["count"] or "")
        for seat, stack in zip(self.seats, view["stacks"], strict=True):
            seat.stack = stack
        for event in self.live.events(self.person):
            if event["type"] == "turn":  # the view is from after this card, which is yet to be told
                self._to_pile(event["seat"], -1)
                self.middle.heading = ""
        self.slap_ms: float | None = None

    def _to_pile(self, seat: int, cards: int) -> None:
        self.seats[seat].stack = (self.seats[seat].stack or 0) - cards
        self.middle.pile = (self.middle.pile or 0) + cards

    def asks(self, seat: int) -> bool:
        table = self.table
        if self.live.over or not table.playing[seat]:
            return False
        return bool(table.turner == seat if table.speaking else table.tick == 0)

    def prompt(self, seat: int, adviser: Agent) -> Prompt:
        table = self.table
        if table.speaking:
            numbers = {SAY_ONE + number: str(number + 1) for number in range(10)}
            return self.choose(seat, adviser, "Your card: say the count.", numbers, "1234567890")
        card, turner = NAMES[int(table.deck[table.pile_last])], int(table.turner)
        scene = self.scene(f"{self.does(turner, 'turn')} {self.card(card)} on {table.count}.")
        scene.middle.card = card
        view = self.live.view(seat)
        known = {key: view[key] for key in ("seat", "rules", "stacks", "pile", "playing", "turner")}
        delay = adviser.react(card, view["count"], **known)
        hint = "No slap" if delay is None else f"Slap after {delay} ms"
        return Prompt(scene, hint, window_ms=delay_of(int(table.ticks)) - TICK_MS // 2)

    def plan(self, seat: int, action: int | None, slap_ms: float | None) -> list[int]:
        if self.table.speaking:
            return super().plan(seat, action, slap_ms)
        if action is not None:
            raise FieldError("action", "a card is open: send slap_ms, or nothing to let it pass")
        self.slap_ms = slap_ms
        return [] if slap_ms is None else [WAIT] * step_of(slap_ms) + [SLAP]

    def on_shuffle(self, event: Json) -> None:
        flights = (Flight("card", "pile", seat) for seat in range(self.spec.players))
        self.show(
            f"{self.does(event['dealer'], 'deal')} {words.cards(self.seats[0].stack or 0)} each.",
            1.5,
            flights,
        )

    def on_say(self, event: Json) -> None:
        self.hush()
        self.active = event["seat"]
        self.say(event["seat"], str(event["number"]), "bold")
        self.show(f"{self.does(event['seat'], 'say')} {event['number']}.", 0.6)

    def on_turn(self, event: Json) -> None:
        self.hush()
        self.active, self.middle.heading, self.middle.card = event["seat"], str(event["count"]), None
        self._to_pile(event["seat"], 1)

    def on_card(self, event: Json) -> None:
        seat, self.middle.card = event["seat"], event["card"]
        text = f"{self.does(seat, 'turn')} {self.card(event['card'])} on {self.middle.heading}"
        # A person in the game has just watched this card, and needs only a breath before the next.
        watched = self.person is not None and not self.seats[self.person].out
        self.show(text + (": a match!" if event["match"] else "."), 0.4 if watched else 0.7)

    def on_slap(self, *events: Json) -> None:
        order = sorted(events, key=lambda event: event["step"])
        for event in order:
            self.say(event["seat"], f"{delay_of(event['step'])} ms")
        first = order[0]["seat"]
        text = f"{len(order)} hands slap the pile." if order[1:] else f"{self.does(first, 'slap')} the pile."
        if self.slap_ms is not None and any(event["seat"] == self.person for event in order):
            text += f" You took {self.slap_ms:.0f} ms."
        self.show(text, 1.2, (Flight("hand", event["seat"], "pile") for event in order))

    def on_take(self, event: Json) -> None:
        self.active = seat = event["seat"]
        self._to_pile(seat, -event["cards"])
        self.middle.heading, self.middle.card = "", None
        self.say(seat, REASONS[event["reason"]], "bad")
        text = f"{REASONS[event['reason']]} {self.does(seat, 'take')} {words.cards(event['cards'])}."
        self.show(text, 1.8, [Flight("card", "pile", seat)] * min(event["cards"], 5))

    def on_out(self, *events: Json) -> None:
        for event in events:
            self.seats[event["seat"]].out = True
            self.say(event["seat"], "Safe", "good")
        told = (f"{self.does(event['seat'], 'have', 'has')} no cards left: safe." for event in events)
        self.show(" ".join(told), 1.3)
