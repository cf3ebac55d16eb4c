"""Lower bounds on exploitability, for tables where no best response is exact.

What any player wins among copies of an agent, the best one wins too. So a good response is looked for, and
its win rate measured. Here the search finds it; `trevite.train.learn_best_reply` trains one instead.
"""

import contextlib
from dataclasses import dataclass, field

import numpy as np

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.exact import can_solve
from trevite.agents.kinds.heuristic import Heuristic, Random
from trevite.agents.loading import Named, choose_table, open_agent
from trevite.agents.play.seating import Seating, needs
from trevite.agents.search import Grader, Search
from trevite.agents.search.grader import usual_samples
from trevite.agents.search.racing import CROWD
from trevite.arena.evaluation import MAX_GAMES, Evaluation, evaluate
from trevite.arena.reviews.advantages import summed_advantages, win_rate_from_advantages
from trevite.arena.reviews.games import Games
from trevite.common.errors import InputError, whole_number
from trevite.common.progress import counting
from trevite.common.types import Doubles
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

BUILT_IN_CANDIDATES = "planner", "pretrained", "pretrained-v0", "expert", "sharp", "solved"
SOLVE_SECONDS = 5  # `solved` is a candidate where it takes no longer
PILOT_GAMES = 16

# The default effort, in decisions of the target. It is counted and not timed, so that a seed repeats.
SEARCH_DECISIONS = 4_000_000_000  # about 160 CPU-seconds against a rule
CROWDED_EFFORT = 1.15  # long games need more, for as narrow an interval
MOVE_COST = 7000  # setting up the search of one move counts as so many
NETWORK_COST = 2.5  # a decision of anything but a rule counts as so many
CONTROL_VARIATE_COST = 1.5
TRIAL_DECISIONS = 15_000_000  # for each built-in candidate
FIRST_GAMES = 48
WAVES = 8  # the games of one end together, so progress shows only between them
MAX_GAMES_AT_ONCE = 50_000
MAX_DEFAULT_GAMES = 200_000
GRADING_SHARE = 0.5  # of the search's own work. At most tables this gives about the narrowest interval
MIN_GRADING_SAMPLES = 256
MAX_GRADING_SAMPLES = 4096
# What a game unlike any that came up may add or cost. The search departs from the target only after thousands
# of deals, so it makes none of the gross errors that a review must allow for.
UNSEEN_GAME = 0.05


@dataclass(frozen=True)
class LowerBound:
    """The best response that was found to an agent. The true best one wins at least as often.

    :param reply: that response, as an agent
    :param result: its win rate and 95% interval among copies of the agent
    :param candidates: by name, the win rate of each response that was tried
    :param steps: the decisions that responses were trained on, or 0 if the search was used
    :param candidate_intervals: the 95% interval of each of those win rates
    """

    reply: Agent
    result: Evaluation
    candidates: dict[str, float]
    steps: int
    candidate_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def gain(self) -> float:
        """Its win rate, less the fair share."""
        return self.result.win_rate - self.result.fair_share


def exploit_by_search(
    agent: Named,
    spec: Spec | None = None,
    *,
    games: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool = False,
) -> LowerBound:
    """Measure what the search wins among copies of `agent`, by its summed advantages.

    The search improves on the agent by one step, which against a weak agent may be less than a built-in one
    wins. So those are tried too, and one that is clearly better is measured afresh in its place.

    :param agent: one without a memory, in a game with turns
    :param spec: the table. By default, the one that `agent` was loaded for
    :param games: for the search to play. By default, as many as take a minute or two on two cores
    :param threads: by default the machine's cores, if `agent` is `thread_safe`. It changes no figure
    :param progress: report on standard error
    """
    target, spec = seated_target(agent, spec)
    seed = checked_seed(seed) % 2**63
    if games is not None:
        games = whole_number("games", games, 1, MAX_GAMES)
    search = Search(target, seed=seed, threads=threads).for_table(spec)
    search.name = "search"
    reply: Agent = search
    result = _measure_the_search(search, target, spec, games, seed, progress)

    def paired(candidate: Agent, games: int, seed: int) -> Evaluation:
        table = spec.keywords
        return evaluate(
            candidate,
            target,
            **table,
            games=games,
            seed=seed,
            paired=True,
            threads=threads,
            progress=progress,
        )

    trial_games = max(
        int(TRIAL_DECISIONS / _cost_of_a_decision(target, spec) / mean_steps(target, spec)), 100
    )
    if games is not None:
        trial_games = min(trial_games, 10 * games)
    tried = {
        candidate: paired(candidate, trial_games, seed) for candidate in built_in_candidates(target, spec)
    }
    results = [result, *tried.values()]
    best = max(tried, key=lambda candidate: tried[candidate].ci95[0], default=None)
    if best is not None and tried[best].ci95[0] > result.win_rate:
        reply = best
        result = paired(best, 10 * trial_games, seed ^ 1)
    rates = {trial.agent: trial.win_rate for trial in results}
    return LowerBound(reply, result, rates, 0, {trial.agent: trial.ci95 for trial in results})


