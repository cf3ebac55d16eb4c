"""Reviewing an agent over many games, or one seat of a replay."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from trevite.agents import built_in
from trevite.agents.base import Agent
from trevite.agents.loading import Named, choose_table, open_agent, open_line_up
from trevite.agents.wrappers.levels import split_level
from trevite.arena.replies import invalid_rate, kept_answers
from trevite.arena.reviews.folder import write_review
from trevite.arena.reviews.games import Games
from trevite.arena.reviews.grading import best_reply, graded
from trevite.arena.reviews.result import Decision, Review
from trevite.arena.stats.intervals import win_rate_from_regrets
from trevite.common.errors import FieldError, InputError, brief, whole_number
from trevite.envs.engine.chance import checked_seed
from trevite.envs.replay import Replay, read_replay

DEFAULT_GAMES, MAX_GAMES = 200, 1_000_000
MISTAKES = 10

Out = str | os.PathLike[str] | None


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
    threads: int | None = None,
    out: Out = None,
    resume: bool = False,
    allow_code: bool = False,
    progress: bool = False,
) -> Review:
    """Play the games that `evaluate` would, and grade each move of `agent` against the exact best reply's.

    :param agent: any agent, with or without a memory; or, with `seat`, the path of a replay
    :param against: one agent that can be exploited exactly. Default: `expert`, or a replay's own.
    :param games: default 200
    :param seed: default 0
    :param threads: as for `evaluate`
    :param out: a new folder for `report.html`, `review.json` and `decisions.jsonl`, and for the replies of a
        `TextAgent` as they arrive
    :param resume: go on in `out`, and ask for no reply that is there
    :param progress: report on standard error
    """
    opponents = None if against is None else open_line_up(against, allow_code)
    if opponents and len(set(map(id, opponents))) > 1:
        raise FieldError(
            "against", "a review needs one agent for all the other seats. `eval` takes a line-up"
        )
    if isinstance(agent, str | os.PathLike) and (
        seat is not None or os.fspath(agent).lower().endswith(".json")
    ):
        if resume or any(option is not None for option in (game, players, rules, games, seed, threads)):
            raise InputError("a replay holds its own game: it takes only seat, against and out")
        return review_replay(read_replay(agent), seat, opponents and opponents[0], out)  # type: ignore[arg-type]
    if seat is not None:
        raise FieldError("seat", "goes with a replay: an agent is given each seat in turn")
    opened = [open_agent(agent, allow_code), *(opponents or [open_agent("expert")])]
    players = len(opened) if players is None and len(opened) > 2 else players
    spec, seed = choose_table(opened, game, players, rules).observed("summary"), checked_seed(seed or 0)
    games = DEFAULT_GAMES if games is None else whole_number("games", games, 1, MAX_GAMES)
    seated = [each.for_table(spec) for each in opened[:2]]
    with kept_answers(out, resume, seated, spec, seed) as answers:
        found = best_reply(seated[1], spec)
        played = Games(found, seated[0], seated[1], spec, seed).play(games, threads, answers, progress)
        worst = played.moves["game"][np.argsort(-played.moves["regret"], kind="stable")[:MISTAKES]]
        result = Review(
            *(seated[0].name, seated[1].name, spec, seed, games),
            *win_rate_from_regrets(found.best_response_win_rate, played.sums),
            found.best_response_win_rate,
            invalid_rate(answers, seated[:1]) or 0.0,
            _worst(each for index in np.unique(worst).tolist() for each in played.again(index)[0]),
            np.sort(played.moves["regret"]),
        )
        if answers.folder:
            write_review(answers.folder, result, map(played.again, range(games)))
    return result


def review_replay(replay: Replay, seat: int, against: Agent | None = None, out: Out = None) -> Review:
    """Grade the moves of `seat`, as if `against` had played all the others."""
    spec = replay.spec
    if seat is None:
        raise FieldError("seat", f"is required with a replay: choose from 0 to {spec.players - 1}")
    seat = whole_number("seat", seat, 0, spec.players - 1)
    against = (against or _recorded_opponent(replay, seat)).for_table(spec)
    with kept_answers(out, False, [against], spec, replay.seed) as answers:
        found = best_reply(against, spec)
        moves = zip(replay.tables(), replay.steps()[:, 0].tolist(), strict=False)
        decisions = list(graded(found, moves, seat, {}))
        result = Review(
            *(replay.agents[seat] if replay.agents else f"seat {seat}", against.name, spec, replay.seed, 1),
            *(None, None, found.best_response_win_rate, 0.0, _worst(decisions)),
            np.sort([each.regret for each in decisions]),
            seat,
        )
        if answers.folder:
            paid = (
                float(live.rewards[seat]) for live in replay.tables() if live.over or live.terminated[seat]
            )
            write_review(answers.folder, result, [(decisions, next(paid, None))])
    return result


def _recorded_opponent(replay: Replay, seat: int) -> Agent:
    """Only a built-in name is taken from a replay, which must never open a file or run code."""
    others = {name for place, name in enumerate(replay.agents or ()) if place != seat}
    if len(others) != 1 or split_level(min(others))[0] not in built_in.names(replay.spec.game):
        had = f"has {brief(sorted(others))} in" if others else "does not say who had"
        raise FieldError("against", f"is required, since the replay {had} the other seats")
    return open_agent(min(others))


def _worst(decisions: Iterable[Decision]) -> list[Decision]:
    return sorted((each for each in decisions if each.regret), key=lambda each: -each.regret)[:MISTAKES]
