"""What `eval`, `review` and `tournament` do with a language model's replies: keep them, and count them."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from trevite.agents.answers import ANSWERS, Answers
from trevite.agents.base import Agent
from trevite.agents.kinds.text import text_agents
from trevite.common.errors import InputError
from trevite.common.folders import contents, reserve
from trevite.common.types import Json
from trevite.envs.spec import Spec


@contextlib.contextmanager
def kept_answers(
    out: str | os.PathLike[str] | None, resume: bool, seated: Sequence[Agent], spec: Spec, seed: int
) -> Iterator[Answers]:
    """Hold `out`, which must be empty or, to `resume`, hold the answers of these very games.

    Without `out`, the replies are only counted.
    """
    if out is None:
        if resume:
            raise InputError("--resume needs --out, the folder to go on in")
        yield Answers()
        return
    with reserve(out, "") as folder:
        names = contents(folder)
        if names and not (resume and ANSWERS in names):
            advice = "add --resume, or choose another --out" if ANSWERS in names else "choose another --out"
            raise InputError(f"{folder} is not empty: {advice}")
        yield answers_in(folder, seated, spec, seed)


def answers_in(folder: Path, seated: Sequence[Agent], spec: Spec, seed: int) -> Answers:
    """The answers in a reserved folder. Those of other models, or of other games, are refused."""
    settings: Json = {
        "agents": [agent.name for agent in seated],
        "game": spec.game.id,
        "players": spec.players,
        "rules": spec.options,
        "seed": seed,
    }
    return Answers(folder, settings, [agent.model_identity() for agent in text_agents(seated)])


def invalid_rate(answers: Answers, agents: Sequence[Agent]) -> float | None:
    """The share of the replies of `agents` that named no legal move, or None if they gave no reply.

    A mixture's moves that no language model made are left out.
    """
    return answers.invalid_rate(text_agents(agents))


def invalid_sentence(rate: float, whose: str) -> str:
    """For a report, with `whose` as in "its" or "the opponents'"."""
    share = "Under 0.1%" if 0 < rate < 0.0005 else f"{rate:.1%}"
    return f"{share} of {whose} replies had no legal move, and got a random one."
