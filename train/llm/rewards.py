"""The reward for a reply to a row of a data set: minus the regret of the move that it names."""

from collections.abc import Mapping, Sequence
from typing import Any

from trevite.common.errors import FieldError, brief
from trevite.envs.drawing.replies import is_failed, plain_name, read_move, text_of

#: The reward for a reply with no legal move. A regret is at most 1, so this is below every legal move's.
INVALID_REWARD = -1.1

Message = Mapping[str, Any]
Completion = str | Message | Sequence[Message]


def reward(
    prompts: object = None,
    completions: Sequence[Completion] | None = None,
    *,
    moves: Sequence[Sequence[str]] | None = None,
    action_values: Sequence[Sequence[float]] | None = None,
    other_names: Sequence[Sequence[Sequence[str]]] | None = None,
    finish_reasons: Sequence[str | None] | None = None,
    **other_columns: object,
) -> list[float]:
    """For each completion, minus the win rate that its move gives away, or `INVALID_REWARD`.

    This is a reward function for TRL, which passes each column of `dataset` as a list with an item for each
    completion. A reply is read exactly as a `TextAgent` reads it.

    :param prompts: not used
    :param completions: each is a string, or a list of chat messages of which the assistant's last one counts
    :param moves: the column of that name
    :param action_values: the column of that name
    :param other_names: the column of that name
    :param finish_reasons: if they are known. A reply that ended with `"length"` was cut off, and has no move.
    """
    if not isinstance(completions, list | tuple):
        raise FieldError("completions", f"must be a list of replies, not {brief(completions)}")
    rows = len(completions)
    moves = _column("moves", moves, rows)
    action_values = _column("action_values", action_values, rows)
    other_names = _column("other_names", [[]] * rows if other_names is None else other_names, rows)
    finish_reasons = _column(
        "finish_reasons", [None] * rows if finish_reasons is None else finish_reasons, rows
    )

    rewards = []
    for row, completion in enumerate(completions):
        if is_failed(finish_reasons[row]):
            raise FieldError(("finish_reasons", row), "the call has failed, so it has no reward: ask again")
        by_name = _rewards_by_name(row, moves[row], action_values[row], other_names[row])
        name = read_move(_reply_in(completion, row), by_name, finish_reasons[row])
        rewards.append(INVALID_REWARD if name is None else by_name[name])
    return rewards


def _column(name: str, column: Sequence[Any] | None, rows: int) -> Sequence[Any]:
    if column is None:
        raise FieldError(name, "is required: pass on that column of the data set")
    if isinstance(column, str) or len(column) != rows:
        raise FieldError(name, f"needs an item for each of the {rows} completions, not {brief(column)}")
    return column


def _rewards_by_name(
    row: int, moves: Sequence[str], values: Sequence[float], other_names: Sequence[Sequence[str]]
) -> dict[str, float]:
    """The reward for each name that a reply may give, legal or not."""
    if isinstance(moves, str) or not len(moves):
        raise FieldError(("moves", row), f"must be the list of one row's legal moves, not {brief(moves)}")
    if len(values) != len(moves):
        raise FieldError(("action_values", row), f"needs a value for each of the {len(moves)} moves")
    best = max(values)
    rewards = {plain_name(move): float(value - best) for move, value in zip(moves, values, strict=True)}
    return rewards | {name: rewards.get(plain_name(move), INVALID_REWARD) for name, move in other_names}


def _reply_in(completion: Completion, row: int) -> str:
    if isinstance(completion, str):
        return completion
    try:
        messages = [completion] if isinstance(completion, Mapping) else completion
        replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
        return text_of(replies[-1]) if replies else ""
    except (TypeError, AttributeError, LookupError):
        problem = f"must be a string or a list of chat messages, not {brief(completion)}"
        raise FieldError(("completions", row), problem) from None
