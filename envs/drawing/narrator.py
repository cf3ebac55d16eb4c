"""A narrator follows one viewer's events, and keeps the scene that they add up to."""

from collections.abc import Container, Iterable, Mapping
from copy import copy
from functools import cached_property
from itertools import takewhile
from typing import ClassVar

from trevite.common.types import Json
from trevite.envs.drawing import words
from trevite.envs.drawing.scene import Card, Flight, Middle, Place, Scene, Sight, Spread, Tone
from trevite.envs.engine.cards import CODES
from trevite.envs.engine.game import View
from trevite.envs.live import LiveTable

RECENT_EVENTS = 400  # enough for a whole round, and the showdown before it, at the largest table
EVENTS_TOLD = 3  # in the still of a game that has no drawing of its own


class Narrator:
    """How a game is told and drawn, for every back end.

    Each event goes to the method `on_<type>`, which changes `seats` and `middle`, and calls `show` for each
    scene that a person at the table watches. A *still* is one scene that sums up the table as it stands.

    :param live: the table to follow
    :param viewer: the seat whose knowledge is shown. With None, every card is seen.
    """

    #: A sentence for each of the game's own events.
    phrases: ClassVar[words.Phrases] = {}
    #: Whether play passes to the left.
    clockwise: ClassVar[bool] = False
    #: Types of event of which a whole run goes to one call of `on_<type>`.
    together: Container[str] = ("lives", "out")
    #: A still is built from the last but one event of this type on.
    recalls: ClassVar[str] = "shuffle"

    def __init__(self, live: LiveTable, viewer: int | None) -> None:
        self.live = live
        self.spec = live.spec
        self.viewer = viewer
        self.you = viewer  # a replay's spectator may have been one of its players
        self.unit = self.spec.game.view.by_seat()
        self.seats = [Place(None, bool(plays)) for plays in live.table.playing[: self.spec.players]]
        self.middle = Middle()
        self.dealer: int | None = int(live.table.dealer)
        self.active: int | None = None
        self.news: list[Json] = []  # the events being told
        self.ahead: list[Json] = []  # among them, the next one or the next run
        self.scenes_shown = 0
        self._news_told = 0
        self._events_read = 0
        self._scenes: list[Scene] | None = None
        self.lay_out(self.view())

    @cached_property
    def names(self) -> list[str]:
        """What each seat is called at the table."""
        return ["You" if seat == self.you else words.seat_name(seat) for seat in range(self.spec.players)]

    def view(self) -> Json:
        """The viewer's view. A spectator's is that of the seat to move."""
        return self.live.view(self.live.turn if self.viewer is None else self.viewer)

    def lay_out(self, view: Json) -> None:
        """Set all that the view tells: before the first event, and again for a still."""
        playing = set(self.live.playing())
        for seat, holding in enumerate(view[self.spec.game.view.by_seat()]):
            self.seats[seat].holding = holding if isinstance(holding, int) else None
            self.seats[seat].playing = seat in playing
        self.dealer = view.get("dealer")
        self.middle.pot = view.get("pot")
        self.active = None if self.spec.game.simultaneous else view["turn"]

    def compose(self, scene: Scene, sight: Sight) -> None:
        """Add to a still its spreads and lines: what is on the table, and what has just happened."""
        for key, value in sight.view.items():
            if key in View.model_fields or key in ("dealer", scene.unit):
                continue
            names = value if isinstance(value, list) else [value]
            if names and all(isinstance(name, str) and name in CODES for name in names):
                scene.spreads.append(Spread(key, [Card(name) for name in names], large=len(names) == 1))
            else:
                scene.lines.append(f"{key}: {value}")
        scene.lines += [self.told(event) for event in sight.events[-EVENTS_TOLD:]]

    def sight(self, seen: list[Json] | None = None) -> Sight:
        """All that the viewer may draw from. `seen` stands in for the table's own events."""
        events = self.live.last_events(self.viewer, RECENT_EVENTS) if seen is None else seen[-RECENT_EVENTS:]
        table = self.live.table if self.viewer is None else None
        return Sight(self.spec, self.viewer, self.view(), events, table)

    def still(self, seen: list[Json] | None = None) -> Scene:
        """The table as it is now, at a cost that does not grow with the game. It needs a new narrator."""
        sight = self.sight(seen)
        starts = [index for index, event in enumerate(sight.events) if event["type"] == self.recalls]
        first = starts[-2] if len(starts) > 1 else 0
        self._tell(sight.events[first:])
        self.lay_out(sight.view)  # which mends any count that began before those events

        scene = Narrator.scene(self)
        watcher = "spectator" if self.viewer is None else f"as seat {self.viewer}"
        scene.title = str(self.spec)
        scene.status = f"step {len(self.live.history) // self.spec.movers}, {watcher}"
        scene.result = words.result_of(self.live)
        self.compose(scene, sight)
        if reason := self.why_it_ended():
            scene.lines.append(reason)
        return scene

    def follow(self, scenes: list[Scene] | None, slap_ms: Mapping[int, float] | None = None) -> bool:
        """Catch up with the table after a step. Returns whether anything happened.

        :param scenes: the list that the step's scenes are added to, or None to make none
        :param slap_ms: by seat, a person's true time on the card that this step settled
        """
        self._scenes = scenes
        self._tell(words.timed(self.live.events(self.viewer, self._events_read), slap_ms))
        self._events_read += len(self.news)
        return bool(self.news)

    def _tell(self, events: list[Json]) -> None:
        self.news = events
        self._news_told = 0
        runs = self._runs(events)
        for index, run in enumerate(runs):
            self._news_told += len(run)
            self.ahead = runs[index + 1] if index + 1 < len(runs) else []
            handler = getattr(self, f"on_{run[0]['type']}", self.on_other)
            handler(*run)

    def _runs(self, events: list[Json]) -> list[list[Json]]:
        """Each event by itself, except that neighbours of one type that goes `together` are joined."""
        runs: list[list[Json]] = []
        for event in events:
            if runs and event["type"] in self.together and event["type"] == runs[-1][0]["type"]:
                runs[-1].append(event)
            else:
                runs.append([event])
        return runs

    def scene(self, text: str = "", beats: float = 0, flights: Iterable[Flight] = ()) -> Scene:
        """A copy of the table as it stands, with `text` retold for the people at it."""
        places = [copy(shown_seat) for shown_seat in self.seats]
        for seat, shown_seat in enumerate(places):
            shown_seat.dealer = seat == self.dealer
            shown_seat.to_move = seat == self.active
        scene = Scene(
            title="",
            status="",
            viewer=self.viewer,
            faces=self.spec.rules.faces,
            king=words.king_rank(self.spec),
            unit=self.unit,
            places=places,
            clockwise=self.clockwise,
            middle=copy(self.middle),
            beats=beats,
            flights=list(flights),
        )
        if text:
            scene.text = self.retell(text)
            scene.middle.note = self.retell(self.middle.note)
        return scene

    def show(self, text: str, beats: float = 1, flights: Iterable[Flight] = ()) -> None:
        """Add a scene to those that the viewer watches. It lasts for `beats`, at the viewer's pace."""
        self.scenes_shown += 1
        if self._scenes is not None:
            self._scenes.append(self.scene(text, beats, flights))

    def comes(self, *kinds: str) -> bool:
        """Whether the next event to be told is of one of these types."""
        return bool(self.ahead) and self.ahead[0]["type"] in kinds

    def coming_before(self, kind: str) -> list[Json]:
        """The events that are yet to be told, up to the next one of the type `kind`."""
        return list(takewhile(lambda event: event["type"] != kind, self.news[self._news_told :]))

    def told(self, *events: Json) -> str:
        """The events' `phrases`, which speak of seats and card codes."""
        return " ".join(words.tell(event, self.phrases) for event in events)

    def retell(self, text: str) -> str:
        """`text` with the names of players and cards, and with "you" for the person."""
        return words.retell(text, self.spec, self.you)

    def say(self, seat: int, note: str, tone: Tone = "plain") -> None:
        """Put a word or two beside a seat."""
        shown_seat = self.seats[seat]
        shown_seat.note = note
        shown_seat.tone = tone
        shown_seat.marked = tone == "bad"

    def hush(self) -> None:
        """Take away every seat's note."""
        for seat, shown_seat in enumerate(self.seats):
            if shown_seat.note:
                self.say(seat, "")

    def neighbour(self, seat: int) -> int:
        """The next seat that is still in."""
        onward = ((seat + step) % self.spec.players for step in range(1, self.spec.players))
        return next((other for other in onward if self.seats[other].playing), seat)

    def add_lives(self, seat: int, amount: int) -> None:
        """Change a seat's lives, and show the change beside it."""
        self.seats[seat].holding = (self.seats[seat].holding or 0) + amount
        self.say(seat, f"{amount:+}", "good" if amount > 0 else "bad")

    def on_other(self, *events: Json) -> None:
        """Tell an event that has no method of its own."""
        self.show(self.told(*events))

    def on_lives(self, *events: Json) -> None:
        """Tell payments, and move their coins. A house rule's payment of nothing is left out."""
        payments = [event for event in events if event["amount"]]
        flights = []
        for payment in payments:
            payer = payment["seat"]
            receiver = payment["to"]
            amount = payment["amount"]
            self.add_lives(payer, -amount)
            if receiver is None:
                self.middle.pot = (self.middle.pot or 0) + amount
            else:
                self.add_lives(receiver, amount)
            flights += [Flight("coin", payer, "pot" if receiver is None else receiver)] * amount
        if payments:
            self.show(self.told(*payments), 1.4, flights)

    def on_out(self, *events: Json) -> None:
        """Tell who leaves, unless the finale is about to."""
        for event in events:
            self.seats[event["seat"]].playing = False
        if not self.live.over or len(self.live.playing()) != 1:
            self.show(self.told(*events), 1.3)

    def on_end(self, event: Json) -> None:
        """Told by the finale."""

    def why_it_ended(self) -> str:
        """A sentence on a result that the table does not explain by itself, or else nothing."""
        return ""

    def finale(self) -> Scene:
        """The last scene of a game or a replay."""
        if not self.live.over:
            return self.scene("The replay stops here, before the end of the game.")
        left = self.live.playing()
        self.active = None
        if not left:
            return self.scene(f"{words.result_of(self.live)}.")
        if len(left) > 1:
            return self.scene("The game has reached its limit of steps. Those still in share the result.")
        self.active = left[0]
        if self.spec.game.last_wins:
            self.say(self.active, "Winner!", "good")
        else:
            self.say(self.active, "Loser", "bad")
        return self.scene(f"{self.why_it_ended()} {words.result_of(self.live)} the game.".lstrip())
