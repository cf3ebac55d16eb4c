"""One agent among copies of another: its win rate, an interval, and a verdict."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import Named, choose_table, open_agent, open_line_up, opponents_at
from trevite.arena.matches import Finished, play_around
from trevite.arena.replies import invalid_rate, invalid_sentence, kept_answers
from trevite.arena.stats.intervals import Z_95
from trevite.arena.stats.pairing import Outcome, play_paired
from trevite.common.errors import whole_number
from trevite.common.files import write_atomically
from trevite.common.progress import counting
from trevite.common.types import Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec

DEFAULT_GAMES = 100_000
DEFAULT_SIMULTANEOUS_SEATS = (
    20_000  # games times players, where everyone decides in each of thousands of steps
)
DEFAULT_SLOW_GAMES = 200  # where each move is a call that takes time, or money
RESULT = "evaluation.json"
MAX_GAMES = 10**12
WHOLE_WIN = 1 << 30  # wins are added as integers, so that the order in which games end cannot matter
Z_POWER = NormalDist().inv_cdf(0.8)


def interval(rate: float, games: int) -> tuple[float, float]:
    """Wilson's 95% interval. Shared wins and rotated seats only lower the variance that it assumes."""
    pull = Z_95**2 / games
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach))


@dataclass(frozen=True)
class Evaluation:
    """How `agent` fared among copies of `against`. `truncated` counts the games that reached `max_steps`."""

    agent: str
    against: str
    spec: Spec
    seed: int
    games: int
    win_rate: float
    truncated: int
    paired_variance: float | None = None  # of one game's result, if the deals were paired
    paired_ci95: tuple[float, float] | None = None
    invalid_rate: float | None = None  # of the agent's replies, if it gave any, those with no legal move
    opponents_invalid_rate: float | None = None  # the same, of the opponents' replies

    @property
    def fair_share(self) -> float:
        """The win rate of an agent that is as good as the others."""
        return self.spec.fair_share

    @property
    def ci95(self) -> tuple[float, float]:
        return self.paired_ci95 or interval(self.win_rate, self.games)

    @property
    def verdict(self) -> Literal["better", "worse", "not distinguishable"]:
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
        if self.paired_ci95:  # with its room for games that have not come up
            reach = self.paired_ci95[self.win_rate < self.fair_share] - self.win_rate
            variance = self.games * (reach / Z_95) ** 2
        needed = math.ceil(variance * ((Z_95 + Z_POWER) / gap) ** 2)
        return round(needed, 2 - len(str(needed)))

    def to_json(self) -> Json:
        return {
            "agent": self.agent,
            "against": self.against,
            **self.spec.keywords,
            "seed": self.seed,
            "games": self.games,
            "paired": self.paired_variance is not None,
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
        lines = [
            f"{self.agent} against {self.against}: {self.spec}, {self.games:,} games, seed {self.seed}",
            f"Win rate {self.win_rate:.4f}, 95% interval {low:.4f} to {high:.4f}; "
            f"the fair share is {self.fair_share:.4f}.",
            f"Verdict: {self.verdict} ({100 * (self.win_rate - self.fair_share):+.2f} points).",
        ]
        if self.games_needed:
            lines[-1] += f" If a gap of this size is real, about {self.games_needed:,} games would show it."
        if self.invalid_rate is not None:
            lines.append(invalid_sentence(self.invalid_rate, "its"))
        if self.opponents_invalid_rate is not None:
            lines.append(invalid_sentence(self.opponents_invalid_rate, "the opponents'"))
        if self.paired_variance is not None:
            lines.append("Each deal was also played without the agent, and its luck taken out.")
        if not self.spec.game.last_wins:
            lines.append("In this game a win is not being the loser.")
        if not self.spec.game.has_decisions:
            lines.append(f"{self.spec.game.title} has no decisions: any gap is chance.")
        if self.truncated:
            lines.append(
                f"{self.truncated:,} of the games reached max_steps, and were shared by those still in."
            )
        return "\n".join(lines)


def usual_games(spec: Spec, agents: Sequence[Agent] = ()) -> int:
    """The games of an evaluation that asks for no number."""
    if any(agent.concurrency for agent in agents):
        return DEFAULT_SLOW_GAMES
    return DEFAULT_SIMULTANEOUS_SEATS // spec.players if spec.game.simultaneous else DEFAULT_GAMES


def evaluate(
    agent: Named,
    against: Named | Sequence[Named] = "expert",
    *,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int | None = None,
    seed: int | None = 0,
    paired: bool = False,
    tables: int | None = None,
    threads: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Evaluation:
    """Seat `agent` among copies of `against`, in seat k mod `players` for game k of `seed`.

    Both are named as for `agents.load`, and a stored one supplies `game`, `players` and `rules` as defaults.

    :param against: or a line-up: a list with an agent for each seat after that of `agent`, in playing order
    :param games: default 100,000, or 20,000 / `players` where all move at once, as in Manaccia, or 200 with a
        `TextAgent`. Under rules that differ by seat it is rounded up, so that `agent` has each seat as often.
    :param paired: play each deal again without `agent`, to narrow the interval where the two play alike
    :param tables: with `threads`, changes the speed and never the result
    :param threads: by default the machine's cores, if every agent is `thread_safe`
    :param progress: report on standard error
    :param out: a new folder for the result, and for the replies of a `TextAgent` as they arrive
    :param resume: go on in `out`, and ask for no reply that is there
    """
    opened = [open_agent(agent, allow_code), *open_line_up(against, allow_code)]
    players = len(opened) if players is None and len(opened) > 2 else players
    spec, seed = choose_table(opened, game, players, rules), checked_seed(seed)
    seated = [opened[0].for_table(spec), *opponents_at(opened[1:], spec)]
    games = usual_games(spec, seated) if games is None else whole_number("games", games, 1, MAX_GAMES)
    if any(isinstance(option, list) for option in spec.options.values()):  # the seats differ
        games += -games % spec.players
    names = seated[0].name, ", ".join(each.name for each in seated[1:])
    with (
        kept_answers(out, resume, seated, spec, seed) as answers,
        counting(" against ".join(names), games, progress) as count,
    ):
        play = partial(play_around, spec, seed=seed, tables=tables, threads=threads, control_variate=paired)
        own = partial(play, seated, answers=answers, count=count)
        control = partial(play, seated[1:2], answers=answers.in_control())
        found = play_paired(own, control, games, spec) if paired else _tally(own(games), games)
        invalid_rates = invalid_rate(answers, seated[:1]), invalid_rate(answers, seated[1:])
        result = Evaluation(names[0], names[1], spec, seed, games, *found, *invalid_rates)
        if answers.folder:
            write_atomically(answers.folder / RESULT, json.dumps(result.to_json(), indent=2) + "\n")
    return result


def _tally(played: Iterator[Finished], games: int) -> Outcome:
    wins = truncated = 0
    for _, shares, cut_short in played:
        wins += int(np.rint(shares * WHOLE_WIN).astype(np.int64).sum())
        truncated += int(np.count_nonzero(cut_short))
    return Outcome(wins / (WHOLE_WIN * games), truncated)
