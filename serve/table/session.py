"""One game at the table, played or replayed, and given out as updates of bounded length."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trevite.agents.base import Agent
from trevite.agents.play.seating import CALLER, Asked, Seating
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.common.words import counted
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.scene import Prompt, Scene
from trevite.envs.live import LiveTable
from trevite.envs.replay import MAX_STEPS, Replay
from trevite.envs.spec import Spec
from trevite.serve.faults import blaming
from trevite.serve.table.adviser import Adviser, count_invalid
from trevite.serve.table.jobs import BackgroundJob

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
    warning: str = ""  # about the bots, for as long as it holds


class Session(ABC):
    """A table and its narrator.

    :param viewer: the seat whose knowledge is shown, or None to show every card
    :param you: the seat that is called "You"
    """

    bot: Agent | None  # the person's opponent, unless the game comes from a file
    agent_lock: threading.Lock  # for asking this table's agents, which may not be `thread_safe`
    coaching: BackgroundJob[Json] | None = None  # once the coach has been asked

    def __init__(self, live: LiveTable, viewer: int | None, you: int | None) -> None:
        self.live = live
        self.stage = stage_for(live.spec.game)(live, viewer)
        self.stage.you = you
        self.last = Update([], None, over=False, number=0)  # kept for a page that missed it
        self.log: deque[str] = deque(maxlen=LOG_LINES)  # what was told before that
        self._untold: list[Scene] = []
        self._follow(self._untold)

    @abstractmethod
    def record(self) -> Replay:
        """The game so far. Its seed gives away every card."""

    @abstractmethod
    def update_after(self, seen: int | None, tab: str, play: Callable[[], Update]) -> Update:
        """The update that follows number `seen`, or the latest. `play` makes it, if it is yet to be made."""

    @abstractmethod
    def _step(self) -> bool:
        """Play one step that needs no person. Returns whether there was one."""

    @abstractmethod
    def _follow(self, scenes: list[Scene] | None) -> None:
        """Tell the stage of the step just played."""

    def _prompt(self) -> Prompt | None:
        return None

    def _warning(self) -> str:
        return ""

    def check_alive(self) -> None:  # noqa: B027
        """Raise `InputError` if the game has broken off."""

    @property
    def steps(self) -> int:
        """How many steps have been played."""
        return len(self.live.history) // self.live.spec.movers

    @property
    def over(self) -> bool:
        """Whether there is no step left."""
        return self.live.over

    def advance(self) -> Update:
        """Play on to the person's next move, or until the update is full."""
        while len(self._untold) < SCENES_AN_UPDATE and self._step():
            self._follow(self._untold)
        scenes = self._untold
        self._untold = []
        if self.over:
            scenes.append(self.stage.finale())
        return self._update(scenes, self._prompt())

    def _update(self, scenes: list[Scene], prompt: Prompt | None) -> Update:
        self.log.extend(scene.text for scene in self.last.scenes)
        self.last = Update(scenes, prompt, self.over, self.last.number + 1, self._warning())
        return self.last


class ReplaySession(Session):
    """A replay, with every card face up."""

    def __init__(self, replay: Replay, bot: Agent | None = None) -> None:
        self.replay = replay
        self.bot = bot
        self.agent_lock = threading.Lock()
        agents = replay.agents or []
        self._you = agents.index(PERSONS_NAME) if PERSONS_NAME in agents else None
        self.rewind()
        self.length = self.seek(MAX_STEPS) + 2  # in scenes, with the finale
        self.rewind()

    def rewind(self) -> None:
        """Go back to the deal."""
        self._tables = self.replay.tables()
        self._at_end = False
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
        return self._at_end or self.live.over

    def _step(self) -> bool:
        self._at_end = next(self._tables, None) is None
        return not self._at_end

    def _follow(self, scenes: list[Scene] | None) -> None:
        self.stage.follow(scenes, (self.replay.slap_ms or {}).get(self.steps))


