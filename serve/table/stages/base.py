"""A stage follows one watcher's events and keeps the picture that they add up to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from trevite.agents.base import Agent, legal_probabilities
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.envs.live import LiveTable
from trevite.serve.table.scene import Choice, Flight, Middle, Prompt, Scene, Seat, Tone
from trevite.serve.table.stages import words

WORTH_A_MENTION = 0.005  # the least chance of a move that a hint lists


class Stage(ABC):
    """A run of events of one type goes to the method `on_<type>`, which calls `show` for each scene.

    Without a `person` every card is seen, as in a replay.
    """

    how_to_play: ClassVar[str]
    emblem: ClassVar[str]  # the card that stands for the game in the menu
    clockwise: ClassVar[bool] = False

    def __init__(self, live: LiveTable, person: int | None) -> None:
        self.live, self.spec, self.person = live, live.spec, person
        players, playing = range(self.spec.players), live.playing()
        self.names = ["You" if seat == person else words.seat_name(seat) for seat in players]
        self.seats = [Seat(out=seat not in playing) for seat in players]
        self.middle = Middle()
        self.dealer = int(live.table.dealer)
        self.active: int | None = None
        self.news: list[Json] = []  # the events of the step being told
        self._events_read = 0
        self._scenes: list[Scene] | None = None
        self.lay_out(live.view(person or 0))

    @abstractmethod
    def lay_out(self, view: Json) -> None:
        """Draw the table as it is before its first event."""

    @abstractmethod
    def prompt(self, seat: int, adviser: Agent) -> Prompt:
        """Ask for the move of `seat`, with the adviser's as a hint."""

    def asks(self, seat: int) -> bool:
        """Whether the game waits for `seat`."""
        return not self.live.over and self.live.turn == seat

    def plan(self, seat: int, action: int | None, slap_ms: float | None) -> list[int]:
        """The actions, one a step, that an answer to the prompt stands for. Any later step gets 0."""
        if slap_ms is not None:
            raise FieldError("slap_ms", "there is nothing to slap now")
        legal = self.live.view(seat)["legal"]
        if action is None or action not in legal:
            raise FieldError("action", f"must be one of {legal} now")
        return [action]

    def follow(self, scenes: list[Scene] | None) -> bool:
        """Catch up with the table, adding to `scenes` if given. Returns whether anything happened."""
        self.news, self._scenes = self.live.events(self.person, self._events_read), scenes
        self._events_read += len(self.news)
        for kind, run in groupby(self.news, key=lambda event: event["type"]):
            getattr(self, f"on_{kind}")(*run)
        return bool(self.news)

    def scene(self, text: str, beats: float = 0, flights: Iterable[Flight] = ()) -> Scene:
        seats = [replace(seat) for seat in self.seats]
        return Scene(text, beats, self.dealer, self.active, seats, replace(self.middle), list(flights))

    def show(self, text: str, beats: float = 1, flights: Iterable[Flight] = ()) -> None:
        if self._scenes is not None:
            self._scenes.append(self.scene(text, beats, flights))

    def say(self, seat: int, says: str, tone: Tone = "plain") -> None:
        self.seats[seat].says, self.seats[seat].tone = says, tone

    def hush(self) -> None:
        for seat in range(self.spec.players):
            self.say(seat, "")

    def does(self, seat: int, verb: str, third_person: str | None = None) -> str:
        """A subject and its verb, such as "You swap" or "Ada swaps"."""
        return f"You {verb}" if seat == self.person else f"{self.names[seat]} {third_person or verb + 's'}"

    def whom(self, seat: int) -> str:
        return "you" if seat == self.person else self.names[seat]

    def card(self, card: str) -> str:
        return f"the {words.card_name(card, self.spec)}"

    def neighbour(self, seat: int) -> int:
        """The next seat that is still in."""
        onward = ((seat + step) % self.spec.players for step in range(1, self.spec.players + 1))
        return next(other for other in onward if not self.seats[other].out)

    def choose(self, seat: int, adviser: Agent, text: str, labels: dict[int, str], keys: str) -> Prompt:
        """A prompt with a button and a key for each action in `labels`."""
        self.active = seat
        observation, mask = self.live.observe(seat)
        chances = legal_probabilities(adviser, observation[None], mask[None])[0]
        likely = sorted((a for a in labels if chances[a] >= WORTH_A_MENTION), key=lambda a: -chances[a])
        hint = ", ".join(f"{labels[action]} ({chances[action]:.0%})" for action in likely)
        buttons = zip(labels.items(), keys, strict=True)
        choices = [Choice(action, label, key, bool(mask[action])) for (action, label), key in buttons]
        return Prompt(self.scene(text), hint, choices)

    def on_out(self, *events: Json) -> None:
        for event in events:
            self.seats[event["seat"]].out = True
        if not self.live.over:
            self.show(" ".join(f"{self.does(event['seat'], 'are', 'is')} out." for event in events), 1.3)

    def on_end(self, event: Json) -> None:
        self.active = last = event["last"]
        if last is not None:
            wins = self.spec.game.last_wins
            self.say(last, "Winner!" if wins else "Loser", "good" if wins else "bad")

    def finale(self) -> Scene:
        if not self.live.over:
            return self.scene("The replay stops here, before the end of the game.")
        if self.active is None:
            return self.scene("The game has reached its limit of steps. Those still in share the result.")
        return self.scene(
            f"{self.does(self.active, 'win' if self.spec.game.last_wins else 'lose')} the game."
        )


class LivesStage(Stage):
    """A game with coins for lives, and a pot."""

    def lay_out(self, view: Json) -> None:
        self.middle.pot = view["pot"]
        for seat, lives in zip(self.seats, view["lives"], strict=True):
            seat.lives = lives

    def add_lives(self, seat: int, amount: int) -> None:
        self.seats[seat].lives = (self.seats[seat].lives or 0) + amount
        self.say(seat, f"{amount:+}", "good" if amount > 0 else "bad")

    def on_lives(self, *events: Json) -> None:
        told, flights = [], []
        for event in events:
            seat, receiver, amount = event["seat"], event["to"], event["amount"]
            self.add_lives(seat, -amount)
            if receiver is None:
                self.middle.pot = (self.middle.pot or 0) + amount
            else:
                self.add_lives(receiver, amount)
            whom = "the pot" if receiver is None else self.whom(receiver)
            told.append(f"{self.does(seat, 'pay')} {words.lives(amount)} to {whom}.")
            flights += [Flight("coin", seat, "pot" if receiver is None else receiver)] * amount
        self.show(" ".join(told), 1.4, flights)
