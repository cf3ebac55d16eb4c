"""The coach: after a game, the person's moves that cost most, in a player's words."""

import contextlib

from trevite.agents.base import Agent
from trevite.arena.reviews import recorded_opponent, review_replay
from trevite.arena.reviews.result import Decision, Review
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.replay import Replay
from trevite.serve.table.jobs import Progress
from trevite.serve.table.session import ReplaySession
from trevite.serve.table.values import (
    Opponent,
    has_exact_values_now,
    margin_in_words,
    opponent_for,
    why_no_values,
)

MAX_MOVES = 3
MIN_REGRET = 0.02  # as a share of a fair chance to win, which is half a percentage point at a table of four


def advice(replay: Replay, bot: Agent | None = None, progress: Progress = lambda done, total: None) -> Json:
    """A `summary` of one game, and its costliest `moves`, each with its scene in the replay.

    It grades the person's seat, or seat 0 in a replay that has no person.

    :param bot: the agent in the other seats. By default, the built-in one that the replay names.
    """
    spec = replay.spec
    if reason := why_no_values(spec):
        return {"summary": f"There is no coach for this game: {reason}.", "moves": []}
    rerun = ReplaySession(replay)
    seat = rerun.stage.you or 0
    if bot is None:
        with contextlib.suppress(InputError):
            bot = recorded_opponent(replay, seat)
    opponent = opponent_for(bot, spec)
    is_exact = has_exact_values_now(opponent.agent, spec)
    review = review_replay(replay, seat, opponent.agent, exact=is_exact, count=progress)

    min_regret = MIN_REGRET * spec.fair_share
    costly = [mistake for mistake in review.mistakes[:MAX_MOVES] if mistake.regret >= min_regret]
    return {
        "summary": _summary(review, len(costly), rerun.stage.names[seat], opponent),
        "moves": [_describe(rerun, mistake) for mistake in costly],
        "exact": review.exact,
    }


def _summary(review: Review, mistakes: int, name: str, opponent: Opponent) -> str:
    is_person = name == "You"
    if not review.moves:
        return f"{name} had no move to choose in this game."
    judged = f"judged by what {'you' if is_person else name} could see"
    if opponent.stands_in:
        judged += f", {opponent.caveat()}"
    if not mistakes:
        return f"Well played: no move {'was' if review.exact else 'was surely'} a costly one, {judged}."
    whose = "Your" if is_person else f"{name}'s"
    return f"{whose} costliest {'moves' if mistakes > 1 else 'move'}, {judged}:"


def _describe(rerun: ReplaySession, mistake: Decision) -> Json:
    """The question that the seat was asked, where that is in the replay, and what the answer cost."""
    rerun.rewind()
    scene_number = rerun.seek(mistake.step)
    prompt = rerun.stage.ask(mistake.seat)
    name = rerun.stage.names[mistake.seat]
    if name != "You":
        prompt.scene.text = f"{name} is asked: {prompt.scene.text}"
    labels = {choice.action: choice.label for choice in prompt.choices}

    digits = 0 if mistake.regret >= 0.03 else 1 if mistake.regret >= 0.003 else 2
    best = f"{mistake.action_values[mistake.best_action]:.{digits}%}"
    played = f"{mistake.action_values[mistake.action]:.{digits}%}"
    margin = f" ({margin_in_words(mistake.margin)})" if mistake.margin else ""
    verdict = (
        f"{name} chose {labels[mistake.action]}. {labels[mistake.best_action]} was better: "
        f"{best} chance to win, instead of {played}{margin}."
    )
    return {"at": scene_number, "scene": prompt.scene, "verdict": verdict}
