"""Plays a tournament on a cluster, and works out the standings."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from trevite.agents.loading import Named, choose_table, open_agent
from trevite.arena.cluster import open_cluster
from trevite.arena.evaluation import WHOLE_WIN, usual_games
from trevite.arena.stats.ratings import Estimate, ratings, win_rate
from trevite.arena.tournament.jobs import GROUPS, Kind, Tally, plan_jobs, play_job
from trevite.arena.tournament.report import report_folder, write_report
from trevite.arena.tournament.standings import Entrant, Standings
from trevite.arena.tournament.studies import Findings, study
from trevite.common.errors import FieldError, whole_number
from trevite.common.progress import counting
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec

MAX_AGENTS = 64
MAX_GAMES = 10**9
MIN_DEALS = 10

Tallies = dict[tuple[Kind, tuple[int, ...]], Tally]


def run_tournament(
    agents: Sequence[Named],
    *,
    names: Sequence[str] | None = None,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int | None = None,
    seed: int | None = 0,
    exploit: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> Standings:
    """Seat each of `agents` among copies of each other, and all of them together.

    :param names: what to call the agents, in order
    :param games: for each pairing, rounded up to whole rotations of the seats. Default: as in `evaluate`.
    :param exploit: work out exact best replies. Default: where that takes about a second.
    :param out: a folder for report.html and results.csv
    :param workers: local processes, or else `scheduler`, a Dask address. Neither changes the result.
    """
    if isinstance(agents, str) or not 2 <= len(agents) <= MAX_AGENTS:
        raise FieldError("agents", f"a tournament takes a list of 2 to {MAX_AGENTS}")
    if names is not None and len(names) != len(agents):
        raise FieldError("names", f"needs one for each of the {len(agents)} agents, not {len(names)}")
    opened = [open_agent(each, allow_code) for each in agents]
    spec, seed = choose_table(opened, game, players, rules), checked_seed(seed)
    games = usual_games(spec, opened) if games is None else whole_number("games", games, 1, MAX_GAMES)
    deals, exploit = max(MIN_DEALS, -(-games // spec.players)), _will_exploit(spec, exploit)
    own_names = [each.for_table(spec).name for each in opened]
    # Workers get stored agents whole, and so need no disk. Only a user's own code must be imported there.
    sent = [name if str(name).startswith("py:") else each for name, each in zip(agents, opened, strict=True)]
    total = sum(job.games for job in plan_jobs(sent, spec, seed, deals))
    tallies: Tallies = {}
    with contextlib.nullcontext() if out is None else report_folder(out) as folder:
        with open_cluster(workers, scheduler) as cluster, counting("Tournament", total, progress) as count:
            studies = cluster.run(partial(study, spec, exploit), enumerate(sent))
            findings = {entrant: found for (entrant, _), found in studies}
            for job, tally in cluster.run(play_job, plan_jobs(sent, spec, seed, deals)):
                tallies.setdefault((job.kind, job.entrants), Tally.empty(len(tally.wins))).add(tally)
                count(job.games)
        entrants = _entrants(_distinct(names or own_names), spec, deals, tallies, findings)
        truncated = sum(each.truncated for each in tallies.values())
        standings = Standings(spec, seed, deals, total, truncated, entrants)
        if folder is not None:
            write_report(standings, folder)
    return standings


def _will_exploit(spec: Spec, wanted: bool | None) -> bool:
    from trevite.agents.exact import can_exploit, is_cheap

    if wanted and not can_exploit(spec):
        raise FieldError("exploit", f"there is no exact best reply for {spec}")
    return is_cheap(spec) if wanted is None else wanted


def _distinct(names: Sequence[str]) -> list[str]:
    taken: list[str] = []
    for name in map(str, names):
        choices = [name, *(f"{name} ({copy})" for copy in range(2, len(names) + 1))]
        taken.append(next(choice for choice in choices if choice not in taken))
    return taken


def _entrants(
    names: list[str], spec: Spec, deals: int, tallies: Tallies, findings: dict[int, Findings]
) -> list[Entrant]:
    wins, games = np.zeros((2, len(names), len(names), GROUPS))
    for (kind, pair), tally in tallies.items():
        if kind == "pair":
            wins[pair], games[pair] = tally.wins[0] / WHOLE_WIN, tally.seats[0]
            if spec.players == 2:
                wins[pair[::-1]], games[pair[::-1]] = tally.wins[1] / WHOLE_WIN, tally.seats[1]
    mixed = tallies.get(("mixed", tuple(range(len(names)))))
    entrants = []
    for own, rating in enumerate(ratings(wins, games, spec.fair_share, deals)):
        against = {
            name: win_rate(wins[own, other], games[own, other], deals) for other, name in enumerate(names)
        }
        alone = [
            _rate(tallies["alone", (own,)], place, spec.players * deals) for place in range(spec.players)
        ]
        entrants.append(
            Entrant(
                names[own],
                rating,
                {name: rate for name, rate in against.items() if rate is not None},
                None if mixed is None else _rate(mixed, own, deals),
                [rate for rate in alone if rate is not None],
                *findings[own],
            )
        )
    return sorted(entrants, key=lambda each: -round(each.rating.value, 6))


def _rate(tally: Tally, row: int, deals: int) -> Estimate | None:
    """An agent that sat out some of the deals has seen fewer than `deals`."""
    seats = tally.seats[row].astype(np.float64)
    return win_rate(tally.wins[row] / WHOLE_WIN, seats, min(deals, int(seats.sum())))
