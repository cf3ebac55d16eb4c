"""The first names of a stage's methods and a seat's fields, which the stages in `STAGES` use."""

from typing import Any

from trevite.envs.drawing import stage
from trevite.envs.drawing.scene import Place, Prompt
from trevite.envs.live import LiveTable


def _alias(name: str) -> Any:
    return property(lambda place: getattr(place, name), lambda place, value: setattr(place, name, value))


class Seat(Place):
    lives = stack = _alias("holding")
    says = _alias("note")
    out = property(lambda place: not place.playing, lambda place, out: setattr(place, "playing", not out))


class Stage(stage.Stage):
    """A subclass writes `lay_out(view)`, `prompt(seat, adviser)` and its `on_<type>` methods."""

    adviser: Any = None
    place = Seat

    def __init__(self, live: LiveTable, person: int | None) -> None:
        self.person, self.together = person, [kind.name for kind in live.spec.game.events.kinds]
        super().__init__(live, person)

    def ask(self, seat: int) -> Prompt:
        return self.prompt(seat, self.adviser)

    def prompt(self, seat: int, adviser: Any) -> Prompt:
        return super().ask(seat)

    def choose(self, seat: int, adviser: Any, text: str, labels: dict[int, str], keys: str) -> Prompt:
        return self.offer(seat, text, labels, keys)

    def does(self, seat: int, verb: str, third_person: str | None = None) -> str:
        return f"You {verb}" if seat == self.you else f"{self.names[seat]} {third_person or verb + 's'}"

    def whom(self, seat: int) -> str:
        return self.retell(f"seat {seat}")

    def card(self, card: str) -> str:
        return self.retell(card)


LivesStage = Stage
