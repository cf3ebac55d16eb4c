"""Names for players and cards."""

from trevite.envs.spec import Spec

# Short enough for a table of 30 on a phone.
NAMES = (
    *("Primo", "Ada", "Ugo", "Nina", "Leo", "Rita", "Gino", "Eva", "Ciro", "Pia", "Aldo", "Lia", "Ivo"),
    *("Dora", "Enzo", "Mia", "Vito", "Olga", "Tano", "Sara", "Remo", "Tea", "Nino", "Gaia", "Ezio"),
    *("Vera", "Lino", "Ida", "Zeno", "Cora"),
)
SUITS = {
    "italian": {"D": "di denari", "C": "di coppe", "S": "di spade", "B": "di bastoni"},
    "french": {"D": "of diamonds", "C": "of hearts", "S": "of spades", "B": "of clubs"},
}
COURTS = {"italian": ("Asso", "Fante", "Cavallo", "Re"), "french": ("Ace", "Jack", "Queen", "King")}


def seat_name(seat: int) -> str:
    lap, place = divmod(seat, len(NAMES))
    return f"{NAMES[place]} {lap + 1}" if lap else NAMES[place]


def king_rank(spec: Spec) -> int:
    return int(getattr(spec.rules, "ranks", 10))


def rank_of(card: str) -> int:
    return int(card[:-1])


def card_name(card: str, spec: Spec) -> str:
    king, faces = king_rank(spec), spec.rules.faces
    named = dict(zip((1, king - 2, king - 1, king), COURTS[faces], strict=True))
    return f"{named.get(rank_of(card), rank_of(card))} {SUITS[faces][card[-1]]}"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def lives(count: int) -> str:
    return "a life" if count == 1 else f"{count} lives"


def cards(count: int) -> str:
    return "1 card" if count == 1 else f"{count} cards"
