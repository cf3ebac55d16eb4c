"""A seat is told nothing that is hidden from it, and its view holds all that it observes.

No game says what it hides. Hidden are the undrawn cards, a card that was noted privately for another seat,
and whatever is dealt afresh in a position made from a view.
"""

import json

import numpy as np

from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.batch import Batch
from trevite.envs.drawing import render
from trevite.envs.engine.cards import CODES, NAMES
from trevite.envs.journal import Journal
from trevite.envs.live import LiveTable
from trevite.envs.views import read_view
from trevite.testing.moments import (
    Moment,
    SampleGames,
    difference,
    fork,
    movers,
    observation,
    played,
    require,
    same_cards,
)

COPIES = 4
DRAWN_UNTIL = 20  # steps, since a drawing goes through all the events so far


def _told_differently(first: LiveTable, second: LiveTable, seat: int) -> str:
    """The first thing that `seat` is told or shown differently at two tables, or "" if there is none."""
    if told := difference(first, second, seat, tuple(first.spec.observations)):
        return told
    drawn = first.table.steps < DRAWN_UNTIL and render(first, "ansi", seat) != render(second, "ansi", seat)
    return f"what is drawn for seat {seat}" if drawn else ""


def undrawn(moment: Moment) -> None:
    """Shuffling the undrawn cards changes nothing that a seat is told."""
    altered = fork(moment.live)
    table = altered.table
    rest = table.deck[max(table.drawn, table.stacked) : table.cards]
    rest[:] = moment.rng.sample(rest.tolist(), len(rest))
    table.rng = moment.rng.getrandbits(63)
    for seat in moment.seats():
        told = _told_differently(moment.live, altered, seat)
        require(not told, "leak", f"the hidden order of the undrawn cards changes {told}")


def private(moment: Moment) -> None:
    """Go back to where a private card was drawn, put an undrawn one in its place, and play the same moves."""
    live = moment.live
    table = moment.live.table
    rng = moment.rng
    course = [moment]
    while not (cards := _private_draws(course[0])) and course[0].before and len(course) <= live.spec.players:
        course.insert(0, course[0].before)
    spare = table.deck[table.drawn : table.cards].tolist()
    if not cards or not spare or any(earlier.live.table.drawn > table.drawn for earlier in course):
        return
    for card in rng.sample(cards, min(len(cards), COPIES)):
        other = rng.choice(spare)
        twin = _with_cards_swapped(course, card, other)
        names = (NAMES[card], NAMES[other])
        since = len(course[0].before.live.events(None)) if course[0].before else 0
        renamed = [_renamed(event, *names) for event in live.events(None, since)]
        if twin is None or twin.events(None, since) != renamed:
            continue  # the game took another course, which all may see
        for seat in moment.seats():
            if live.events(seat) == twin.events(seat):
                told = _told_differently(live, twin, seat)
                problem = f"whether another seat's hidden card is {' or '.join(names)} changes {told}"
                require(not told, "leak", f"{problem}. If that card has been shown, `note` a public event")


def _private_draws(moment: Moment) -> list[int]:
    """The drawn cards that are named in private events of the last step, if that step drew any."""
    live = moment.live
    table = moment.live.table
    before = moment.before
    if before and before.live.table.rng == table.rng:
        return []
    private = {kind.name for kind in live.spec.game.events.kinds if kind.private}
    events = live.events(None, len(before.live.events(None)) if before else 0)
    named = {CODES.get(value) for event in events if event["type"] in private for value in event.values()}
    return [card for card in table.deck[: table.drawn].tolist() if card in named]


def _with_cards_swapped(course: list[Moment], card: int, other: int) -> LiveTable | None:
    """The last of the moments, had the two cards changed places in the deck before the first."""
    before = course[0].before
    twin = fork((course[0].before or course[0]).live)
    if not before:
        twin.records = twin.spec.blank(journal=True)
        twin.journal = Journal()
        twin.records["kept"] = True
        twin.spec.kernels.prepare(twin.records, twin.seeds[0], twin.game_index)
    deck = twin.table.deck
    deck[:] = np.where(deck == card, other, np.where(deck == other, card, deck))
    if not before:
        twin.turn = int(twin.spec.kernels.begin(twin.records))
    for moment in ([before] if before else []) + course[:-1]:
        if twin.over:
            return None
        played(twin, moment.actions)
    return twin


def _renamed(event: Json, card: str, other: str) -> Json:
    return {key: {card: other, other: card}.get(value, value) for key, value in event.items()}


def views(moment: Moment) -> None:
    """A view is plain JSON, and a position made from it tells the seat the same."""
    live = moment.live
    for seat in moment.seats():
        view = live.view(seat)
        try:
            stored = json.loads(json.dumps(view))
        except TypeError as error:
            raise AssertionError(f"views: seat {seat}'s view is not plain JSON: {error}") from None
        require(stored == view, "views", f"seat {seat}'s view changes on its way through JSON\n{view}")
        try:
            twin = LiveTable.from_view(stored, moment.rng.getrandbits(63))
            for_a_bot = read_view(stored).observe()[0][0]
        except InputError as error:
            raise AssertionError(f"views: the game refuses its own view, with {error}\n{view}") from error
        twin.records["news"] = live.records["news"]
        told = difference(live, twin, seat, ("summary", "raw") if live.spec.game.raw else ("summary",))
        cause = "Either it leaks a hidden card, or `write_view`, `restore` or `deal_hidden` loses it"
        require(not told, "views", f"a round trip through a view changes {told}. {cause}\n{view}")
        require(twin.playing() == live.playing(), "views", f"a round trip changes who is in the game\n{view}")
        alike = np.array_equal(for_a_bot, observation(live, seat))
        require(
            alike,
            "views",
            f"`restore` alone, as a bot uses it, gives seat {seat} another observation\n{view}",
        )
        require(
            same_cards(live, twin), "conservation", f"a position made from a view has other cards\n{view}"
        )


def batch(trial: SampleGames) -> None:
    """`Batch.from_views` gives back the views that it was given."""
    close = (moment.live for game in trial.played for moment in game if moment.looked_at_closely)
    wanted = [live.view(seat) for live in close for seat in movers(live)[:1]]
    tables = Batch.from_views(wanted, COPIES, trial.seed)
    for table in range(tables.tables):
        view = wanted[table // COPIES]
        returned = tables.view(table, view["seat"])
        require(returned == view, "views", f"`Batch.from_views` turns the view\n{view}\ninto\n{returned}")


def tracker(moment: Moment) -> None:
    """The game's tracker follows the last step's events from one view to the next."""
    tracker = moment.live.spec.game.tracker
    live = moment.live
    if not tracker or not moment.before or live.over:
        return
    was = moment.before.live
    seat = moment.rng.choice(live.playing())
    standing = tracker.standing(was.view(seat))
    events = live.events(seat, len(was.events(seat)))
    follows = all(tracker.follow(standing, event) for event in events)
    now = tracker.standing(live.view(seat))
    require(
        follows and standing == now, "tracker", f"the events {events} lead to {standing}, and not to {now}"
    )
