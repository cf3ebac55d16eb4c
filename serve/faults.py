"""An exception in an agent's own code, as a message for the person or program that asked it."""

import contextlib
import traceback
from collections.abc import Iterator

from trevite.common.errors import InputError, one_line


@contextlib.contextmanager
def blaming(agent_name: str) -> Iterator[None]:
    """Turn any exception within the block into an `InputError` that names the agent and the line."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        problem = one_line(f"{type(error).__name__}: {error}")
        raise InputError(f"{agent_name} raised {problem} ({frame.filename}, line {frame.lineno})") from error
