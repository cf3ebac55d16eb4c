"""A stage seats a person at a game: it explains the rules, asks for moves, and gives hints."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from trevite.common.errors import FieldError
from trevite.common.types import Doubles, Json
from trevite.envs.drawing.narrator import Narrator
from trevite.envs.drawing.scene import Choice, Prompt

WORTH_A_MENTION = 0.005  # the least probability of a move that a hint lists

# Asks an agent in the person's place, as the table now stands: its move, and the probability of each.
Advise = Callable[[], tuple[int, Doubles]]


class Stage(Narrator):
    """A game's drawing: how it is told and shown, as a `Narrator`, and how a person plays it."""

    how_to_play: ClassVar[str] = ""
    options: ClassVar[Mapping[str, tuple[str, str]]] = {}  # for a set-up: a label and a line on each rule
    emblem: ClassVar[str] = "1D"  # the card that stands for the game in a menu
    usual_level: ClassVar[int | None] = None  # of the bots that a person first meets, if not their best

    @staticmethod
    def usual_rules(players: int) -> Json:
        """Where a person's table differs from the standard rules, unless told otherwise."""
        return {}

    def explain(self) -> str:
        """How to play at this table, with a line for each paragraph."""
        return self.how_to_play or self.spec.game.summary

    @staticmethod
    def in_brief(view: Json) -> str | None:
        """For a language model's brief prompt: all that the best move depends on, in a few words, or None."""
        return None

    def asks(self, seat: int) -> bool:
        """Whether the game waits for a person at `seat`."""
        return not self.live.over and bool(self.live.observe(seat)[1].any())

    def ask(self, seat: int) -> Prompt:
        return self.offer(seat, "Your move.", dict(enumerate(map(str.capitalize, self.spec.moves))))

    def offer(self, seat: int, text: str, labels: dict[int, str], keys: str = "1234567890") -> Prompt:
        """A prompt with a button for each action in `labels`, and a key as far as they go."""
        self.active, mask = seat, self.live.observe(seat)[1]
        key = dict.fromkeys(labels, "") | dict(zip(labels, keys, strict=False))
        choices = [Choice(action, label, key[action], bool(mask[action])) for action, label in labels.items()]
        return Prompt(self.scene(text), choices=choices)

    def hint(self, prompt: Prompt, advise: Advise) -> str:
        probabilities = advise()[1]
        likely = [each for each in prompt.choices if probabilities[each.action] >= WORTH_A_MENTION]
        likely.sort(key=lambda each: -probabilities[each.action])
        return ", ".join(f"{each.label} ({probabilities[each.action]:.0%})" for each in likely)

    def plan(self, seat: int, action: int | None, slap_ms: float | None) -> list[int]:
        """The actions that an answer to the prompt stands for: one a step, until something happens."""
        if slap_ms is not None:
            raise FieldError("slap_ms", "there is nothing to slap now")
        legal = self.live.view(seat)["legal"]
        if action is None or action not in legal:
            raise FieldError("action", f"must be one of {legal} now")
        return [action]
