"""What each format of export gives."""

from typing import NamedTuple

from trevite.common.types import Json


class Bundle(NamedTuple):
    """The files of an export, before they are written."""

    files: dict[str, bytes | str]  # by name
    report: Json  # what `trevite export --json` prints of them
