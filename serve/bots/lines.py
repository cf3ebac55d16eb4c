"""A bot on standard input and output: one line of JSON in, one out."""

import json
from collections import deque
from collections.abc import Iterator, Mapping
from typing import BinaryIO, TextIO

from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.common.progress import doing
from trevite.serve.bots.protocol import Exchange, ask_either, refusal
from trevite.serve.limits import MAX_BYTES, read_json

MAX_READ = MAX_BYTES + len(b"\r\n")


def answer_lines(agents: Mapping[str, Agent], source: BinaryIO, sink: TextIO) -> None:
    """Answer every line that is not blank, until `source` ends. A bad line gets `{"error": ...}`."""
    for line in _lines(source):
        try:
            request = read_json(line)
        except InputError as error:
            reply: object = refusal(error)
        else:
            # A report costs as much as a move, so it is kept for lists. One move reports only if it compiles.
            is_list = isinstance(request, list) or (isinstance(request, dict) and "views" in request)
            with doing("Answering", shown=is_list):
                exchange = Exchange(request, agents, ask_either)
                deque(exchange.steps(), maxlen=0)
            reply = exchange.reply
        print(json.dumps(reply), file=sink, flush=True)


def _lines(source: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, only the start is given, and at once. The rest is never held."""
    while line := source.readline(MAX_READ):
        content = line.removesuffix(b"\n").removesuffix(b"\r")
        if len(content) > MAX_BYTES or content.strip():
            yield content
        while len(line) == MAX_READ and not line.endswith(b"\n"):
            line = source.readline(MAX_READ)
