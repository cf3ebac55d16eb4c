"""One game at the table, played or replayed, and given out as updates of bounded length."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trevite.agents.base import Agent
from trevite.agents.play.seating import CALLER, Seating
from trevite.common.errors import InputError
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.scene import Prompt, Scene
from trevite.envs.live import LiveTable
from trevite.envs.replay import MAX_STEPS, Replay
from trevite.envs.spec import Spec
from trevite.serve.table.adviser import Adviser

PERSON = 0  # the person's seat; the first dealer is random, so no seat is better
PERSONS_NAME = "person"  # in a replay
SCENES_AN_UPDATE = 60
STEPS_A_SKIP = 2_000
LOG_LINES = 200


class Outdated(InputError):
    """A request comes from a tab that has not seen the latest update."""


@dataclass
class Update:
    """What happened since the last request, up to the person's next move or a limit on length."""

    scenes: list[Scene]
    prompt: Prompt | None
    over: bool
    number: int  # from 1


class Session(ABC):
    bot: Agent | None  # the person's opponent, unless the game comes from a file

    def __init__(self, live: LiveTable, viewer: int | None, you: int | None) -> None:
        self.live = live
        self.stage = stage_for(live.spec.game)(live, viewer)
        self.stage.you = you
        self.last = Update([], None, False, 0)  # kept for a page that missed it
        self.log: deque[str] = deque(maxlen=LOG_LINES)  # what was told before that
        self._untold: list[Scene] = []
        self._follow(self._untold)

    @abstractmethod
    def record(self) -> Replay:
        """The game so far. Its seed gives away every card."""

    @abstractmethod
    def _step(self) -> bool:
        """Play one step that needs no person. Returns whether there was one."""

    @abstractmethod
    def update_after(self, seen: int | None, tab: str, play: Callable[[], Update]) -> Update:
        """The update that follows number `seen`, or the latest. `play` makes it, if it is yet to be made."""

    @abstractmethod
    def _follow(self, scenes: list[Scene] | None) -> None:
        """Tell the stage of the step just played."""

    def _prompt(self) -> Prompt | None:
        return None

    @property
    def steps(self) -> int:
        return len(self.live.history) // self.live.spec.movers

    @property
    def over(self) -> bool:
        return self.live.over

    def advance(self) -> Update:
        """Play on to the person's next move, or until the update is full."""
        while len(self._untold) < SCENES_AN_UPDATE and self._step():
            self._follow(self._untold)
        scenes, self._untold = self._untold, []
        if self.over:
            scenes.append(self.stage.finale())
        return self._update(scenes, self._prompt())

    def _update(self, scenes: list[Scene], prompt: Prompt | None) -> Update:
        self.log.extend(scene.text for scene in self.last.scenes)
        self.last = Update(scenes, prompt, self.over, self.last.number + 1)
        return self.last


class Rerun(Session):
    """A replay, with every card face up."""

    def __init__(self, replay: Replay, bot: Agent | None = None) -> None:
        self.replay, self.bot, agents = replay, bot, replay.agents or []
        self._you = agents.index(PERSONS_NAME) if PERSONS_NAME in agents else None
        self.rewind()
        self.length = self.seek(MAX_STEPS) + 2  # with the finale
        self.rewind()

    def rewind(self) -> None:
        self._tables, self._spent = self.replay.tables(), False
        super().__init__(next(self._tables), None, self._you)

    def seek(self, step: int) -> int:
        """Play on unseen until so many steps have been played. Returns the number of the scene on show."""
        while self.steps < step and self._step():
            self._follow(None)
        return self.stage.scenes_shown - 1

    def update_after(self, seen: int | None, tab: str, play: Callable[[], Update]) -> Update:
        """Each tab may be anywhere in a replay."""
        if seen is None:
            return play()
        if seen < self.last.number - 1:
            self.rewind()
        while self.last.number <= seen and not self.last.over:
            play()
        return self.last

    def record(self) -> Replay:
        return self.replay

    @property
    def over(self) -> bool:
        return self._spent or self.live.over

    def _step(self) -> bool:
        self._spent = next(self._tables, None) is None
        return not self._spent

    def _follow(self, scenes: list[Scene] | None) -> None:
        self.stage.follow(scenes, (self.replay.slap_ms or {}).get(self.steps))


class Match(Session):
    """The person against copies of one bot. Both agents are those for the table `spec`."""

    bot: Agent

    def __init__(
        self, spec: Spec, bot: Agent, adviser: Agent, seed: int | None = None, game: int = 0
    ) -> None:
        live = LiveTable(spec).reset(seed, game=game)
        self._slap: dict[int, float] = {}  # the person's, on the open card
        self._slaps: dict[int, dict[int, float]] = {}  # as in a replay
        super().__init__(live, PERSON, PERSON)
        self.bot, self.adviser = bot, Adviser(adviser, self.stage, PERSON)
        self._seating = Seating(live, [bot], lambda *_: [[CALLER] + [0] * (spec.players - 1)])
        self._plan: Iterator[int] = iter(())
        self._asked: Prompt | None = None
        self._fault: InputError | None = None
        self._tab = ""  # that asked for the last update

    def update_after(self, seen: int | None, tab: str, play: Callable[[], Update]) -> Update:
        """A tab may repeat its own last request, whose answer was lost. It is played once."""
        if seen is None or seen == self.last.number:
            play()
            self._tab = tab
        elif (seen + 1, tab) != (self.last.number, self._tab):
            raise Outdated("this game has gone on in another tab")
        return self.last

    def _prompt(self) -> Prompt | None:
        if self._asked is None and self.stage.asks(PERSON):
            self._asked = self.stage.ask(PERSON)
            self._asked.hint = self._asked.hint or self.adviser.hint(self._asked)
        return self._asked

    def _step(self) -> bool:
        if self.live.over or self.stage.asks(PERSON):
            return False
        self._play()
        return True

    def _follow(self, scenes: list[Scene] | None) -> None:
        if self.stage.follow(scenes, self._slap) and self._slap:
            self._slaps[self.steps], self._slap = self._slap, {}

    def _play(self) -> None:
        """One step, with the person's next planned action if he is among the movers."""
        self._seating.actions[0, PERSON], self._asked = next(self._plan, 0), None
        try:
            self._seating.step()
        except InputError as error:
            self._fault = error
            raise

    def answer(self, action: int | None = None, slap_ms: float | None = None) -> Update:
        """Play the person's answer to the prompt, which in Manaccia lasts for a whole window."""
        if self._fault or not self.stage.asks(PERSON):
            raise self._fault or InputError("it is not your move")
        self._plan = iter(self.stage.plan(PERSON, action, slap_ms))
        self._slap = {} if slap_ms is None else {PERSON: slap_ms}
        self._play()
        self._follow(self._untold)
        return self.advance()

    def skip(self) -> Update:
        """Play on unseen, once the person has nothing more to decide. A long game takes several calls."""
        if self.live.spec.game.has_decisions and PERSON in self.live.playing() and not self.over:
            raise InputError("you are still in the game, so it cannot be skipped")
        self._untold = []
        for _ in range(STEPS_A_SKIP):
            if self.over:
                break
            self._play()
            self._follow(None)
        return self._update([self.stage.finale() if self.over else self.stage.scene("Skipping...")], None)

    def record(self) -> Replay:
        replay = Replay.of(self.live, [PERSONS_NAME, *[self.bot.name] * (self.live.spec.players - 1)])
        return replay.model_copy(update={"slap_ms": dict(self._slaps) or None})
