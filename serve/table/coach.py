"""The coach: after a game, the person's moves that cost most, in a player's words."""

import functools
import threading
from concurrent.futures import Future

from trevite.agents import exact
from trevite.agents.base import Agent
from trevite.arena.reviews import review_replay, why_not
from trevite.arena.reviews.result import Decision
from trevite.common.types import Json
from trevite.envs.replay import Replay
from trevite.serve.table.session import PERSON, Rerun

MAX_MOVES = 3
WORTH_A_MENTION = 0.005  # the least regret
WAIT_SECONDS = 0.7

_one_at_a_time = threading.Lock()  # working a table out takes a core and much memory, and is then cached


@functools.lru_cache(maxsize=32)  # the page asks again and again, as does a game's replay
def _begun(saved: str, bot: Agent | None, patient: bool) -> Future[Json]:
    """In a thread that does not keep the server from stopping, as an executor's would."""
    future: Future[Json] = Future()

    def work() -> None:
        try:
            future.set_result(advice(Replay.model_validate_json(saved), bot, patient))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def advice_so_far(replay: Replay, bot: Agent | None, patient: bool) -> Json:
    """`advice`, or after a short wait `thinking` alone."""
    try:
        return _begun(replay.model_dump_json(), bot, patient).result(WAIT_SECONDS)
    except TimeoutError:
        return {"thinking": True}


def advice(replay: Replay, bot: Agent | None, patient: bool = False) -> Json:
    """A sentence on a whole game against `bot`, and each costly move with its place in the replay.

    It is empty at a table with no exact values. Where they take long, it is `slow` alone, unless `patient`.
    """
    if bot is None or why_not(bot, replay.spec):
        return {}
    if not patient and not exact.is_cheap(replay.spec):
        return {"slow": True}
    with _one_at_a_time:
        review = review_replay(replay, PERSON, bot)
    costly = [each for each in review.mistakes[:MAX_MOVES] if each.regret >= WORTH_A_MENTION]
    summary = f"Your costliest {'moves' if costly[1:] else 'move'}, judged by what you could see:"
    if not costly:
        summary = "Well played: no move of yours cost even half a percent of your chance to win."
    if not review.moves:
        summary = "You had no move to choose in this game."
    return {"summary": summary, "moves": [_told(Rerun(replay), each) for each in costly]}


def _told(rerun: Rerun, mistake: Decision) -> Json:
    at = rerun.seek(mistake.step)
    asked = rerun.stage.ask(PERSON)
    label = {choice.action: choice.label for choice in asked.choices}
    values, digits = mistake.action_values, 0 if mistake.regret >= 0.03 else 1
    best, own = (f"{values[each]:.{digits}%}" for each in (mistake.best_action, mistake.action))
    verdict = (
        f"You chose {label[mistake.action]}. {label[mistake.best_action]} was better: "
        f"{best} chance to win, instead of {own}."
    )
    return {"at": at, "scene": asked.scene, "verdict": verdict}
