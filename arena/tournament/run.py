"""Plays a tournament on a cluster, and works out the standings."""

import contextlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.kinds.text import text_agents
from trevite.agents.loading import Named, choose_table, open_agent
from trevite.arena.cluster import Cluster, open_cluster
from trevite.arena.evaluation import WHOLE_WIN, default_games
from trevite.arena.replies import answers_in, invalid_rate
from trevite.arena.stats.ratings import IntervalEstimate, ratings, win_rate
from trevite.arena.tournament.jobs import GROUPS, Job, Matchup, WinCounts, plan_jobs, play_job
from trevite.arena.tournament.report import report_folder, write_report
from trevite.arena.tournament.standings import Entrant, Standings
from trevite.arena.tournament.studies import Study, StudyJob, study
from trevite.common.errors import FieldError, InputError, whole_number
from trevite.common.progress import Count, counting
from trevite.common.types import Doubles
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec

MAX_AGENTS = 64
MAX_GAMES = 10**9
MIN_DEALS = 10


def run_tournament(
    agents: Sequence[Named],
    *,
    names: Sequence[str] | None = None,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, object] | None = None,
    games: int | None = None,
    seed: int | None = 0,
    exploit: bool | None = None,
    out: str | os.PathLike[str] | Literal[True] | None = None,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    extrapolate: bool = False,
    allow_code: bool = False,
    progress: bool = False,
) -> Standings:
    """Seat each of `agents` among copies of each other, and all of them together.

    :param agents: 2 to 64, each named as for `agents.load`
    :param names: what to call the agents, in order
    :param game: with `players` and `rules`, as for `evaluate`
    :param games: for each pairing, rounded up to whole rotations of the seats. Default: as in `evaluate`.
    :param seed: of the deals, which every pairing shares
    :param exploit: work out exact best responses. Default: where that takes about a second.
    :param out: a folder for `report.html` and `results.csv`, and for the replies of language models as they
        arrive. With True it is a new folder under `runs/`.
    :param resume: go on in `out`, and ask for no reply that is there
    :param workers: local processes, or else `scheduler`, a Dask address. Neither changes the result. The
        games of a language model are played in this process.
    :param extrapolate: as for `agents.load`
    :param allow_code: permit the names `py:`, `sb3:` and `chat:`
    :param progress: report on standard error
    """
    if isinstance(agents, str) or not 2 <= len(agents) <= MAX_AGENTS:
        raise FieldError("agents", f"a tournament takes a list of 2 to {MAX_AGENTS}")
    if names is not None and len(names) != len(agents):
        raise FieldError("names", f"needs one for each of the {len(agents)} agents, not {len(names)}")
    opened = [open_agent(agent, allow_code, extrapolate) for agent in agents]
    spec = choose_table(opened, game, players, rules)
    seated = [agent.for_table(spec) for agent in opened]
    games = default_games(spec, opened) if games is None else whole_number("games", games, 1, MAX_GAMES)
    tournament = _Tournament(
        spec=spec,
        seed=checked_seed(seed),
        deals=max(MIN_DEALS, math.ceil(games / spec.players)),
        seated=seated,
        for_jobs=[_for_jobs(name, agent) for name, agent in zip(agents, opened, strict=True)],
        extrapolate=extrapolate,
    )
    exploit = _will_exploit(spec, exploit)
    total_games = sum(job.games for job in tournament.jobs())

    with _folder(out, resume) as folder:
        answers = Answers() if folder is None else answers_in(folder, seated, spec, tournament.seed)
        with (
            open_cluster(workers, scheduler) as cluster,
            counting("Tournament", total_games, progress) as count,
        ):
            studies = tournament.study(cluster, exploit)
            counts = tournament.play(cluster, answers, count)
        distinct_names = _distinct(names or [agent.name for agent in seated])
        standings = Standings(
            spec=spec,
            seed=tournament.seed,
            deals=tournament.deals,
            games=total_games,
            truncated=sum(matchup_counts.truncated for matchup_counts in counts.values()),
            entrants=tournament.entrants(distinct_names, counts, studies, answers),
            folder=folder,
        )
        if folder is not None:
            write_report(standings, folder)
    return standings


