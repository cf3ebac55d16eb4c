"""Views, networks and servers for the tests of bots."""

import io
import itertools
import json
import os
import subprocess
import sys
from unittest import mock

import numpy as np
from cli import trevite

from trevite.agents.kinds.network import Network
from trevite.agents.loading import resolve
from trevite.agents.play.seating import Seating
from trevite.envs.engine.sampling import SEAT_MASK
from trevite.envs.live import LiveTable
from trevite.serve.positions import real_positions

STOP = {
    "game": "stop",
    "seat": 1,
    "dealer": 3,
    "lives": [3, 3, 2, 1],
    "held": [7, 2],
    "calls": ["swap", None, None, None],
}
GIARDINO = {
    "game": "giardino_fiorito",
    "seat": 0,
    "dealer": 1,
    "lives": [3, 2],
    "flower": "rose",
    "turned": ["3C", "5B"],
}
SALTA = {"game": "salta_cavallo", "seat": 0, "dealer": 2, "lives": [3, 0, 4], "turned": ["8D"]}
MANACCIA = {"game": "manaccia", "seat": 0, "stacks": [39, 38], "pile": 3, "count": 3, "glimpses": [0.4, 1.9]}
VIEWS = [STOP, GIARDINO, SALTA, MANACCIA]


def samples(spec, count, seed=0):
    return real_positions(spec, count, seed)


def random_network(spec, slots=None, activation="relu", memory=0, variants=()):
    """Its probabilities are mixed, and move with every feature that it reads."""
    rng, inputs = np.random.default_rng(0), spec.layout.size(slots or spec.slots)

    def layer(wide, narrow):
        return rng.normal(size=(wide, narrow)) / wide**0.5, rng.normal(size=narrow)

    layers = [layer(*sizes) for sizes in itertools.pairwise([inputs + memory, 32, 16, len(spec.moves)])]
    gru = [layer(inputs, 3 * memory), layer(memory, 3 * memory)] if memory else ()
    return Network(spec, layers, activation, gru=gru, variants=variants)


def bot(lines, *arguments):
    """The answers of `trevite bot` to `lines`: bytes as they are, and anything else as a line of JSON."""
    typed = b"".join(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n" for line in lines)
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed))):
        outcome = trevite("bot", *arguments)
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def without_torch(folder):
    """An environment in which any import of torch ends the process, whoever tries to catch the failure."""
    (folder / "torch.py").write_text("import os\nos._exit(99)\n")
    kept = {
        key: value for key, value in os.environ.items() if key not in ("PYTHONUNBUFFERED", "TREVITE_TOKEN")
    }
    return kept | {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), kept.get("PYTHONPATH")]))}


def decisions(spec, player="expert@1", seed=0, seats=None, most_steps=None):
    """Each request of one game in which `player` has every seat, with what it was played by in a batch."""
    live, heard, found = LiveTable(spec), [0] * spec.players, []
    live.reset(seed)

    def watch(asked):
        for seat, probabilities in zip((asked.rows & SEAT_MASK).tolist(), asked.probabilities, strict=True):
            if seats is None or seat in seats:
                events = live.events(seat, heard[seat])
                heard[seat] += len(events)
                found.append((live.view(seat), events, probabilities.copy()))

    seating = Seating(live, [resolve(player, spec)], lambda *_: [[0] * spec.players], watch)
    while not live.over and (most_steps is None or len(live.history) < most_steps * spec.movers):
        seating.step()
    return found


def in_node(folder, requests):
    """The answers of an exported module. A request with `"memory": true` gets its seat's last one."""
    script = """
        import * as bot from "./bot.mjs";
        import { readFileSync } from "node:fs";
        const kept = {};
        console.log(JSON.stringify(JSON.parse(readFileSync(0)).map((request) => {
          try {
            if (request?.memory === true) request.memory = kept[JSON.stringify(request.seat)];
            const answer = request?.card === undefined ? bot.move(request) : bot.react(request);
            kept[JSON.stringify(request.seat)] = answer.memory;
            return answer;
          } catch (error) {
            if (!(error instanceof bot.InputError)) throw error;
            return { error: error.message, field: error.field };
          }
        })));
    """
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, cwd=folder, input=json.dumps(requests), text=True))
