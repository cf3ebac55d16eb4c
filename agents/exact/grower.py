"""Growing the trees of one table, a few at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trevite.agents.exact.trees import (
    ACTION,
    DEPTH,
    OUTCOMES,
    WHOLE,
    Cuts,
    Decisions,
    Endings,
    Roots,
    TooLarge,
    Trees,
)
from trevite.agents.exact.walk import MAX_STEPS, RECENT, Found, Line, walker_for
from trevite.agents.lookup import empty_slots, multipliers
from trevite.common.compute.cache import fingerprint
from trevite.common.types import Records
from trevite.envs.chance import script
from trevite.envs.chance.scripted import BEGIN, blank_scripted, scripted
from trevite.envs.spec import Spec

MAX_ROOM = 1 << 22  # for one tree's endings, decisions or exits


def rules_hash(spec: Spec) -> str:
    """Changes with anything that the trees of this table depend on."""
    blank = _blank(spec)
    return fingerprint(walker_for(spec.game), (blank.dtype, blank.tobytes(), spec.size, len(spec.moves)))


def _blank(spec: Spec) -> Records:
    blank = spec.blank()
    blank["max_steps"] = 0  # which no count of steps ever equals
    return blank


class Grower:
    """Grows the trees of one table.

    :param alike: for each card, the lowest that the rules cannot tell from it
    """

    def __init__(self, spec: Spec, cuts: Cuts, alike: Any = None) -> None:
        self.spec, self.cuts, self._walk, self._room = spec, cuts, walker_for(spec.game), 1 << 14
        blank, levels, players = _blank(spec), MAX_STEPS + 1, spec.players
        prepared = blank.copy()
        spec.kernels.prepare(prepared, np.uint64(0), 0)
        self.deck = np.sort(prepared["deck"][0, : prepared["cards"][0]])
        self._stack = blank_scripted(blank.dtype).repeat(levels)
        self._scripts = noted = self._stack["script"]
        noted["cut_at"], noted["start"] = cuts.at, -1
        noted["fixed_deck"][:, : len(self.deck)] = self.deck[multipliers(len(self.deck)).argsort()]
        if alike is not None:
            noted["alike"] = alike
        counted = np.full(blank.itemsize, 255, np.uint8).view(blank.dtype)
        counted["rng"] = counted["steps"] = 0
        if not (cuts.by_record or scripted(spec.game).reads_deck):
            counted["deck"] = 0
        seen = np.zeros(spec.size, np.float32)
        self._line = Line(
            words=self._stack.view(np.uint64).reshape(levels, -1),
            actions=np.zeros(levels, np.int64),
            sequences=np.zeros((levels, players), np.int32),
            decisions=np.zeros(levels, np.int64),
            masks=np.zeros((levels, len(spec.moves)), np.int8),
            chances=np.ones(levels),
            ways=np.ones(levels),
            trails=np.zeros(levels, np.uint64),
            heard=np.zeros((levels, players), np.uint64),
            seen=seen,
            bits=seen.view(np.uint32),
            looks=np.zeros(players, np.uint64),
            rewards=np.zeros(players, np.float32),
            terminated=np.zeros(players, np.bool_),
            weights=multipliers(len(spec.moves) + spec.size + blank.itemsize),
            counted=counted.view(np.uint64),
        )
        self._script_width = OUTCOMES + (0 if cuts.at == script.NEVER else script.MAX_POINTS)

    def beginnings(self) -> Roots:
        """A game's start with each dealer. Places run from the seat after him."""
        seats = np.arange(self.spec.players)
        blanks = np.tile(_blank(self.spec).view(np.uint64), (len(seats), 1))
        blanks.view(_blank(self.spec).dtype)["dealer"][:, 0] = seats
        scripts = np.zeros((len(seats), self._script_width), np.int32)
        scripts[:, ACTION], scripts[:, DEPTH] = BEGIN, -1
        places = (seats - seats[:, None] - 1) % len(seats)
        return Roots(multipliers(len(seats)), blanks, scripts, places.astype(np.uint8))

    def grow(self, roots: Roots, extent: int = WHOLE, seeds: Any = 0, faces: Any = None) -> Iterator[Trees]:
        """The trees of `roots`, a few at a time.

        :param seeds: for each root, what decides the part that is grown
        :param faces: for each card, the one that the rules get in its place
        """
        self._scripts["random"], self._scripts["spilled"] = extent != WHOLE, False
        self._scripts["faces"] = np.arange(script.CODES) if faces is None else faces
        seeds = np.zeros(len(roots.keys), np.uint64) + np.asarray(seeds, np.uint64)
        how = extent, self.cuts.everywhere, self.cuts.by_record
        while len(seeds):
            recent = np.zeros(RECENT, np.uint64), np.zeros(RECENT, np.int32)
            decisions, exits, endings = (empty_slots(self._room - 1) for _ in range(3))
            found = Found(decisions, exits, endings, *recent)
            out = self._empty_trees(min(len(seeds), self._room))
            done = self._walk(self._stack, self._line, roots, seeds[: len(out.marks)], how, found, out)
            if done < 0 or (not done and self._room == MAX_ROOM):
                raise TooLarge
            if not done:
                self._room *= 4
                continue
            in_decisions, in_exits, in_endings = (slice(end) for end in out.ends[done - 1])
            yield Trees(
                out.ends[:done],
                out.marks[:done],
                out.sizes[:done],
                Decisions._make(each[in_decisions] for each in out.decisions),
                out.exits.take(in_exits),
                out.onward[in_exits],
                Endings._make(each[in_endings] for each in out.endings),
            )
            roots, seeds = roots.take(slice(done, None)), seeds[done:]

    def _empty_trees(self, count: int) -> Trees:
        spec, players = self.spec, self.spec.players

        def rows(kind: type, *shape: int) -> Any:
            return np.empty((self._room, *shape), kind)

        words = rows(np.uint64, len(self._line.counted))
        return Trees(
            np.empty((count, 3), np.int64),
            np.empty(count),
            np.empty(count),
            Decisions(
                rows(np.uint64), rows(np.float32, spec.size), rows(np.int8, len(spec.moves)), rows(np.int32)
            ),
            Roots(rows(np.uint64), words, rows(np.int32, self._script_width), rows(np.uint8, players)),
            rows(np.uint8, players),
            Endings(rows(np.float64), rows(np.int32), rows(np.int32, players)),
        )
