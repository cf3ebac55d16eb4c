"""`trevite bot`."""

import contextlib
import os
import sys

from trevite.cli.options import (
    AgentName,
    Extrapolate,
    FreshSeed,
    Game,
    Players,
    Rules,
    ending_on_ctrl_c,
    rules_from,
)
from trevite.common.interrupts import INTERRUPTED
from trevite.common.progress import doing


@ending_on_ctrl_c(INTERRUPTED)
def command(
    agent: AgentName,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    seed: FreshSeed = None,
    extrapolate: Extrapolate = False,
) -> None:
    """Answer JSON lines: a view on standard input, its move on standard output."""
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # whatever an agent prints is no answer
        with doing("Loading the agent"):
            from trevite.serve.bots.lines import answer_lines
            from trevite.serve.bots.roster import load_roster

            roster = load_roster([agent], game, players, rules_from(rule), seed, extrapolate)
        try:
            answer_lines(roster, sys.stdin.buffer, answers)
        except BrokenPipeError:  # the front end has gone, and Python's last flush must not complain of it
            os.dup2(os.open(os.devnull, os.O_WRONLY), answers.fileno())
