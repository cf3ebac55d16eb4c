"""Views, networks and servers for the tests of bots."""

import io
import itertools
import json
import os
import sys
from unittest import mock

import numpy as np
from cli import trevite

from trevite.agents.stored.network import Network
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
    return list(itertools.islice(real_positions(spec, seed), count))


def random_network(spec, slots=None, activation="relu"):
    """Its probabilities are mixed, and move with every feature that it reads."""
    rng = np.random.default_rng(0)
    sizes = [spec.game.layout.size(slots or spec.slots), 32, 16, len(spec.moves)]
    layers = [
        (
            (rng.normal(size=(wide, narrow)) / wide**0.5).astype(np.float32),
            rng.normal(size=narrow).astype(np.float32),
        )
        for wide, narrow in itertools.pairwise(sizes)
    ]
    return Network(spec, layers, activation)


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
