"""What is on show at a Giardino fiorito table: the flower, the last bet and the turned cards."""

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Scene, Sight, Spread
from trevite.envs.drawing.words import Phrases, tell
from trevite.envs.engine.cards import CODES, PACK
from trevite.envs.giardino_fiorito.table import (
    FLOWERS,
    POT,
    POT_CARDS,
    SET_ASIDE,
    SIDE,
    SIDE_CARDS,
    SIDE_NAMES,
)


def _flower(event: Json) -> str:
    first, second = SIDE_NAMES[FLOWERS.index(event["flower"])]
    return f"The flower is {event['flower']}: side 0 is {first}, side 1 is {second}."


def _card(event: Json) -> str:
    side = "a pot card" if event["side"] is None else f"side {event['side']}"
    return f"The card is {event['card']}: {side}."


PHRASES: Phrases = {"flower": _flower, "bet": "Seat {seat} stakes {stake} on side {side}.", "card": _card}


def compose(scene: Scene, sight: Sight) -> None:
    view = sight.view
    flower, turned = FLOWERS.index(view["flower"]), view["turned"]
    seen = [SIDE[CODES[name], flower] for name in turned]
    sides = [f"{name} {SIDE_CARDS - seen.count(side)}" for side, name in enumerate(SIDE_NAMES[flower])]
    scene.spreads += [
        Spread(f"Stock ({PACK - SET_ASIDE - len(turned)})", [Card(BACK)], large=True),
        Spread("Turned", [Card(name) for name in turned]),
    ]
    scene.lines += [
        f"Flower: {view['flower']}. Pot: {view['pot']}",
        f"Unseen: {', '.join(sides)}, pot cards {POT_CARDS - seen.count(POT)}",
    ]
    if events := sight.since_last("bet"):
        # The last bet belongs to the flower before, if a new one has begun since.
        _last_bet(scene, events, flower - any(event["type"] == "flower" for event in events))


def _last_bet(scene: Scene, events: list[Json], flower: int) -> None:
    bet, card, payment = events[:3]
    scene.spreads.append(Spread("Last card", [Card(card["card"], marked=card["side"] is None)], large=True))
    side = SIDE_NAMES[flower][bet["side"]]
    scene.lines.append(f"Seat {bet['seat']} staked {bet['stake']} on {side}. {tell(payment, PHRASES)}")
    scene.show_payment(payment)
