"""Reviewing an agent over many games, or one seat of a replay."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.loading import Named, choose_table, open_agent, open_line_up
from trevite.agents.search import Grader, why_not
from trevite.agents.search.grader import DEFAULT_SAMPLES, usual_samples
from trevite.agents.wrappers.levels import split_level
from trevite.arena.replies import invalid_rate, kept_answers
from trevite.arena.reviews.advantages import win_rate_from_advantages
from trevite.arena.reviews.folder import write_review
from trevite.arena.reviews.games import Games, OneGame
from trevite.arena.reviews.grading import Grades, cost_by_players
from trevite.arena.reviews.result import Review
from trevite.arena.stats.intervals import win_rate_from_regrets
from trevite.common.errors import FieldError, InputError, brief, whole_number
from trevite.common.progress import counting, doing
from trevite.envs.engine.chance import checked_seed
from trevite.envs.replay import Replay, read_replay
from trevite.envs.spec import Spec

DEFAULT_GAMES = 200
MAX_GAMES = 1_000_000
REVIEW_SAMPLES = 256  # for each move. Many games average the noise out, which one replay cannot

Folder = str | os.PathLike[str] | None


def review(
    agent: Named,
    against: Named | None = None,
    *,
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int | None = None,
    seed: int | None = None,
    seat: int | None = None,
    exact: bool | None = None,
    samples: int | None = None,
    threads: int | None = None,
    out: Folder = None,
    resume: bool = False,
    allow_code: bool = False,
    extrapolate: bool = False,
    progress: bool = False,
) -> Review:
    """Play the games that `evaluate` would, and grade each move of `agent` by its action values.

    It takes any table of a game with turns. The values are exact where that is quick, and sampled elsewhere.

    :param agent: any agent, with or without a memory; or, with `seat`, the path of a replay
    :param against: one agent without a memory. By default `expert`, or a replay's own
    :param games: by default 200
    :param seed: by default 0
    :param seat: in a replay, the seat to grade
    :param exact: True or False insists on exact or on sampled values
    :param samples: sample the values, on so many deals for each move. By default 256, or 2,048 for a replay,
        and an eighth of that in Giardino fiorito
    :param threads: as for `evaluate`
    :param out: a new folder for `report.html`, `review.json` and `decisions.jsonl`, and for the replies of a
        `TextAgent` as they arrive
    :param resume: go on in `out`, and ask for no reply that is there
    :param extrapolate: as for `agents.load`
    :param progress: report on standard error
    """
    opponents = None if against is None else open_line_up(against, allow_code, extrapolate=extrapolate)
    if opponents and len(set(map(id, opponents))) > 1:
        problem = "a review needs one agent for all the other seats. `eval` takes a line-up"
        raise FieldError("against", problem)
    if isinstance(agent, str | os.PathLike) and (seat is not None or _is_json(agent)):
        if resume or any(option is not None for option in (game, players, rules, games, seed)):
            raise InputError(
                "a replay holds its own game: give no game, players, rules, games, seed or resume"
            )
        opponent = opponents[0] if opponents else None
        replay = read_replay(agent)
        return review_replay(
            replay, seat, opponent, out, exact=exact, samples=samples, threads=threads, progress=progress
        )
    if seat is not None:
        raise FieldError("seat", "goes with a replay: an agent is given each seat in turn")

    opened = [open_agent(agent, allow_code, extrapolate=extrapolate), *(opponents or [open_agent("expert")])]
    if players is None and len(opened) > 2:
        players = len(opened)
    spec = choose_table(opened, game, players, rules).observed("summary")
    seed = checked_seed(seed or 0)
    games = DEFAULT_GAMES if games is None else whole_number("games", games, 1, MAX_GAMES)
    player = opened[0].for_table(spec)
    opponent = opened[1].for_table(spec)
    with kept_answers(out, resume, [player, opponent], spec, seed) as answers:
        with doing("Looking for exact values", progress):
            grader = _grader(opponent, spec, player, seed, exact, samples, REVIEW_SAMPLES, threads)
        played = Games(player, opponent, spec, seed)
        grades = Grades(grader, played)
        with counting(f"{player.name} against {opponent.name}", games, progress) as count:
            played.play(range(games), threads, answers, count, grades.add_exact if grader.exact else None)
        if not grader.exact:
            with counting("Grading", len(played.moves), progress, "moves") as count:
                grades.add_sampled(played.moves, count)
        with doing("Looking at the worst moves", progress):
            result = _result(player.name, grader, grades, games, None, invalid_rate(answers, [player]) or 0.0)
        if answers.folder:
            with doing("Writing the report", progress):
                write_review(answers.folder, result, grades.decisions(np.arange(games), grades.all))
    return result


def review_replay(
    replay: Replay,
    seat: int | None,
    against: Agent | None = None,
    out: Folder = None,
    *,
    exact: bool | None = None,
    samples: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    count: Callable[[int, int], None] = lambda done, total: None,
) -> Review:
    """Grade the moves of `seat`, as if `against` had played all the others. The rest is as for `review`.

    :param count: while values are sampled, is told how many moves are graded, and how many there are
    """
    spec = replay.spec
    if seat is None:
        raise FieldError("seat", f"is required with a replay: choose from 0 to {spec.players - 1}")
    seat = whole_number("seat", seat, 0, spec.players - 1)
    opponent = (against or recorded_opponent(replay, seat)).for_table(spec)
    with kept_answers(out, False, [opponent], spec, replay.seed) as answers:
        with doing("Looking for exact values", progress):
            grader = _grader(opponent, spec, None, replay.seed, exact, samples, DEFAULT_SAMPLES, threads)
        played = OneGame(replay, seat)
        grades = Grades(grader, played)
        graded = 0
        with counting("Grading", len(played.moves), progress, "moves") as report:

            def count_moves(finished: int) -> None:
                nonlocal graded
                graded += finished
                report(finished)
                count(graded, len(played.moves))

            if not grader.exact:
                count_moves(0)
                grades.add_sampled(played.moves, count_moves)
            elif len(played.moves):
                grades.add_exact(played.moves, played.observations, played.masks)
        name = replay.agents[seat] if replay.agents else f"seat {seat}"
        with doing("Looking at the worst moves", progress):
            result = _result(name, grader, grades, 1, seat, 0.0)
        if answers.folder:
            write_review(answers.folder, result, grades.decisions(np.array([replay.game_index]), grades.all))
    return result


def recorded_opponent(replay: Replay, seat: int) -> Agent:
    """The agent that the replay names in all the other seats.

    Only a built-in name is taken from a replay, which must never open a file or run code.
    """
    others = {name for other_seat, name in enumerate(replay.agents or ()) if other_seat != seat}
    if len(others) != 1 or split_level(min(others))[0] not in built_in.names(replay.spec.game):
        had = f"has {brief(sorted(others))} in" if others else "does not say who had"
        raise FieldError("against", f"is required, since the replay {had} the other seats")
    return open_agent(min(others))


def _is_json(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".json")


def _grader(
    against: Agent,
    spec: Spec,
    player: Agent | None,
    seed: int,
    exact: bool | None,
    samples: int | None,
    default_samples: int,
    threads: int | None,
) -> Grader:
    """With the review's own defaults. Giving `samples` asks for sampled values."""
    if reason := why_not(against, spec):
        raise InputError(
            f"moves cannot be graded, since {reason}. `trevite eval` measures a win rate anywhere"
        )
    if samples is None:
        samples = usual_samples(spec, default_samples)
    elif exact:
        raise FieldError("samples", "exact values take no samples: give one or the other")
    else:
        exact = False
    return Grader(against, spec, samples=samples, seed=seed, threads=threads, exact=exact, player=player)


def _result(
    name: str, grader: Grader, grades: Grades, games: int, seat: int | None, invalid: float
) -> Review:
    """`seat` is that of a replay, whose one game gives no win rate."""
    moves = grades.all
    best_win_rate = None if grader.best_response is None else grader.best_response.best_response_win_rate
    win_rate = ci95 = None
    if seat is None and best_win_rate is not None:
        win_rate, ci95 = win_rate_from_regrets(
            best_win_rate, np.bincount(moves["game"], moves["cost"], games)
        )
    elif seat is None:
        sums = np.bincount(moves["game"], moves["advantage"], games).astype(np.float64)
        win_rate, ci95 = win_rate_from_advantages(grader.spec, sums)
    mistakes, situations = grades.findings(games)
    return Review(
        agent=name,
        against=grader.against.name,
        spec=grader.spec,
        seed=grader.seed,
        games=games,
        win_rate=win_rate,
        ci95=ci95,
        best_win_rate=best_win_rate,
        invalid_rate=invalid,
        mistakes=mistakes,
        regrets=np.sort(moves["cost"]),
        seat=seat,
        situations=situations,
        cost_by_players=cost_by_players(moves, games),
        samples=None if grader.exact else grader.samples,
    )
