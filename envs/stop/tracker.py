"""How the events of Stop lead from one view to the next."""

from trevite.common.types import Json
from trevite.envs.engine.tracking import Tracker, follow_lives


def _standing(view: Json) -> Json:
    shown_later = sum(call is not None for call in view["calls"])
    lists = {key: list(view[key]) for key in ("lives", "held", "calls")}
    return lists | {"seat": view["seat"], "dealer": view["dealer"], "open": shown_later}


def _follow(standing: Json, event: Json) -> bool:
    kind = event["type"]
    seat = event.get("seat")
    if kind == "shuffle":
        standing.update(held=[], calls=[None] * len(standing["calls"]))
    elif kind in ("deal", "exchange"):
        standing["held"].append(int((event.get("got") or event["card"])[:-1]))
    elif kind in ("call", "stop"):
        standing["calls"][seat] = event.get("call", "stop")
        standing["open"] += 1
    elif kind == "showdown":
        standing["open"] -= 1
        return bool(seat != standing["seat"] or standing["held"][-1:] == [int(event["card"][:-1])])
    return follow_lives(standing, event)


def _has_moved(view: Json, events: list[Json]) -> bool:
    """Only a King's holder misses his turn, and he loses no life unless all do."""
    called = any(event["type"] == "call" and event["seat"] == view["seat"] for event in events)
    return called or bool(not events and view["lives"][view["seat"]] < max(view["lives"]))


TRACKER = Tracker(_standing, _follow, _has_moved)
