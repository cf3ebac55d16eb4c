"""Runs the `trevite` command inside the test process, which saves its start-up time."""

import contextlib
import io
import json
import sys
from dataclasses import dataclass
from unittest import mock

from trevite.cli import main

# For `python -c`: the command, whose standard error then does not depend on how busy the machine is.
WITHOUT_TIMED_REPORTS = """
from trevite.cli import main
from trevite.common import progress
progress.FIRST_REPORT = progress.SECONDS_A_LINE = float("inf")
main()
"""


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def trevite(*arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    command = mock.patch.object(sys, "argv", ["trevite", *map(str, arguments)])
    with command, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())
