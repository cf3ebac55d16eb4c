"""What is on show at a Salta cavallo table: the last card, the life that it moved and the turned cards."""

from trevite.envs.drawing.scene import BACK, Card, Scene, Sight, Spread
from trevite.envs.drawing.words import Phrases, tell
from trevite.envs.engine.cards import PACK

PHRASES: Phrases = {"card": "Seat {seat} gets {card}."}


def compose(scene: Scene, sight: Sight) -> None:
    turned = sight.view["turned"]
    scene.spreads += [
        Spread(f"Stock ({PACK - len(turned)})", [Card(BACK)], large=True),
        Spread("Turned", [Card(name) for name in turned]),
    ]
    scene.lines.append(f"Pot: {sight.view['pot']}")
    for place in scene.places:
        place.note = "dead" if place.playing and not place.holding else ""
    if events := sight.since_last("card"):
        card, payments = events[0], [event for event in events if event["type"] == "lives"]
        scene.places[card["seat"]].card = card["card"]
        scene.spreads.append(Spread("Last card", [Card(card["card"], marked=bool(payments))], large=True))
        scene.lines.append(" ".join(tell(event, PHRASES) for event in (card, *payments)))
        for payment in payments:
            scene.show_payment(payment)
