"""The games of a tournament, divided into jobs, each with all that a worker needs to play it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.loading import Named, resolve
from trevite.arena.evaluation import WHOLE_WIN
from trevite.arena.matches import play_games
from trevite.common.progress import Count
from trevite.common.types import Integers
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

GROUPS = 100  # of the jackknife. Deal d is counted in group d % GROUPS.
JOB_DEALS = 16_384
DEALT_AT_ONCE = 1024


class Matchup(NamedTuple):
    """Who meets at a table.

    :param kind: "pair" is the first agent among copies of the second, and "mixed" is all agents in a line-up
        drawn for each deal. Both play a deal once for each rotation of the seats. "alone" is one agent in
        every seat, once.
    :param entrants: each agent's index in the tournament
    """

    kind: Literal["pair", "mixed", "alone"]
    entrants: tuple[int, ...]


@dataclass(frozen=True)
class Job:
    """Some deals of `seed` for one matchup, with an agent for each of its entrants."""

    matchup: Matchup
    agents: tuple[Named, ...]
    spec: Spec
    seed: int
    deals: range
    extrapolate: bool = False

    @property
    def rotations(self) -> int:
        """How often each deal is played."""
        return 1 if self.matchup.kind == "alone" else self.spec.players

    @property
    def games(self) -> int:
        return len(self.deals) * self.rotations

    @property
    def rows(self) -> int:
        """Wins are counted by agent or, for one alone, by position from the first to act."""
        return self.spec.players if self.matchup.kind == "alone" else len(self.agents)


@dataclass
class WinCounts:
    """Seats taken and wins, each of shape (rows, GROUPS). Integers add up the same in any order."""

    seats: Integers
    wins: Integers  # in units of 1 / WHOLE_WIN
    truncated: int = 0

    @staticmethod
    def empty(rows: int) -> "WinCounts":
        return WinCounts(np.zeros((rows, GROUPS), np.int64), np.zeros((rows, GROUPS), np.int64))

    def add(self, other: "WinCounts") -> None:
        self.seats += other.seats
        self.wins += other.wins
        self.truncated += other.truncated


def plan_jobs(agents: Sequence[Named], spec: Spec, seed: int, deals: int, extrapolate: bool) -> Iterator[Job]:
    """Jobs that give every matchup as many games as `deals` deals played from every seat."""
    for matchup in _matchups(len(agents), spec.players):
        seated = tuple(agents[entrant] for entrant in matchup.entrants)
        total = deals * spec.players if matchup.kind == "alone" else deals
        for first in range(0, total, JOB_DEALS):
            yield Job(matchup, seated, spec, seed, range(first, min(total, first + JOB_DEALS)), extrapolate)


def _matchups(agents: int, players: int) -> list[Matchup]:
    """With two seats, a pair's games tell of both agents, and a mixed table is only a pair again."""
    entrants = range(agents)
    if players == 2:
        matchups = [Matchup("pair", pair) for pair in itertools.combinations(entrants, 2)]
    else:
        matchups = [Matchup("pair", pair) for pair in itertools.permutations(entrants, 2)]
        matchups.append(Matchup("mixed", tuple(entrants)))
    return matchups + [Matchup("alone", (entrant,)) for entrant in entrants]


def play_job(job: Job, answers: Answers | None = None, count: Count = lambda _: None) -> WinCounts:
    """Play all the games of `job`.

    :param answers: where the replies of language models are kept and counted
    :param count: is told of each number of games that end
    """
    # Whoever planned the job has already opened these names, under their own `allow_code`.
    agents = [resolve(agent, job.spec, allow_code=True, extrapolate=job.extrapolate) for agent in job.agents]
    if answers is None:
        return _play_rotations(job, agents, range(job.rotations), None, count)
    counts = WinCounts.empty(job.rows)
    for rotation in range(job.rotations):  # one by one, since each has replies of its own to the same prompts
        table_answers = answers.at_table(_table_name(job, rotation))
        counts.add(_play_rotations(job, agents, range(rotation, rotation + 1), table_answers, count))
    return counts


def _play_rotations(
    job: Job, agents: list[Agent], rotations: range, answers: Answers | None, count: Count
) -> WinCounts:
    """Play each deal once for each of these rotations, side by side, so that the tables stay full."""
    line_ups = _line_ups(job)
    positions = _positions(job) if job.matchup.kind == "alone" else None
    seats = np.arange(job.spec.players)
    # By rotation and seat, the seat in which that agent sat before it.
    earlier_seats = (seats - np.array(rotations)[:, None]) % job.spec.players

    def seated(games: Integers) -> Integers:
        deals, rotation_indices = np.divmod(games, len(rotations))
        return np.asarray(line_ups[deals[:, None] - job.deals.start, earlier_seats[rotation_indices]])

    counts = WinCounts.empty(job.rows)
    for finished in play_games(
        job.spec,
        agents,
        seated,
        len(job.deals) * len(rotations),
        job.seed,
        first_game=job.deals.start * len(rotations),
        answers=answers,
        count=count,
        games_a_deal=len(rotations),
    ):
        deals = finished.games // len(rotations)
        rows = seated(finished.games) if positions is None else positions[deals - job.deals.start]
        cells = rows, deals[:, None] % GROUPS
        np.add.at(counts.seats, cells, 1)
        np.add.at(counts.wins, cells, np.rint(finished.shares * WHOLE_WIN).astype(np.int64))
        counts.truncated += int(finished.truncated.sum())
    return counts


def _table_name(job: Job, rotation: int) -> str:
    """Tells apart the stored replies of the plays of one deal."""
    name = f"{job.matchup.kind} {' '.join(map(str, job.matchup.entrants))}, rotation {rotation}"
    # The line-ups of mixed tables depend on how many are drawn.
    return f"{name}, of {len(job.deals)} deals" if job.matchup.kind == "mixed" else name


def _line_ups(job: Job) -> Integers:
    """The index of the agent in each seat before rotation, as (deals, players)."""
    deals = len(job.deals)
    seats = np.arange(job.spec.players)
    if job.matchup.kind != "mixed":
        return np.tile(np.minimum(seats, len(job.agents) - 1), (deals, 1))
    rng = np.random.default_rng([job.seed, job.deals.start])
    orders = rng.permuted(np.tile(np.arange(len(job.agents)), (deals, 1)), axis=1)
    return rng.permuted(orders[:, seats % len(job.agents)], axis=1)  # the agents share the seats evenly


def _positions(job: Job) -> Integers:
    """Each seat's position at the first deal, as (deals, players): 0 acts first, and the dealer is last."""
    tables = Tables([job.spec], DEALT_AT_ONCE, job.seed)
    dealt = [tables.begin_at(first).records["dealer"].copy() for first in job.deals[::DEALT_AT_ONCE]]
    dealers = np.concatenate(dealt)[: len(job.deals)].astype(np.int64)
    return (np.arange(job.spec.players) - dealers[:, None] - 1) % job.spec.players
