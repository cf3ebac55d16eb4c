"""A tournament's files: one HTML page that needs nothing else, and the same figures as CSV."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from trevite.agents.answers import ANSWERS
from trevite.arena.pages import render_page
from trevite.arena.sheets import write_csv
from trevite.arena.tournament.standings import Standings
from trevite.common.errors import InputError
from trevite.common.files import write_atomically
from trevite.common.folders import contents, last_folder, reserve

REPORT = "report.html"
RESULTS = "results.csv"
FOLDER_NAME = "tournament"


@contextlib.contextmanager
def report_folder(out: str | os.PathLike[str] | None, resume: bool = False) -> Iterator[Path]:
    """Reserve, before any game is played, a folder that can take the results.

    :param out: by default a new one under `runs/`, or to `resume` the newest there
    :param resume: the folder holds the replies of language models, to go on from
    """
    if resume and out is None:
        out = last_folder(FOLDER_NAME)
    with reserve(out, FOLDER_NAME) as folder:
        names = contents(folder)
        if ANSWERS in names and not resume:
            raise InputError(f"{folder} holds a model's replies: add --resume, or choose another --out")
        if ANSWERS not in names and (taken := {REPORT, RESULTS} & names):
            raise InputError(
                f"{folder / min(taken)} already exists, and is never overwritten: choose another folder"
            )
        yield folder


def write_report(standings: Standings, folder: Path) -> None:
    """Write `report.html` and `results.csv`."""
    write_csv(folder / RESULTS, list(standings.rows()))
    write_atomically(folder / REPORT, _page(standings).encode(errors="replace"))


def _page(standings: Standings) -> str:
    fair_share = standings.spec.fair_share
    ratings = [entrant.rating for entrant in standings.entrants]
    position_rates = [rate for entrant in standings.entrants for rate in entrant.by_position]
    return render_page(
        __package__,
        REPORT,
        standings=standings,
        spec=standings.spec,
        entrants=standings.entrants,
        fair=fair_share,
        # How far each kind of plot reaches from its middle line.
        rating_span=max(max(-rating.low, rating.high) for rating in ratings),
        position_span=max(max(fair_share - rate.low, rate.high - fair_share) for rate in position_rates),
    )