def _measure_the_search(
    search: Search, target: Agent, spec: Spec, games: int | None, seed: int, progress: bool
) -> Evaluation:
    """In growing waves of games. Without `games`, the work that they take settles how many there are."""
    budget = SEARCH_DECISIONS * (CROWDED_EFFORT if spec.players > CROWD else 1)
    decision_cost = _cost_of_a_decision(target, spec)
    sums: Doubles = np.zeros(0)
    planned = games or FIRST_GAMES
    grader: Grader | None = None
    moves = truncated = 0
    while len(sums) < planned:
        wave = min(planned - len(sums), max(4 * len(sums), FIRST_GAMES), max(planned // WAVES, FIRST_GAMES))
        wave = min(wave, MAX_GAMES_AT_ONCE)
        played = Games(search, target, spec, seed)
        with counting(f"Searching against {target.name}", planned, progress, done=len(sums)) as count:
            played.play(range(len(sums), len(sums) + wave), search.threads, count=count)
        truncated += played.truncated
        moves += len(played.moves)
        search_work = search.decisions.total * decision_cost + moves * MOVE_COST
        with counting("Valuing its moves", len(played.moves), progress, "moves") as count:
            grader = grader or _grader_for(played, search, GRADING_SHARE * search_work / decision_cost)
            sums = np.append(sums, summed_advantages(played, grader, count))
        if games is None and len(sums) <= planned / 2 + FIRST_GAMES:
            work = search_work + grader.policy.decisions.total * decision_cost
            planned = min(rounded(budget * len(sums) / max(work, 1)), MAX_DEFAULT_GAMES)
    win_rate, ci95 = win_rate_from_advantages(spec, sums, UNSEEN_GAME)
    return Evaluation(search.name, target.name, spec, seed, len(sums), win_rate, truncated, paired_ci95=ci95)


def _grader_for(played: Games, search: Search, decisions: float) -> Grader:
    """With so many samples that it would grade these games in about so many decisions, as a trial shows."""
    spec = search.spec
    assert spec is not None

    def with_samples(samples: int) -> Grader:
        return Grader(
            search.against, spec, samples=samples, seed=search.seed, threads=search.threads, exact=False
        )

    trial = with_samples(usual_samples(spec, MIN_GRADING_SAMPLES))
    summed_advantages(played, trial)
    affordable = int(trial.samples * decisions / max(trial.policy.decisions.total, 1))
    return with_samples(min(max(affordable, trial.samples), MAX_GRADING_SAMPLES))


def _cost_of_a_decision(target: Agent, spec: Spec) -> float:
    cost = 1 if isinstance(target.full, Heuristic | Random) else NETWORK_COST
    return cost * (CONTROL_VARIATE_COST if spec.game.add_luck else 1)


def seated_target(agent: Named, spec: Spec | None) -> tuple[Agent, Spec]:
    """The agent at `spec`, or at the table that it was loaded for, and that table."""
    target = open_agent(agent)
    spec = (spec or choose_table([target], None, None, None)).observed("summary")
    return target.for_table(spec), spec


def built_in_candidates(target: Agent, spec: Spec) -> list[Agent]:
    """The built-in agents that are worth trying against `target`."""
    by_name = {}
    for name in BUILT_IN_CANDIDATES:
        with contextlib.suppress(InputError):  # not every game or table has it
            if name != "solved" or can_solve(spec, SOLVE_SECONDS):
                candidate = built_in.build(name, spec)
                by_name[candidate.name] = candidate
    return [candidate for name, candidate in by_name.items() if name != target.name]


def mean_steps(target: Agent, spec: Spec) -> float:
    """The length of a game among copies of `target`, from a few."""
    tables = Tables([spec], PILOT_GAMES, 0, **needs([target], spec)).begin_at(0)
    seating = Seating(tables, [target], lambda indices, _: np.zeros((len(indices), spec.players), np.int64))
    while not tables.records["over"].all():
        seating.step(restart=False)
    return float(tables.records["steps"].mean())


def rounded(number: float) -> int:
    """To two significant figures."""
    return int(float(f"{number:.2g}"))
