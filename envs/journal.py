"""The events of one game, taken out of its table's short compiled journal and read by seat."""

from array import array
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from trevite.common.types import Json, Records
from trevite.envs.engine.events import Events

ENTRY = 8  # bytes


class Journal:
    """Every event of one game so far. Each is kept packed, and read as JSON when a seat first asks."""

    def __init__(self) -> None:
        self._entries = array("q")  # each is the four short numbers of one event
        self._seen: dict[int | None, tuple[int, list[Json]]] = {}  # entries read, and the events among them

    def __len__(self) -> int:
        return len(self._entries)

    def __deepcopy__(self, memo: object) -> "Journal":
        """Events are never changed, so a copy shares those that have been read."""
        duplicate = Journal()
        duplicate._entries = self._entries[:]
        duplicate._seen = {seat: (read, seen[:]) for seat, (read, seen) in self._seen.items()}
        return duplicate

    def seen_by(self, seat: int | None, events: Events) -> list[Json]:
        """The events that `seat` has seen, or for None all. They are shared: copy what you hand out."""
        read, seen = self._seen.get(seat) or (0, [])
        seen += filter(None, map(events.as_seen_by(seat), self._entries[read:]))
        self._seen[seat] = len(self._entries), seen
        return seen

    def since(self, entries_told: dict[int, int], seat: int, events: Events) -> list[Json]:
        """Copies of what `seat` has seen past its count in `entries_told`, which then moves to the end."""
        unread = self._entries[entries_told.get(seat, 0) :]
        entries_told[seat] = len(self._entries)
        return [*map(dict.copy, filter(None, map(events.as_seen_by(seat), unread)))]

    def take_from(self, records: Records, table: int) -> None:
        """Move the table's events here, which frees its journal for more."""
        if records["noted"][table]:
            take_events({table: self}, records)


def take_events(journals: Mapping[int, Journal], records: Records) -> None:
    """`take_from`, for the journal of each of some tables."""
    tables = np.array([*journals])
    noted = records["noted"]
    content = records.view(np.uint8).data
    starts = tables * records.itemsize + cast(Any, records.dtype.fields)["journal"][1]
    ends = starts + ENTRY * noted[tables]
    for journal, start, end in zip(journals.values(), starts.tolist(), ends.tolist(), strict=True):
        journal._entries.frombytes(content[start:end])
    noted[tables] = 0
    records["heard"][tables] = 0
