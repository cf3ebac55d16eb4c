"""One agent among copies of another: its win rate, an interval, and a verdict."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import Named, NamedLineUp, choose_table, open_agent, open_line_up, opponents_at
from trevite.arena.matches import Finished, play_around
from trevite.arena.replies import invalid_rate, invalid_sentence, kept_answers
from trevite.arena.stats.intervals import Z_95, wilson_interval
from trevite.arena.stats.pairing import PairedTally
from trevite.common.errors import whole_number
from trevite.common.files import write_atomically
from trevite.common.progress import counting
from trevite.common.types import Doubles, Json
from trevite.common.words import counted
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec

DEFAULT_GAMES = 100_000
DEFAULT_SIMULTANEOUS_SEATS = 20_000  # games times players, where all decide in each of thousands of steps
DEFAULT_SLOW_GAMES = 200  # where each move is a call that takes time, or money
DEFAULT_SEARCH_GAMES = 2000
MAX_GAMES = 10**12
PAIRED_GAMES_AT_ONCE = 1 << 18
RESULT = "evaluation.json"
WHOLE_WIN = 1 << 30  # wins are added as integers, so that the order in which games end cannot matter
Z_POWER = NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class Evaluation:
    """How one agent fared among copies of another. Printing it gives a short report.

    :param agent: the name of the agent that was measured
    :param against: the name of its opponent, or those of a line-up
    :param spec: the table
    :param seed: of the cards and the sampled moves
    :param games: how many it played
    :param win_rate: the fraction of them that it won. In Manaccia, a win is not being the loser.
    :param truncated: how many games reached `max_steps`
    :param paired_variance: if the deals were paired, the variance of one game's result
    :param paired_ci95: if the deals were paired, the interval that `ci95` gives
    :param invalid_rate: if the agent gave replies in words, the share of them that named no legal move
    :param opponents_invalid_rate: the same, of the opponents' replies
    :param extrapolated: whether any of the agents played a larger table than it was trained at
    """

    agent: str
    against: str
    spec: Spec
    seed: int
    games: int
    win_rate: float
    truncated: int
    paired_variance: float | None = None
    paired_ci95: tuple[float, float] | None = None
    invalid_rate: float | None = None
    opponents_invalid_rate: float | None = None
    extrapolated: bool = False

    @property
    def fair_share(self) -> float:
        """The win rate of an agent that is as good as the others."""
        return self.spec.fair_share

    @property
    def paired(self) -> bool:
        """Whether each deal was also played without the agent."""
        return self.paired_variance is not None

    @property
    def ci95(self) -> tuple[float, float]:
        """The 95% interval for the win rate: Wilson's, or with paired deals Gaffke's."""
        return self.paired_ci95 or wilson_interval(self.win_rate, self.games)

    @property
    def verdict(self) -> Literal["better", "worse", "not distinguishable"]:
        """Whether the interval lies above the fair share, below it, or around it."""
        low, high = self.ci95
        if low > self.fair_share:
            return "better"
        return "worse" if high < self.fair_share else "not distinguishable"

    @property
    def games_needed(self) -> int | None:
        """About how many games would show a gap like the one seen, four times in five.

        None once the verdict is settled, and where there is no gap to show.
        """
        gap = abs(self.win_rate - self.fair_share)
        if self.verdict != "not distinguishable" or gap < 1e-7 or not self.spec.game.has_decisions:
            return None
        variance = self.fair_share * (1 - self.fair_share)
        if self.paired_ci95:  # what the interval's width implies, with its allowance for unseen games
            low, high = self.paired_ci95
            margin = high - self.win_rate if self.win_rate < self.fair_share else self.win_rate - low
            variance = self.games * (margin / Z_95) ** 2
        games = math.ceil(variance * ((Z_95 + Z_POWER) / gap) ** 2)
        return round(games, 2 - len(str(games)))  # to two significant digits

    def to_json(self) -> Json:
        """What `trevite eval --json` prints."""
        return {
            "agent": self.agent,
            "against": self.against,
            **self.spec.keywords,
            "seed": self.seed,
            "games": self.games,
            "paired": self.paired,
            "extrapolated": self.extrapolated,
            "win_rate": self.win_rate,
            "ci95": list(self.ci95),
            "fair_share": self.fair_share,
            "truncated": self.truncated,
            "invalid_rate": self.invalid_rate,
            "opponents_invalid_rate": self.opponents_invalid_rate,
            "verdict": self.verdict,
            "games_needed": self.games_needed,
        }

    def __str__(self) -> str:
        low, high = self.ci95
        verdict = f"Verdict: {self.verdict} ({100 * (self.win_rate - self.fair_share):+.2f} points)."
        if self.games_needed:
            verdict += f" If a gap of this size is real, about {self.games_needed:,} games would show it."
        games = counted(self.games, "game")
        lines = [
            f"{self.agent} against {self.against}: {self.spec}, {games}, seed {self.seed}",
            f"Win rate {self.win_rate:.4f}, 95% interval {low:.4f} to {high:.4f}; "
            f"the fair share is {self.fair_share:.4f}.",
            verdict,
            *self._remarks(),
        ]
        return "\n".join(lines)

    def _remarks(self) -> Iterator[str]:
        """The sentences that a reader needs beside this result, in order to read it rightly."""
        game = self.spec.game
        if self.games_needed and not self.paired and not game.simultaneous:
            yield "Where the agents mostly move alike, --paired needs far fewer."
        if self.extrapolated:
            yield "This table is larger than any that an extrapolated agent was trained at."
        if self.invalid_rate is not None:
            yield invalid_sentence(self.invalid_rate, "its")
        if self.opponents_invalid_rate is not None:
            yield invalid_sentence(self.opponents_invalid_rate, "the opponents'")
        if self.paired:
            yield "Each deal was also played without the agent, as a control variate."
        if not game.last_wins:
            yield "In this game a win is not being the loser."
        if not game.has_decisions:
            yield f"{game.title} has no decisions: any gap is chance."
        if self.truncated:
            yield f"{self.truncated:,} of the games reached max_steps. Those still in shared the result."


def default_games(spec: Spec, agents: Sequence[Agent] = ()) -> int:
    """The games of an evaluation that asks for no number."""
    if any(agent.concurrency for agent in agents):
        return DEFAULT_SLOW_GAMES
    if any(agent.searches for agent in agents):
        return DEFAULT_SEARCH_GAMES
    return DEFAULT_SIMULTANEOUS_SEATS // spec.players if spec.game.simultaneous else DEFAULT_GAMES


def evaluate(
    agent: Named,
    against: NamedLineUp = "expert",
    *,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int | None = None,
    seed: int | None = 0,
    paired: bool = False,
    extrapolate: bool = False,
    tables: int | None = None,
    threads: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Evaluation:
    """Seat `agent` among copies of `against`, in seat k mod `players` for game k of `seed`.

    :param agent: named as for `agents.load`
    :param against: likewise, or a line-up: a list with an agent for each seat after that of `agent`, in
        playing order
    :param game: with `players` and `rules`, the table. A stored agent supplies its own as defaults.
    :param games: default 100,000, or 20,000 / `players` where all move at once, as in Manaccia, or 2,000 with
        `search`, or 200 with a `TextAgent`. Under rules that differ by seat it is rounded up, so that `agent`
        has each seat as often.
    :param seed: of the cards and the sampled moves. With None, a new one is drawn.
    :param paired: play each deal again without `agent`, to narrow the interval where the two play alike
    :param extrapolate: let networks play a larger table than they were trained at
    :param tables: how many games are played at once. It changes the speed, and never the result.
    :param threads: likewise. By default the machine's cores, if every agent is `thread_safe`.
    :param allow_code: permit agents that are named `py:`, `sb3:` or `chat:`
    :param progress: report on standard error
    :param out: a new folder for the result, and for the replies of a `TextAgent` as they arrive
    :param resume: go on in `out`, and ask for no reply that is there
    """
    opened = open_agent(agent, allow_code, extrapolate)
    line_up = open_line_up(against, allow_code, extrapolate)
    if players is None and len(line_up) > 1:
        players = 1 + len(line_up)
    spec = choose_table([opened, *line_up], game, players, rules)
    seed = checked_seed(seed)
    measured = opened.for_table(spec)
    opponents = opponents_at(line_up, spec)
    agents = [measured, *opponents]
    games = default_games(spec, agents) if games is None else whole_number("games", games, 1, MAX_GAMES)
    seats_differ = any(isinstance(option, list) for option in spec.options.values())
    if seats_differ:
        games += -games % spec.players

    against_names = ", ".join(opponent.name for opponent in opponents)
    title = f"{measured.name} against {against_names}" + (", playing each deal twice" if paired else "")
    with (
        kept_answers(out, resume, agents, spec, seed) as answers,
        counting(title, 2 * games if paired else games, progress) as count,
    ):
        play = partial(
            play_around, spec, seed=seed, tables=tables, threads=threads, control_variate=paired, count=count
        )
        play_agent = partial(play, agents, answers=answers)
        if paired:
            play_control = partial(play, opponents[:1], answers=answers.in_control())
            score = _play_paired(play_agent, play_control, games, spec.fair_share)
        else:
            score = _play_once(play_agent, games)
        result = Evaluation(
            agent=measured.name,
            against=against_names,
            spec=spec,
            seed=seed,
            games=games,
            win_rate=score.win_rate,
            truncated=score.truncated,
            paired_variance=score.paired_variance,
            paired_ci95=score.paired_ci95,
            invalid_rate=invalid_rate(answers, [measured]),
            opponents_invalid_rate=invalid_rate(answers, opponents),
            extrapolated=any(seated.extrapolated for seated in agents),
        )
        if answers.folder:
            write_atomically(answers.folder / RESULT, json.dumps(result.to_json(), indent=2) + "\n")
    return result


_Play = Callable[..., Iterator[Finished]]  # `play_around`, given all but `games` and `first_game`


class _Score(NamedTuple):
    win_rate: float
    truncated: int
    paired_variance: float | None = None
    paired_ci95: tuple[float, float] | None = None


def _play_once(play: _Play, games: int) -> _Score:
    wins = 0
    truncated = 0
    for finished in play(games):
        wins += int(np.rint(finished.shares * WHOLE_WIN).astype(np.int64).sum())
        truncated += int(np.count_nonzero(finished.truncated))
    return _Score(wins / (WHOLE_WIN * games), truncated)


def _play_paired(play_agent: _Play, play_control: _Play, games: int, fair_share: float) -> _Score:
    """In batches, so that the memory does not grow with the games."""
    tally = PairedTally(fair_share)
    truncated = 0
    for first_game in range(0, games, PAIRED_GAMES_AT_ONCE):
        count = min(PAIRED_GAMES_AT_ONCE, games - first_game)
        wins, batch_truncated = _shares_by_game(play_agent, first_game, count)
        control_wins, _ = _shares_by_game(play_control, first_game, count)
        tally.add(wins, control_wins)
        truncated += batch_truncated
    return _Score(tally.win_rate, truncated, tally.variance, tally.interval())


def _shares_by_game(play: _Play, first_game: int, count: int) -> tuple[Doubles, int]:
    """The first agent's share of each game, in their order, and how many were truncated."""
    shares = np.zeros(count)
    truncated = 0
    for finished in play(count, first_game=first_game):
        shares[finished.games - first_game] = finished.shares
        truncated += int(np.count_nonzero(finished.truncated))
    return shares, truncated
