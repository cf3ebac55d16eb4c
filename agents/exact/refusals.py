"""Why a table has no exact figures. A figure that is called exact is right, or it is refused."""

from collections.abc import Callable

from trevite.common.errors import InputError
from trevite.envs.spec import Spec


class NotExact(InputError):
    """The exact methods do not take this table."""


class TooLarge(NotExact):
    """For its size alone, so a smaller table may do."""


def too_deep_or_wide(spec: Spec) -> TooLarge:
    return TooLarge(f"{spec} is too large: its trees are too deep or too wide to hold")


def imperfect_recall(spec: Spec) -> NotExact:
    return NotExact(f"the observation of {spec} leaves out something that a player knows and that matters")


def reason_against(work: Callable[[Spec], object], spec: Spec) -> str | None:
    """The message with which `work(spec)` refuses, or None if it does not."""
    try:
        work(spec)
    except NotExact as refusal:
        return str(refusal)
    return None
