"""One whole game as text: what each mover observed, the moves, the events and the rewards.

`python tests/support/playthrough.py` rewrites the golden files. A change in them is a new game version.
"""

import textwrap
from pathlib import Path

import numpy as np
from tables import GAMES

from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

GOLDEN = Path(__file__).parents[1] / "fixtures" / "playthroughs"
# By game: players, rules, seed and moves. The moves repeat, and a masked one gives way to its fallback.
SCRIPTS = {
    "stop": (3, {"lives": 2}, 1, [1, 1, 0, 1, 0, 1, 1]),
    "giardino_fiorito": (3, {"lives": 3}, 1, [0, 3, 1, 3, 0, 5, 0]),
    "salta_cavallo": (3, {"lives": 2}, 1, [0]),
    "manaccia": (3, {"decks": 1, "ticks": 2, "noise": 0.5, "max_steps": 40}, 1, None),
}
DEFAULT_SCRIPT = 3, {"max_steps": 40}, 1, [0, 1, 0]
SURE = 0.8  # without a list of moves, slap once the glimpses sum past this


def features(declared, values):
    """The features that are not zero, with a one-hot as the place of its 1, counted from 1."""
    for feature in declared:
        own = values[feature.offset : feature.offset + feature.size]
        if "one-hot" in feature.meaning and own.any():
            yield f"{feature.name}=#{own.argmax() + 1}"
        elif own.any():
            yield f"{feature.name}={','.join(f'{value:.3g}' for value in own)}"


def observed(layout, observation):
    slots = observation[layout.head_size :].reshape(-1, layout.slot_size)
    parts = [features(layout.head_features, observation), *(features(layout.slot_features, s) for s in slots)]
    return " | ".join(filter(None, map(" ".join, parts)))


def wrapped(text):
    return textwrap.fill(text, 110, initial_indent="  ", subsequent_indent=" " * 6)


def told(events):
    said = (
        " ".join([event.pop("type"), *(f"{key}={value}" for key, value in event.items())]) for event in events
    )
    return wrapped("; ".join(said))


def playthrough(game):
    players, rules, seed, moves = SCRIPTS.get(game, DEFAULT_SCRIPT)
    live = LiveTable(spec := Spec.of(game, players, rules))
    live.reset(seed)
    lines, step, known = (
        [f"{spec.game.id}: {spec}, seed {seed}", told(live.events(None))],
        0,
        len(live.events(None)),
    )
    while not live.over:
        lines.append(f"step {step}")
        for seat in live.playing() if spec.game.simultaneous else [live.turn]:
            observation, mask = live.observe(seat)
            wish = moves[step % len(moves)] if moves else int(sum(live.view(seat)["glimpses"]) > SURE)
            action = live.actions[seat % spec.movers] = spec.kernels.allowed(live.records, seat, wish)
            move = f"mask {''.join(map(str, mask))}, plays {spec.moves[action]}"
            lines.append(wrapped(f"seat {seat} sees {observed(spec.game.layout, observation)}; {move}"))
        paid, events = live.step(), live.events(None, known)
        step, known = step + 1, known + len(events)
        lines += [told(events)] if events else []
        lines += [f"  rewards {(np.round(live.rewards, 3) + 0).tolist()}"] if paid else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    GOLDEN.mkdir(exist_ok=True)
    for each in GAMES:
        (GOLDEN / f"{each}.txt").write_text(playthrough(each), encoding="utf-8")
