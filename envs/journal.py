"""The events of one game, taken out of its table's short compiled journal and read by seat."""

from array import array

from trevite.common.types import Json, Records
from trevite.envs.engine.events import Events


class Journal:
    def __init__(self) -> None:
        self._entries = array("q")  # each is the four short numbers of one event
        self._seen: dict[int | None, tuple[int, list[Json]]] = {}  # entries read, and the events among them

    def __len__(self) -> int:
        return len(self._entries)

    def take_from(self, records: Records, table: int) -> None:
        """Move the table's events here, which makes room for more."""
        record = records[table]
        if noted := record["noted"]:
            self._entries.frombytes(record["journal"][:noted].tobytes())
            record["noted"] = record["heard"] = 0

    def seen_by(self, seat: int | None, events: Events) -> list[Json]:
        """For None, everything. The list and its events are shared: copy what you hand out."""
        read, seen = self._seen.get(seat, (0, []))
        for event, witness in map(events.unpack, self._entries[read:]):
            if witness is None or seat is None or witness == seat:
                seen.append(event)
        self._seen[seat] = len(self._entries), seen
        return seen
