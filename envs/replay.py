"""Replay files: how a game began and the actions played, from which the engine deals it again."""

import base64
import json
import os
import zlib
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trevite.common.errors import FieldError, InputError, brief
from trevite.common.files import read_bytes, write_atomically
from trevite.common.validation import Real, StrictModel, Whole, parse
from trevite.envs.chance.weighed import Deal, with_deal
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.live import LiveTable
from trevite.envs.replay_format1 import redrawn
from trevite.envs.spec import Spec

FORMAT = 2
MAX_BYTES = 16 << 20
MAX_STEPS = 1_000_000
MAX_EVENTS = 2_000_000  # a table keeps its events, and one step can have dozens

Name = Annotated[str, Field(max_length=500, pattern=r"^\P{Cc}*$")]  # names are printed: no control codes


class Origin(StrictModel):
    """Empty for an ordinary deal."""

    options: dict[str, Any] | None = None  # those given to `reset`
    view: dict[str, Any] | None = None  # that given to `from_view`
    deal: Deal | None = None  # its hidden cards, if they were weighed by the others' play


class Replay(StrictModel):
    """One game, as its seed, set-up and actions. Playing them again gives every card and event."""

    format: Whole
    game: str = Field(max_length=100)
    version: Whole = Field(ge=0, le=1_000_000)
    players: Whole
    rules: dict[str, Any] = Field({})
    seed: Whole = Field(ge=0, lt=1 << 64)
    game_index: Whole = Field(0, ge=0, lt=1 << 63)
    origin: Origin = Origin()
    agents: list[Name] | None = Field(None, max_length=MAX_PLAYERS)  # who sat in each seat
    # By step and seat, the time that a person took. It is shown, and never played.
    slap_ms: dict[int, dict[int, Annotated[Real, Field(ge=0, le=60_000)]]] | None = None
    actions: str = Field(max_length=MAX_BYTES)  # a byte for each mover in each step; zlib, then base64

    @classmethod
    def of(cls, live: LiveTable, agents: list[str] | None = None) -> Self:
        """The game at `live`, as far as it has gone."""
        spec = live.spec
        if live.seed is None:
            raise InputError("there is no game to record: call reset() first")
        if len(live.history) > MAX_STEPS * spec.movers:
            raise InputError(f"a replay holds at most {MAX_STEPS:,} steps")
        origin = dict(live.origin)
        document = {
            "format": origin.pop("format", FORMAT),
            "game": spec.game.name,
            "version": spec.game.version,
            "players": spec.players,
            "rules": spec.rules.model_dump(mode="json"),
            "seed": live.seed,
            "game_index": live.game_index,
            "origin": origin,
            "agents": agents,
            "actions": base64.b64encode(zlib.compress(live.history)).decode(),
        }
        return parse(cls, document)

    @property
    def spec(self) -> Spec:
        """The table at which the game was played."""
        return Spec.of(f"{self.game}-v{self.version}", self.players, self.rules)

    def steps(self) -> NDArray[np.uint8]:
        """The actions, as (steps, movers)."""
        spec = self.spec
        inflater = zlib.decompressobj()
        max_actions = MAX_STEPS * spec.movers
        try:
            played = inflater.decompress(base64.b64decode(self.actions, validate=True), max_actions + 1)
        except (ValueError, zlib.error):
            raise FieldError("actions", "are damaged: they must be zlib data in base64") from None
        if len(played) > max_actions:
            raise FieldError("actions", f"a replay holds at most {MAX_STEPS:,} steps")
        if not inflater.eof or inflater.unused_data or len(played) % spec.movers:
            raise FieldError("actions", f"are damaged: they are not whole steps of {spec.movers} actions")
        steps = np.frombuffer(played, np.uint8).reshape(-1, spec.movers)
        if steps.max(initial=0) >= len(spec.moves):
            raise FieldError("actions", f"run from 0 to {len(spec.moves) - 1}, not {steps.max()}")
        return steps

    def tables(self) -> Iterator[LiveTable]:
        """The table after the deal and after each step. It is one object, which moves on each time."""
        if reason := self.spec.game.why_not_repeatable:
            raise InputError(f"the game cannot be played again, since {reason}")
        steps = self.steps()
        live = self._deal()
        yield live
        for number, actions in enumerate(steps):
            if live.over:
                raise FieldError("actions", f"hold {len(steps):,} steps, but the game ends after {number:,}")
            live.actions[:] = actions
            live.step()
            if len(live.journal) > MAX_EVENTS:
                raise FieldError("actions", f"a replay holds at most {MAX_EVENTS:,} events")
            yield live

    def last_table(self) -> LiveTable:
        """The table after every step."""
        return deque(self.tables(), maxlen=1)[0]

    def _deal(self) -> LiveTable:
        """The table before the first action."""
        spec = self.spec
        origin = self.origin
        if origin.view is not None:
            if origin.options is not None:
                raise FieldError("origin", "takes options or a view, not both")
            # Early replays began at step 0, and their views do not say so.
            view = {"steps": 0, **origin.view} if spec.game.reads_steps else origin.view
            live = (redrawn if self.format == 1 else LiveTable.from_view)(view, self.seed)
            if live.spec != spec:
                raise FieldError(("origin", "view"), f"is of {live.spec}, not of {spec}")
            return live if origin.deal is None else with_deal(live, origin.deal)
        if origin.deal is not None:
            raise FieldError(("origin", "deal"), "goes with a view")
        options = origin.options
        if options is not None:
            # A reset only warns of unknown keys, and takes an empty set-up for none at all.
            options = parse(spec.game.setup, options, ("origin", "options")).model_dump()
        return LiveTable(spec).reset(self.seed, options, self.game_index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        document = self.model_dump(mode="json", exclude_none=True)
        write_atomically(Path(path), json.dumps(document, indent=2) + "\n")


def read_replay(source: str | os.PathLike[str] | Mapping[str, Any]) -> Replay:
    """The replay in a file or a JSON object. It is played through once, so that every fault shows now."""
    if not isinstance(source, str | os.PathLike):
        return _checked(source)
    content = read_bytes(Path(source), "replay", MAX_BYTES)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{source} is not a replay: it is cut short, or is not JSON") from None
    try:
        return _checked(document)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _checked(document: object) -> Replay:
    """The replay in a JSON document, played through once."""
    if not isinstance(document, Mapping) or not {"format", "actions"} <= document.keys():
        raise InputError('not a replay, which is a JSON object with the keys "format" and "actions"')
    if document["format"] not in range(1, FORMAT + 1):
        raise FieldError(
            "format", f"this trevite reads formats 1 to {FORMAT}, not {brief(document['format'])}"
        )
    replay = parse(Replay, document)
    if replay.agents is not None and len(replay.agents) != replay.spec.players:
        raise FieldError("agents", f"names {len(replay.agents)} for {replay.players} seats")
    for step, times in (replay.slap_ms or {}).items():
        if not times.keys() <= {*range(replay.spec.players)}:
            raise FieldError(("slap_ms", step), f"seats run from 0 to {replay.players - 1}")
    replay.last_table()
    return replay
