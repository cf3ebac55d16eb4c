"""What is on show at a Stop table: hands, calls, the stock and the last showdown."""

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Scene, Sight, Spread
from trevite.envs.drawing.words import Phrases, tell
from trevite.envs.engine.cards import NAMES

PHRASES: Phrases = {
    "deal": "Seat {seat} gets {card}.",
    "call": "Seat {seat} says {call}.",
    "stop": "Seat {seat} shows {card}: stop!",
    "stock_king": "Seat {seat} finds {card} on the stock, and keeps his card.",
    "exchange": "Seat {seat} gives {gave} for {got}.",
    "showdown": "Seat {seat} shows {card}.",
}


def compose(scene: Scene, sight: Sight) -> None:
    scene.king = sight.view["rules"]["ranks"]
    for place, call in zip(scene.places, sight.view["calls"], strict=True):
        place.card, place.note = BACK if place.playing else None, call or ""
    stock = NAMES.get(sight.table.stock, BACK) if sight.table is not None else BACK
    scene.spreads.append(Spread("Stock", [Card(stock)], large=True))
    scene.lines.append(f"Pot: {sight.view['pot']}")
    for event in sight.since_last("shuffle"):
        _show(scene, sight, event)
    _last_showdown(scene, sight)


def _show(scene: Scene, sight: Sight, event: Json) -> None:
    """Turn up the card that an event of this round lets the viewer see."""
    if event["type"] in ("deal", "stop", "showdown"):
        scene.places[event["seat"]].card = event["card"]
    elif event["type"] == "exchange":
        scene.places[event["seat"]].card = event["got"]
        if sight.seat is not None:
            scene.spreads.append(Spread("Given away", [Card(event["gave"])], large=True))


def _last_showdown(scene: Scene, sight: Sight) -> None:
    after = sight.since_last("showdown")
    if not after:
        return
    before = sight.events[: len(sight.events) - len(after) + 1]
    shown: list[Json] = []
    while before and before[-1]["type"] == "showdown":
        shown.insert(0, before.pop())
    losers = sorted(event["seat"] for event in after if event["type"] == "lives")
    cards = [Card(event["card"], str(event["seat"]), event["seat"] in losers) for event in shown]
    scene.spreads.append(Spread("Last showdown", cards))
    if before and before[-1]["type"] in ("stop", "stock_king"):
        scene.lines.append(f"Last round: {tell(before[-1], PHRASES)}")
    if len(losers) > 1:
        scene.lines.append(f"Seats {', '.join(map(str, losers))} each lost a life.")
    else:
        scene.lines.append(f"Seat {losers[0]} lost a life." if losers else "All tied, so nobody lost a life.")
    for seat in losers:
        scene.places[seat].marked = True
