"""Manaccia, told and drawn. Bots get glimpses; a person sees the open card, and is timed."""

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, cast

from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Flight, Prompt, Scene, Sight, Spread
from trevite.envs.drawing.stage import Advise, Stage
from trevite.envs.drawing.words import Phrases, cards, listed
from trevite.envs.engine.cards import NAMES
from trevite.envs.live import LiveTable
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SAY_ONE, SLAP, TICK_MS, WAIT, Table

CARDS_SHOWN = 10  # of the pile, in a still
CARDS_IN_FLIGHT = 5  # stand for a whole pile
HANDS_TOLD = 3  # more are only counted
WHY = {"slowest": "the slowest", "false_slap": "a false slap", "wrong_number": "a wrong number"}


class Take(NamedTuple):
    """A pile that was taken."""

    event: Json
    card: Card  # its top one
    slaps: Sequence[Json]  # on that card


def step_of(slap_ms: float) -> int:
    """The step of a window that lies nearest to a slap `slap_ms` after the card."""
    return max(0, int((slap_ms - FIRST_SLAP_MS + TICK_MS / 2) // TICK_MS))


def delay_of(step: int) -> int:
    """The milliseconds after the card that a step of its window stands for."""
    return FIRST_SLAP_MS + TICK_MS * step


def _delay(slap: Json) -> float:
    """A person's own time, or else that of the slap's step."""
    return float(slap.get("slap_ms", {}).get(slap["seat"], delay_of(slap["step"])))


def _slapped(seat: int, ms: float) -> str:
    return f"Seat {seat} slapped at {ms:.0f} ms"


def _number_due(last_said: int) -> str:
    return f"the number after {last_said}" if last_said else "the first number of a new pile"


class ManacciaStage(Stage):
    phrases: ClassVar[Phrases] = {
        "say": "Seat {seat} says {number}.",
        "turn": "Seat {seat} turns a card on {count}.",
        "card": lambda event: f"It was {event['card']}{': a match!' if event['match'] else '.'}",
        "slap": lambda event: f"{_slapped(event['seat'], _delay(event))}.",
        "take": lambda event: f"Seat {event['seat']} takes {cards(event['cards'])}: {WHY[event['reason']]}.",
    }
    how_to_play = (
        "Cards are turned onto the pile while the count runs from 1 to 10, and round again. Slap the pile "
        "when the card equals the count: the slowest takes it, and the count starts again at 1. "
        f"Slaps within the same {TICK_MS} ms are a tie, which is drawn by lot."
    )
    options: ClassVar[dict[str, tuple[str, str]]] = {
        "decks": ("Packs", "More packs make a longer game."),
        "ranks": ("Cards in a suit", "With fewer, matches are commoner and the count starts again sooner."),
        "ticks": ("Time to slap", f"That is in steps of {TICK_MS} ms. The standard 6 give 0.63 s."),
        "noise": ("Bots' blur", "How badly the bots see a card: 0 is perfect sight."),
        "false_slap_penalty": ("A wrong slap costs", "With yes, the first to slap wrongly takes the pile."),
        "stay_in": ("Slap on with no cards", "With yes, you are safe only when another takes a pile."),
        "spoken_count": ("Say the count", "With yes, say your card's number first, or take the pile."),
    }
    emblem = "1C"
    recalls = "take"
    clockwise = True
    usual_level = 2
    together = ("slap", "out")

    def __init__(self, live: LiveTable, viewer: int | None) -> None:
        self._pile_cards: list[Card] = []  # the latest that were seen in this pile
        self._last_card = Card(BACK)
        self._last_slaps: Sequence[Json] = ()  # on that card
        self._last_take: Take | None = None
        super().__init__(live, viewer)

    @property
    def table(self) -> Table:
        return cast(Table, self.live.table)

    @staticmethod
    def usual_rules(players: int) -> Json:
        """With `usual_level`, an even game of about five minutes: see benchmarks/table_manaccia.py."""
        return {"decks": math.ceil(players / 8), "stay_in": True, "noise": 1.05}

    def explain(self) -> str:
        table = self.table
        play = self.how_to_play.replace("1 to 10", f"1 to {table.ranks}")
        if table.false_slap_penalty:
            details = ["The first to slap any other card takes the pile."]
        else:
            details = ["A slap on any other card costs nothing."]
        if table.spoken_count:
            details.append("Before you turn a card, say its number in the count: a wrong one takes the pile.")
        if table.stay_in:
            details.append("With no cards left, you slap on, and are safe once another takes a pile.")
            details.append("If all the cards run out first, whoever turned the last one loses.")
        else:
            details.append("With no cards left, you are safe.")
        return f"{play}\n{' '.join(details)}"

    def why_it_ended(self) -> str:
        if not self._cards_ran_out():
            return ""
        loser = self.live.playing()[0]
        return f"Nobody has a card left, so the last to turn one loses. Seat {loser} turned the last card."

    def _cards_ran_out(self) -> bool:
        """Whether the game has ended with every card on the pile, as it can under `stay_in`."""
        return self.live.over and len(self.live.playing()) == 1 and not self.table.stack.any()

    def lay_out(self, view: Json) -> None:
        super().lay_out(view)
        self.unit = "cards"
        self.active = None if view["over"] else view["turner"]
        self.middle.pile = view["pile"]
        self.middle.heading = str(view["count"] or "")

    def compose(self, scene: Scene, sight: Sight) -> None:
        """Add the open card, the pile so far and the last pile taken. Only a spectator sees the card."""
        view = sight.view
        table = sight.table
        is_open = not (view["over"] or view["speaking"])
        for seat, shown_seat in enumerate(scene.places):
            slapped = table.slapped[seat] if table is not None else seat == sight.seat and view["slapped"]
            shown_seat.card = BACK if shown_seat.holding else None
            shown_seat.note = "slap!" if is_open and slapped else ""
        scene.lines.append(f"Pile: {cards(view['pile'])}")
        if is_open:
            name = BACK if table is None else NAMES[table.deck[table.pile_last]]
            scene.spreads.append(Spread(f"Count {view['count']}", [Card(name)], large=True))
        elif not view["over"]:
            scene.lines.append(f"Seat {view['turner']} must say {_number_due(view['count'])}.")
        if table is None and view["glimpses"]:
            scene.lines.append(f"Glimpses: {', '.join(f'{glimpse:+.1f}' for glimpse in view['glimpses'])}")
        scene.spreads.append(Spread("Seen in this pile, by count", self._pile_cards))
        if take := self._last_take:
            scene.spreads.append(Spread("Last taken", [take.card], large=True))
            scene.lines.append(f"Last pile: {self.told(take.event)}")
            scene.places[take.event["seat"]].marked = True
            for slap in take.slaps:
                shown_seat = scene.places[slap["seat"]]
                shown_seat.note = shown_seat.note or f"{_delay(slap):.0f} ms"

    def asks(self, seat: int) -> bool:
        table = self.table
        if self.live.over or not table.playing[seat]:
            return False
        return bool(table.turner == seat if table.speaking else table.tick == 0)

    def ask(self, seat: int) -> Prompt:
        table = self.table
        if table.speaking:
            numbers = {SAY_ONE + number: str(number + 1) for number in range(table.ranks)}
            self.middle.heading = "?"  # the number before would be taken for the one to say
            return self.offer(seat, f"Your card: say {_number_due(table.count)}.", numbers)
        scene = self.scene(self._turning())
        scene.middle.card = NAMES[int(table.deck[table.pile_last])]
        return Prompt(scene, window_ms=delay_of(int(table.ticks)) - TICK_MS // 2)

    def hint(self, prompt: Prompt, advise: Advise) -> str:
        """Play the window ahead with nobody slapping, short of its close, and then take those steps back."""
        if prompt.choices:
            return super().hint(prompt, advise)
        live = self.live
        saved_records = live.records.copy()
        saved_length = len(live.history)
        try:
            for step in range(int(self.table.ticks)):
                if step:
                    live.actions[:] = WAIT
                    live.step()
                action, _ = advise()
                if action == SLAP:
                    return f"Slap after {delay_of(step)} ms"
                if int(self.table.steps) + 1 >= self.spec.rules.max_steps:
                    break
            return "No slap"
        finally:
            live.records[:] = saved_records
            del live.history[saved_length:]

    def plan(self, seat: int, action: int | None, slap_ms: float | None) -> list[int]:
        if self.table.speaking:
            return super().plan(seat, action, slap_ms)
        if action is not None:
            raise FieldError("action", "a card is open: send slap_ms, or nothing to let it pass")
        return [] if slap_ms is None else [WAIT] * step_of(slap_ms) + [SLAP]

    def _turning(self) -> str:
        return self.told({"type": "turn", "seat": self.active, "count": self.middle.heading})

    def _to_pile(self, seat: int, count: int) -> None:
        self.seats[seat].holding = (self.seats[seat].holding or 0) - count
        self.middle.pile = (self.middle.pile or 0) + count

    def on_shuffle(self, event: Json) -> None:
        if self.comes("turn"):  # the view was from after that card
            self._to_pile(self.ahead[0]["seat"], -1)
        self.dealer = event["dealer"]
        self.active = None
        self.middle.heading = ""
        self.show(self.told(event), 1.5, (Flight("card", "pile", seat) for seat in range(self.spec.players)))

    def on_say(self, event: Json) -> None:
        self.hush()
        self.active = event["seat"]
        self.say(event["seat"], str(event["number"]), "bold")
        self.show(self.told(event), 0.6)

    def on_turn(self, event: Json) -> None:
        self.hush()
        self.active = event["seat"]
        self.middle.heading = str(event["count"])
        self.middle.card = None
        self._to_pile(event["seat"], 1)

    def on_card(self, event: Json) -> None:
        self.middle.card = event["card"]
        self._pile_cards = [*self._pile_cards, Card(event["card"], self.middle.heading)][-CARDS_SHOWN:]
        self._last_card = Card(event["card"], marked=event["match"])
        self._last_slaps = ()
        self.show(f"{self._turning()} {self.told(event)}", 0.9)
        self._show_hands(self.ahead if self.comes("slap") else [], event.get("slap_ms", {}))

    def on_slap(self, *events: Json) -> None:
        """Shown with the card."""
        self._last_slaps = events

    def _show_hands(self, slaps: list[Json], people_ms: dict[int, float]) -> None:
        """A person's hand is shown with its true time, even where it came too late to count."""
        in_time = {slap["seat"]: _delay(slap) for slap in slaps}
        times = in_time | people_ms
        order = sorted(times, key=times.__getitem__)
        if not order:
            return
        for seat in order:
            self.say(seat, f"{times[seat]:.0f} ms")
        is_crowd = len(order) > HANDS_TOLD
        sentences = [f"{len(order)} hands slap the pile."] if is_crowd else []
        for seat in order:
            if seat == self.you or not is_crowd:
                sentences.append(_slapped(seat, times[seat]) + ("." if seat in in_time else ", too late."))
        self.show(" ".join(sentences), 1.8, (Flight("hand", seat, "pile") for seat in order))

    def _tied(self, reason: str) -> list[int]:
        """Those among whom the pile's taker was drawn."""
        steps = {slap["seat"]: slap["step"] for slap in self._last_slaps}
        if reason != "slowest":
            return list(steps)
        no_slap = [
            seat for seat, shown_seat in enumerate(self.seats) if shown_seat.playing and seat not in steps
        ]
        return no_slap or [seat for seat, step in steps.items() if step == max(steps.values())]

    def on_take(self, event: Json) -> None:
        """Move the pile to its taker, and say so if that was decided by lot."""
        taker = event["seat"]
        self.active = taker
        self._to_pile(taker, -event["cards"])
        self._last_take = Take(event, self._last_card, self._last_slaps) if self._pile_cards else None
        self._pile_cards = []
        self.middle.heading = ""
        self.middle.card = None
        self.say(taker, event["reason"].replace("_", " "), "bad")
        text = self.told(event)
        tied = self._tied(event["reason"])
        if len(tied) > HANDS_TOLD:
            text += f" A tie between {len(tied)} players was drawn by lot."
        elif len(tied) > 1:
            text += f" A tie between {listed(f'seat {seat}' for seat in tied)} was drawn by lot."
        self.show(text, 2.5, [Flight("card", "pile", taker)] * min(event["cards"], CARDS_IN_FLIGHT))

    def on_out(self, *events: Json) -> None:
        for event in events:
            self.say(event["seat"], "safe", "good")
            self.seats[event["seat"]].playing = False
        if not self._cards_ran_out():  # then the loser has no cards either, and the finale explains
            self.show(" ".join(f"Seat {event['seat']} has no cards left: safe." for event in events), 1.3)
