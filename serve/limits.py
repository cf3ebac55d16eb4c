"""JSON from another program, refused before it can cost much time or memory."""

from pydantic_core import from_json

from trevite.common.errors import InputError

MAX_BYTES = 1_000_000
BOM = b"\xef\xbb\xbf"


class RequestTooLarge(InputError):
    """A line or a body is longer than `MAX_BYTES`."""

    def __init__(self) -> None:
        super().__init__(f"the request is over the limit of 1 MB ({MAX_BYTES:,} bytes)")


class NotJson(InputError):
    """The bytes cannot be read at all, as against a request with a fault in one field."""


def read_json(content: bytes) -> object:
    """Parse one line or body. The parser itself gives up at 200 levels of nesting."""
    if len(content) > MAX_BYTES:
        raise RequestTooLarge
    try:
        return from_json(content.removeprefix(BOM), cache_strings=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise NotJson("the request is nested too deeply") from None
        raise NotJson(f"the request is not JSON in UTF-8: {error}") from None
