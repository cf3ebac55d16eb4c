"""A stage seats a person at a game: it explains the rules, asks for moves, and gives hints."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from trevite.common.errors import FieldError
from trevite.common.types import Doubles, Json
from trevite.envs.drawing.narrator import Narrator
from trevite.envs.drawing.scene import Choice, Prompt

MIN_HINT_PROBABILITY = 0.005  # a rarer move is left out of a hint

# Asks an agent in the person's place, as the table now stands: its move, and the probability of each.
Advise = Callable[[], tuple[int, Doubles]]


class Stage(Narrator):
    """A game's drawing: how it is told and shown, as a `Narrator`, and how a person plays it."""

    #: The rules in words, with a line for each paragraph.
    how_to_play: ClassVar[str] = ""
    #: For the set-up dialog, by rule option: a label, and a line that explains it.
    options: ClassVar[Mapping[str, tuple[str, str]]] = {}
    #: The card that stands for the game in the set-up dialog.
    emblem: ClassVar[str] = "1D"
    #: The level of the bots that a person first meets, if it is not their best.
    usual_level: ClassVar[int | None] = None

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
        _, mask = self.live.observe(seat)
        return not self.live.over and bool(mask.any())

    def ask(self, seat: int) -> Prompt:
        """The question for a person at `seat`. By default it has a button for each of the game's moves."""
        return self.offer(seat, "Your move.", dict(enumerate(map(str.capitalize, self.spec.moves))))

    def offer(self, seat: int, text: str, labels: dict[int, str], keys: str = "1234567890") -> Prompt:
        """A prompt with a button for each action in `labels`, and a key as far as they go."""
        self.active = seat
        _, mask = self.live.observe(seat)
        key_of = dict(zip(labels, keys, strict=False))
        choices = [
            Choice(action, label, key_of.get(action, ""), legal=bool(mask[action]))
            for action, label in labels.items()
        ]
        return Prompt(self.scene(text), choices=choices)

    def hint(self, prompt: Prompt, advise: Advise) -> str:
        """What an agent would do at `prompt`, in words. `advise()` gives its action and its probabilities."""
        _, probabilities = advise()
        likely = [choice for choice in prompt.choices if probabilities[choice.action] > MIN_HINT_PROBABILITY]
        likely.sort(key=lambda choice: -probabilities[choice.action])
        return ", ".join(f"{choice.label} ({probabilities[choice.action]:.0%})" for choice in likely)

    def plan(self, seat: int, action: int | None, slap_ms: float | None) -> list[int]:
        """The actions that an answer to the prompt stands for: one a step, until something happens."""
        if slap_ms is not None:
            raise FieldError("slap_ms", "there is nothing to slap now")
        legal = self.live.view(seat)["legal"]
        if action is None or action not in legal:
            raise FieldError("action", f"must be one of {legal} now")
        return [action]