@dataclass(frozen=True)
class _Tournament:
    """`seated` has each agent at this table, and `for_jobs` the same in the form that a job carries."""

    spec: Spec
    seed: int
    deals: int
    seated: list[Agent]
    for_jobs: list[Named]
    extrapolate: bool

    def jobs(self) -> Iterator[Job]:
        return plan_jobs(self.for_jobs, self.spec, self.seed, self.deals, self.extrapolate)

    def has_language_model(self, entrants: Sequence[int]) -> bool:
        return bool(text_agents(self.seated[entrant] for entrant in entrants))

    def study(self, cluster: Cluster, exploit: bool) -> dict[int, Study]:
        """By entrant, for all but the language models, which give no probabilities."""
        jobs = [
            StudyJob(entrant, agent, self.spec, exploit, self.extrapolate)
            for entrant, agent in enumerate(self.for_jobs)
            if not self.has_language_model([entrant])
        ]
        return {job.entrant: result for job, result in cluster.run(study, jobs)}

    def play(self, cluster: Cluster, answers: Answers, count: Count) -> dict[Matchup, WinCounts]:
        """A language model's games stay in this process, which holds its key and the file of its replies."""
        totals: dict[Matchup, WinCounts] = {}

        def add(job: Job, counts: WinCounts) -> None:
            totals.setdefault(job.matchup, WinCounts.empty(job.rows)).add(counts)

        for_workers = (job for job in self.jobs() if not self.has_language_model(job.matchup.entrants))
        for job, counts in cluster.run(play_job, for_workers):
            add(job, counts)
            count(job.games)
        for job in self.jobs():
            if self.has_language_model(job.matchup.entrants):
                add(job, play_job(job, answers, count))
        return totals

    def entrants(
        self, names: list[str], counts: dict[Matchup, WinCounts], studies: dict[int, Study], answers: Answers
    ) -> list[Entrant]:
        """Each agent's results, from the highest rating down."""
        wins, games = self._cross_table(counts)
        mixed = counts.get(Matchup("mixed", tuple(range(len(names)))))
        entrants = []
        for index, rating in enumerate(ratings(wins, games, self.spec.fair_share, self.deals)):
            against = {
                name: win_rate(wins[index, other], games[index, other], self.deals)
                for other, name in enumerate(names)
            }
            alone = counts[Matchup("alone", (index,))]
            alone_deals = self.spec.players * self.deals
            by_position = [_win_rate(alone, position, alone_deals) for position in range(self.spec.players)]
            studied = studies.get(index, Study(gain=None, chart=None))
            entrants.append(
                Entrant(
                    name=names[index],
                    rating=rating,
                    against={name: rate for name, rate in against.items() if rate is not None},
                    mixed=None if mixed is None else _win_rate(mixed, index, self.deals),
                    by_position=[rate for rate in by_position if rate is not None],
                    gain=studied.gain,
                    chart=studied.chart,
                    invalid_rate=invalid_rate(answers, [self.seated[index]]),
                )
            )
        return sorted(entrants, key=lambda entrant: -round(entrant.rating.value, 6))

    def _cross_table(self, counts: dict[Matchup, WinCounts]) -> tuple[Doubles, Doubles]:
        """Wins and games as (agents, agents, GROUPS): [i, j] is how agent i did among copies of agent j."""
        shape = len(self.seated), len(self.seated), GROUPS
        wins = np.zeros(shape)
        games = np.zeros(shape)
        for matchup, pair_counts in counts.items():
            if matchup.kind != "pair":
                continue
            # With two seats, the second agent is also alone among copies of the first.
            cells = (
                [matchup.entrants, matchup.entrants[::-1]] if self.spec.players == 2 else [matchup.entrants]
            )
            for row, cell in enumerate(cells):
                wins[cell] = pair_counts.wins[row] / WHOLE_WIN
                games[cell] = pair_counts.seats[row]
        return wins, games


def _folder(
    out: str | os.PathLike[str] | Literal[True] | None, resume: bool
) -> contextlib.AbstractContextManager[Path | None]:
    if out is not None:
        return report_folder(None if out is True else out, resume)
    if resume:
        raise InputError("resume needs out, the folder to go on in")
    return contextlib.nullcontext()


def _for_jobs(name: Named, opened: Agent) -> Named:
    """Workers get stored agents whole, and so need no disk. Only a user's own code is imported there."""
    is_imported = str(name).startswith("py:") and not text_agents([opened])
    return name if is_imported else opened


def _will_exploit(spec: Spec, wanted: bool | None) -> bool:
    from trevite.agents.exact import can_exploit, is_cheap

    if wanted and not can_exploit(spec):
        raise FieldError("exploit", f"there is no exact best response for {spec}")
    return is_cheap(spec) if wanted is None else wanted


def _distinct(names: Sequence[str]) -> list[str]:
    """`names`, where the second "expert" becomes "expert (2)"."""
    taken: list[str] = []
    for name in map(str, names):
        choices = [name, *(f"{name} ({number})" for number in range(2, len(names) + 1))]
        taken.append(next(choice for choice in choices if choice not in taken))
    return taken


def _win_rate(counts: WinCounts, row: int, deals: int) -> IntervalEstimate | None:
    """An agent that sat out some of the deals has seen fewer than `deals`."""
    seats = counts.seats[row].astype(np.float64)
    return win_rate(counts.wins[row] / WHOLE_WIN, seats, min(deals, int(seats.sum())))
