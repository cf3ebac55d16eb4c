"""Events as sentences about seats and card codes, and those sentences retold for people at a table."""

import re
from collections.abc import Callable, Iterable, Mapping

from trevite.common.types import Json
from trevite.common.words import counted
from trevite.envs.engine.cards import RE
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

# By an event's type: a template over its fields, or a function of it.
Phrases = Mapping[str, str | Callable[[Json], str]]

# Short enough for a table of 30 on a phone.
NAMES = (
    *("Primo", "Ada", "Ugo", "Nina", "Leo", "Rita", "Gino", "Eva", "Ciro", "Pia", "Aldo", "Lia", "Ivo"),
    *("Dora", "Enzo", "Mia", "Vito", "Olga", "Tano", "Sara", "Remo", "Tea", "Nino", "Gaia", "Ezio"),
    *("Vera", "Lino", "Ida", "Zeno", "Cora"),
)
SUITS = {"D": "denari", "C": "coppe", "S": "spade", "B": "bastoni"}
FRENCH = {"Asso": "Ace", "Fante": "Jack", "Cavallo": "Queen", "Re": "King", "di": "of"}
FRENCH |= {"denari": "diamonds", "coppe": "hearts", "spade": "spades", "bastoni": "clubs"}
IRREGULAR = {"is": "are", "has": "have", "was": "were"}
THIRD_PERSON_ENDING = re.compile(r"(?:(?<=ss|sh|ch)|(?<=[ox]))es$|s$")  # of "passes", "goes" and "pays"


def lives(count: int) -> str:
    """Such as "1 life"."""
    return counted(count, "life", "lives")


def cards(count: int) -> str:
    """Such as "3 cards"."""
    return counted(count, "card")


def listed(names: Iterable[str]) -> str:
    """Such as "Ada, Ugo and Nina"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _payment(event: Json) -> str:
    receiver = "the pot" if event["to"] is None else f"seat {event['to']}"
    return f"Seat {event['seat']} pays {lives(event['amount'])} to {receiver}."


SHARED: Phrases = {
    "shuffle": "Seat {dealer} shuffles.",
    "out": "Seat {seat} leaves the game.",
    "end": lambda event: "The game is cut short." if event["truncated"] else "The game is over.",
    "lives": _payment,
}


def tell(event: Json, phrases: Phrases) -> str:
    """An event as a sentence. One that has no phrase is told as its type and fields."""
    phrase = phrases.get(event["type"]) or SHARED.get(event["type"])
    if phrase is None:
        fields = ", ".join(f"{name} {value}" for name, value in event.items() if name != "type")
        return f"{event['type']}: {fields}" if fields else str(event["type"])
    return phrase.format_map(event) if isinstance(phrase, str) else phrase(event)


def timed(events: list[Json], slap_ms: Mapping[int, float] | None) -> list[Json]:
    """One step's events, with each person's true time, by seat. The rules know only the nearest step."""
    return [event | {"slap_ms": slap_ms} for event in events] if slap_ms else events


def result_of(live: LiveTable) -> str:
    """How the game ended, or nothing while it goes on."""
    if not live.over:
        return ""
    left = live.playing()
    if not left:  # under a house rule
        return "The last players go out together, and share the result"
    if len(left) > 1:
        return f"Cut short, with {len(left)} players still in"
    return f"Seat {left[0]} {'wins' if live.spec.game.last_wins else 'loses'}"


def seat_name(seat: int) -> str:
    """What a bot in that seat is called. Beyond the list, the names begin again with a number."""
    lap, index = divmod(seat, len(NAMES))
    return f"{NAMES[index]} {lap + 1}" if lap else NAMES[index]


def king_rank(spec: Spec) -> int:
    """A longer pack moves the King up. A shorter one has lost its highest cards."""
    return max(RE, int(getattr(spec.rules, "ranks", RE)))


def rank_of(card: str) -> int:
    """The rank in a code such as "10D"."""
    return int(card[:-1])


def card_name(card: str, spec: Spec) -> str:
    """Such as "Re di denari", or with French faces "King of diamonds"."""
    rank = rank_of(card)
    king = king_rank(spec)
    courts = {1: "Asso", king - 2: "Fante", king - 1: "Cavallo", king: "Re"}
    return _in_faces(f"{courts.get(rank, rank)} di {SUITS[card[-1]]}", spec)


def _in_faces(text: str, spec: Spec) -> str:
    if spec.rules.faces != "french":
        return text
    return re.sub(r"\w+", lambda word: FRENCH.get(word[0], word[0]), text)


def _second_person_verb(verb: re.Match[str]) -> str:
    if verb[0] in IRREGULAR:
        return IRREGULAR[verb[0]]
    return THIRD_PERSON_ENDING.sub("", verb[0])


def _second_person(sentence: re.Match[str]) -> str:
    """Turn "Seat 0 finds 10D, and keeps their card" into "You find 10D, and keep your card"."""
    predicate = re.sub(r"(?:^|(?<=, and ))\w+", _second_person_verb, sentence["predicate"])
    return "You " + re.sub(r" (?:his|their) ", " your ", predicate)


def _person_first(seats: list[str], person: int | None) -> str:
    """A list of seats that opens a sentence."""
    others = [f"seat {seat}" for seat in seats if seat != str(person)]
    return listed(["You", *others] if str(person) in seats else others)


def retell(text: str, spec: Spec, person: int | None) -> str:
    """A sentence about seats and card codes, in the words of the people at the table.

    "Seat 0 pays seat 1 for 10D" becomes "You pay Ada for the Re di denari", if seat 0 is the `person`.
    """
    text = _in_faces(text, spec)
    text = re.sub(rf"\bSeat {person} (?P<predicate>[^.!?]*)", _second_person, text)
    text = re.sub(r"\bSeats (\d+(?:, \d+)+)", lambda seats: _person_first(seats[1].split(", "), person), text)
    text = re.sub(rf"\bseat {person}\b", "you", text)
    text = re.sub(r"\b[Ss]eat (\d+)", lambda seat: seat_name(int(seat[1])), text)
    return re.sub(r"\b(?:card )?(\d\d?[DCSB])\b", lambda card: f"the {card_name(card[1], spec)}", text)