class Match(Session):
    """The person against copies of one bot.

    :param bot: like `adviser`, the agent for the table `spec`
    :param game: which game of `seed` is dealt
    :param notice: what the person should know of this table before playing
    """

    bot: Agent

    def __init__(
        self,
        spec: Spec,
        bot: Agent,
        adviser: Agent,
        seed: int | None = None,
        game: int = 0,
        notice: str = "",
    ) -> None:
        live = LiveTable(spec).reset(seed, game=game)
        self._open_slap_ms: dict[int, float] = {}  # the person's, on the open card
        self._slap_ms: dict[int, dict[int, float]] = {}  # by step and seat, as in a replay
        super().__init__(live, PERSON, PERSON)
        self.bot = bot
        self.adviser = Adviser(adviser, self.stage, PERSON)
        self.notice = notice
        self.agent_lock = threading.Lock()
        # The open prompt's chances, once they have been asked for.
        self.valuing: BackgroundJob[Json] | None = None
        line_up = [CALLER] + [0] * (spec.players - 1)
        self._seating = Seating(live, [bot], lambda *_: [line_up], self._count_replies)
        self._planned_actions: Iterator[int] = iter(())
        self._open_prompt: Prompt | None = None
        self._fault: InputError | None = None
        self._last_tab = ""  # that asked for the last update
        self._bot_decisions = 0
        self._invalid_replies = 0

    def check_alive(self) -> None:
        if self._fault:
            raise self._fault

    def update_after(self, seen: int | None, tab: str, play: Callable[[], Update]) -> Update:
        """A tab may repeat its own last request, whose answer was lost. It is played once."""
        self.check_alive()
        if seen is None or seen == self.last.number:
            with self.agent_lock:
                self._play_or_break_off(play)
            self._last_tab = tab
        elif seen + 1 != self.last.number or tab != self._last_tab:
            raise Outdated("this game has gone on in another tab")
        return self.last

    def _play_or_break_off(self, play: Callable[[], Update]) -> None:
        """After a failure half-way, the last update shows cards that are gone: no move may answer it."""
        steps_before = self.steps
        try:
            play()
        except Exception:
            if self.steps != steps_before and not self._fault:
                self._fault = InputError("this game has broken off: see the terminal of trevite play")
            raise

    def answer(self, action: int | None = None, slap_ms: float | None = None) -> Update:
        """Play the person's answer to the prompt, which in Manaccia lasts for a whole window."""
        self.check_alive()
        if not self.stage.asks(PERSON):
            raise InputError("it is not your move")
        self._planned_actions = iter(self.stage.plan(PERSON, action, slap_ms))
        self._open_slap_ms = {} if slap_ms is None else {PERSON: slap_ms}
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
        bots = [self.bot.name] * (self.live.spec.players - 1)
        replay = Replay.of(self.live, [PERSONS_NAME, *bots])
        return replay.model_copy(update={"slap_ms": dict(self._slap_ms) or None})

    def _prompt(self) -> Prompt | None:
        if self._open_prompt is None and self.stage.asks(PERSON):
            prompt = self.stage.ask(PERSON)
            prompt.hint = prompt.hint or self.adviser.hint(prompt)
            self._open_prompt = prompt
        return self._open_prompt

    def _warning(self) -> str:
        if not self._invalid_replies:
            return ""
        return (
            f"{self.bot.name} named no legal move for {self._invalid_replies:,} of the bots' "
            f"{counted(self._bot_decisions, 'move')}, and moved at random there."
        )

    def _count_replies(self, asked: Asked) -> None:
        self._bot_decisions += len(asked.rows)
        self._invalid_replies += count_invalid(asked)

    def _step(self) -> bool:
        if self.live.over or self.stage.asks(PERSON):
            return False
        self._play()
        return True

    def _follow(self, scenes: list[Scene] | None) -> None:
        window_closed = self.stage.follow(scenes, self._open_slap_ms)
        if window_closed and self._open_slap_ms:
            self._slap_ms[self.steps] = self._open_slap_ms
            self._open_slap_ms = {}

    def _play(self) -> None:
        """One step, with the person's next planned action if the person is among the movers."""
        self._seating.actions[0, PERSON] = next(self._planned_actions, 0)
        self._open_prompt = None
        self.valuing = None
        try:
            with blaming(self.bot.name):
                self._seating.step()
        except InputError as error:
            self._fault = error
            raise
