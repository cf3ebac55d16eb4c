"""The browser's back end: acts as the JSON that the page draws. The page knows no rule."""

from dataclasses import asdict

from trevite.common.types import Json
from trevite.envs.drawing.scene import BACK, Choice, Flight, Middle, Prompt, Scene, Tone
from trevite.envs.drawing.scene import Spot as Place
from trevite.serve.table.sitting import Act

# For the stages in `STAGES`.
__all__ = ["BACK", "Choice", "Flight", "Middle", "Place", "Prompt", "Scene", "Tone"]


def sent(act: Act) -> Json:
    prompt = act.prompt and vars(act.prompt) | {"scene": drawn(act.prompt.scene)}
    return {"scenes": list(map(drawn, act.scenes)), "prompt": prompt, "over": act.over, "number": act.number}


def drawn(scene: Scene) -> Json:
    def seat_that(is_so: str) -> int | None:
        return next((seat for seat, place in enumerate(scene.places) if getattr(place, is_so)), None)

    seats = [
        {"lives": None, "stack": None, "lives" if scene.unit == "lives" else "stack": place.holding}
        | {"card": place.card, "says": place.note, "tone": place.tone, "out": not place.playing}
        for place in scene.places
    ]
    shown = {"text": scene.text, "beats": scene.beats, "dealer": seat_that("dealer")}
    shown |= {"active": seat_that("to_move"), "seats": seats, "middle": vars(scene.middle)}
    return shown | {"spreads": list(map(asdict, scene.spreads)), "flights": list(map(vars, scene.flights))}
