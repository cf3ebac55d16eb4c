"""What is on show at a Manaccia table: stacks, the open card, the cards seen, and the last slaps."""

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Card, Scene, Sight, Spread, counted
from trevite.envs.drawing.words import Phrases
from trevite.envs.engine.cards import NAMES
from trevite.envs.manaccia.table import FIRST_SLAP_MS, TICK_MS

CARDS_SHOWN = 10
WHY = {"slowest": "the slowest", "false_slap": "a false slap", "wrong_number": "a wrong number"}


def _delay(step: int) -> str:
    return f"{FIRST_SLAP_MS + TICK_MS * step} ms"


def _take(event: Json) -> str:
    return f"Seat {event['seat']} takes {counted(event['cards'], 'card', 'cards')}: {WHY[event['reason']]}."


PHRASES: Phrases = {
    "say": "Seat {seat} says {number}.",
    "turn": "Seat {seat} turns a card on {count}.",
    "card": lambda event: f"It was {event['card']}{': a match!' if event['match'] else '.'}",
    "slap": lambda event: f"Seat {event['seat']} slapped at {_delay(event['step'])}.",
    "take": _take,
}


def compose(scene: Scene, sight: Sight) -> None:
    view = sight.view
    scene.unit, scene.clockwise = "cards", True
    for place in scene.places:
        place.card = BACK if place.holding else None
    scene.lines.append(f"Pile: {counted(view['pile'], 'card', 'cards')}")
    if not view["over"]:
        scene.places[view["turner"]].to_move = True
        if view["speaking"]:
            scene.lines.append(f"Seat {view['turner']} must say the number after {view['count']}.")
        else:
            _open_window(scene, sight)
    _seen_in_pile(scene, sight)
    _last_take(scene, sight)


def _open_window(scene: Scene, sight: Sight) -> None:
    view, table = sight.view, sight.table
    name = BACK if table is None else NAMES[table.deck[table.pile_last]]
    scene.spreads.append(Spread(f"Count {view['count']}", [Card(name)], large=True))
    if table is not None:
        for place, slapped in zip(scene.places, table.slapped.tolist(), strict=False):
            place.note = "slap!" if slapped else ""
    elif view["glimpses"]:
        scene.places[view["seat"]].note = "slap!" if view["slapped"] else ""
        scene.lines.append(f"Glimpses: {', '.join(f'{glimpse:+.1f}' for glimpse in view['glimpses'])}")


def _seen_in_pile(scene: Scene, sight: Sight) -> None:
    cards, count = [], ""
    for event in sight.since_last("take") or sight.events:
        if event["type"] == "turn":
            count = str(event["count"])
        elif event["type"] == "card":
            cards.append(Card(event["card"], count))
    scene.spreads.append(Spread("Seen in this pile, by count", cards[-CARDS_SHOWN:]))


def _last_take(scene: Scene, sight: Sight) -> None:
    after = sight.since_last("take")
    if not after:
        return
    take, before = after[0], sight.events[: -len(after)]
    slaps = {}
    while before and before[-1]["type"] == "slap":
        slap = before.pop()
        slaps[slap["seat"]] = slap["step"]
    for card in before[-1:]:
        scene.spreads.append(Spread("Last taken", [Card(card["card"], marked=card["match"])], large=True))
    scene.lines.append(f"Last pile: {_take(take)}")
    scene.places[take["seat"]].marked = True
    for seat, step in slaps.items():
        scene.places[seat].note = scene.places[seat].note or _delay(step)
