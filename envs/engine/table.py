"""The fields that every table has, and the NumPy record type derived from a table's declaration."""

import functools
import math
from typing import Annotated, NamedTuple, Protocol, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from trevite.common.types import Records

SEATS = "seats"  # as a field's length: one entry for each seat
JOURNAL_LENGTH = 1024
ENTRY_LENGTH = 4  # in the journal: an event's kind, and the values of up to three fields

#: A field of a `Table` that holds 0 to 255.
Byte = Annotated[int, np.uint8]
#: A field of a `Table` that holds 0 to 65,535.
Short = Annotated[int, np.uint16]
#: A field of a `Table` that holds True or False.
Flag = Annotated[bool, np.bool_]
#: A field of a `Table` that holds one `Byte` for each seat.
SeatBytes = Annotated[NDArray[np.uint8], np.uint8, SEATS]
SeatShorts = Annotated[NDArray[np.uint16], np.uint16, SEATS]


class Table(Protocol):
    """One game in progress. A game extends this with its own fields, and rules read them as attributes."""

    #: The state of the table's random generator.
    rng: Annotated[int, np.uint64]
    #: A bit for each seat that has left in this step.
    leavers: Annotated[int, np.uint64]
    #: The steps played so far in this game.
    steps: Annotated[int, np.uint32]
    #: The step at which the game is truncated.
    max_steps: Annotated[int, np.uint32]
    #: The size of the deck.
    cards: Short
    #: The cards drawn since the last shuffle. They are the first of `deck`.
    drawn: Short
    #: The cards on top of the deck that a set-up has fixed.
    stacked: Short
    #: The seats at the table.
    players: Byte
    #: How many players an observation can hold.
    slots: Byte
    #: The players in the game when it began, among whom the rewards sum to 0.
    entrants: Byte
    #: The players still in the game.
    remaining: Byte
    #: The dealer's seat.
    dealer: Byte
    #: The seat to move, in a game of turns.
    turn: Byte
    #: Whether the game has ended.
    over: Flag
    #: By seat, 1 for a player who is still in the game.
    playing: SeatBytes
    #: By seat, the next seat that is still in the game.
    after: SeatBytes
    #: The cards. The order of the undrawn ones means nothing, since `draw` picks among them at random.
    deck: Annotated[NDArray[np.uint8], np.uint8, 40]


class JournalTable(Table, Protocol):
    """The fields that `record_type` adds to a table that notes its events."""

    noted: int  # entries in the journal
    heard: int  # of those, the ones that have reached each seat's news
    kept: bool  # entries stay until they are read. Otherwise each step drops those of the last
    news: NDArray[np.uint8]  # (seats, the game's length of news)
    journal: NDArray[np.int16]  # (JOURNAL_LENGTH, ENTRY_LENGTH)


class RecordField(NamedTuple):
    """A field as `np.dtype` takes it."""

    name: str
    dtype: type
    shape: tuple[int, ...]


def declared_fields(table: type) -> dict[str, tuple[type, *tuple[int | str, ...]]]:
    """For each field of a `Table` declaration, its NumPy type and then its shape."""
    return {name: get_args(hint)[1:] for name, hint in get_type_hints(table, include_extras=True).items()}


@functools.cache
def record_type(table: type, seats: int, journal: bool, news: int = 1) -> np.dtype[np.void]:
    """The NumPy record for a `Table` declaration.

    :param seats: the length of each field that has an entry for each seat
    :param journal: add the fields of `JournalTable`
    :param news: the length of each seat's news
    """
    fields = [
        RecordField(name, dtype, tuple(seats if length == SEATS else int(length) for length in shape))
        for name, (dtype, *shape) in declared_fields(table).items()
    ]
    # The scalars, and then the short arrays, share cache lines.
    fields.sort(key=lambda field: (math.prod(field.shape), -np.dtype(field.dtype).itemsize))
    if journal:
        fields += [
            RecordField("noted", np.uint16, ()),
            RecordField("heard", np.uint16, ()),
            RecordField("kept", np.bool_, ()),
            RecordField("news", np.uint8, (seats, news)),
            RecordField("journal", np.int16, (JOURNAL_LENGTH, ENTRY_LENGTH)),
        ]
    return np.dtype([tuple(field) for field in fields], align=True)


def first_table(records: Records) -> Table:
    """The first record, with its fields as attributes. Writing to it changes `records`."""
    return cast(Table, records.view(np.recarray)[0])


def copy_fields(source: Records, target: Records) -> None:
    """Copy the tables in `source` to records that may have more seats or fewer, or a journal."""
    shared_names = set(source.dtype.names or ()) & set(target.dtype.names or ())
    for name in shared_names - {"kept"}:
        overlap = tuple(map(slice, np.minimum(source[name].shape, target[name].shape)))
        target[name][overlap] = source[name][overlap]
