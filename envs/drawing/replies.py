"""The move in a language model's reply. Agents, the text environment and the reward all read it here."""

import re
from collections.abc import Collection, Mapping
from typing import Any

# Servers have many finish reasons, such as "max_output_tokens" and "network_error", so a part of one decides.
# With these, the model was stopped before it had finished.
CUT_OFF = re.compile(
    "length|max_|limit|context|incomplete|truncat|filter|safety|recitation|sensitive|repetition"
)
# With these, the call failed. Such a reply is not the model's, and is never scored.
FAILED = re.compile("error|fail|abort|cancel|interrupt|time_?out|timed_out|overload|rate_limit|insufficient")

_THINKING_TAG = r"(?:\w+[:_])?(?:think|thinking|thought|thoughts|reasoning|scratchpad|analysis|reflection)"
THINKING_STARTS = re.compile(
    rf"<{_THINKING_TAG}(?:\s[^<>]*)?>|\[think]|◁think▷|<\|channel\|?>(?:analysis|thought)"
    r"|<\|(?:begin_of_thought|start_thinking|inner_prefix)\|>"
)
THINKING_ENDS = re.compile(
    rf"</{_THINKING_TAG}\s*>|\[/think]|◁/think▷|<\|channel\|>final|<channel\|>|assistantfinal"
    r"|<\|(?:end_of_thought|end_thinking|inner_suffix)\|>"
)

BRACKETS = re.compile(r"\[([^][]*)]")
ORNAMENTS = re.compile(r"[\s\\*_`\"',.:!\u2018\u2019\u201c\u201d]+")  # that a model puts in or around a move
# What stands between two items of a list: spaces, commas, bullets, labels such as "2." or "(b)", and "or".
LIST_SEPARATOR = re.compile(r"(?:[\s\\*_`\"',;/|\u2022+-]|\b(?:or|and|vs\.?|versus)(?!\w)|\(?\b[a-z\d][.)])*")


def read_move(reply: str, names: Collection[str], finish_reason: str | None = None) -> str | None:
    """The last of `names` that `reply` gives in square brackets, or None.

    A reply that was cut off names no move. Neither does the model's thinking, nor a list of several moves,
    such as an echo of the legal ones.

    :param names: of the legal and the illegal moves, each as `plain_name` gives it
    :param finish_reason: why the model stopped, as its server says
    """
    if is_cut_off(finish_reason):
        return None
    groups = _adjacent_moves(_without_thinking(reply.casefold()), names)
    single_moves = [group[0] for group in groups if len(group) == 1]
    return single_moves[-1] if single_moves else None


def text_of(message: Mapping[str, Any]) -> str:
    """The answer in a chat message. Its content may be a list of parts, of which some are thinking."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError("a message's content is a string or a list of parts")
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    answers = [part for part in parts if part.get("type", "text") in ("text", "output_text")]
    return "".join(part["text"] for part in answers if not part.get("thought"))


def is_cut_off(finish_reason: str | None) -> bool:
    return finish_reason is not None and bool(CUT_OFF.search(finish_reason.lower()))


def is_failed(finish_reason: str | None) -> bool:
    return finish_reason is not None and bool(FAILED.search(finish_reason.lower()))


def plain_name(move: str) -> str:
    """A move's name in lower case, without quotes, emphasis or punctuation."""
    return ORNAMENTS.sub(" ", move.casefold()).strip()


def _without_thinking(reply: str) -> str:
    """The first thinking may lack its start, which a chat template can write, and the last its end."""
    *closed, last = THINKING_ENDS.split(reply)
    answer = ""
    for text in closed:
        start = THINKING_STARTS.search(text)
        answer = f"{answer}{text[: start.start()]}\n\n" if start else ""
    return answer + THINKING_STARTS.split(last)[0]


def _adjacent_moves(text: str, names: Collection[str]) -> list[list[str]]:
    """The moves in `text`, grouped where they stand side by side as the items of a list do.

    No list has a move twice, so `[keep] [swap] [swap]` is a list and then a move.
    """
    groups: list[list[str]] = []
    previous_end = 0
    for brackets in BRACKETS.finditer(text):
        name = plain_name(brackets[1])
        if name not in names:
            continue
        between = text[previous_end : brackets.start()]
        is_adjacent = LIST_SEPARATOR.fullmatch(between) and "\n\n" not in between
        if groups and is_adjacent and name not in groups[-1]:
            groups[-1].append(name)
        else:
            groups.append([name])
        previous_end = brackets.end()
    return groups
