"""`check_game` passes every sound game, and names the fault of a broken one."""

import dataclasses
import itertools
import random

import numba
import pytest
from registered import example_games, own_registry  # noqa: F401
from tables import every_game

from trevite import envs
from trevite.envs import engine, registry
from trevite.envs.engine import draw, lives, rank
from trevite.envs.engine.cards import peek
from trevite.envs.manaccia import rules as manaccia
from trevite.envs.stop import observation, position
from trevite.envs.stop import rules as stop
from trevite.envs.stop.table import STOPPED
from trevite.testing import check_game

NUMBERS = itertools.count()


@pytest.mark.slow
@every_game
def test_a_shipped_game_passes(game):
    check_game(game, games=2)


@pytest.fixture
def toy(example_games, monkeypatch):  # noqa: F811
    """The example game. Games made from here on run as plain Python, which spares compiling each."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    return example_games["GAME"]


def changed(game, **fields):
    name = f"changed_{next(NUMBERS)}"
    envs.register(dataclasses.replace(game, name=name, **fields))
    return name


def then(first, second):
    return lambda *arguments: (first(*arguments), second(*arguments))[0]


def set_field(name, value):
    return lambda table, *_: setattr(table, name, value(table))


def set_item(values, place, value):
    values[place] = value


@pytest.mark.slow
def test_an_outside_game_passes_with_no_hints(toy):
    check_game(changed(toy), games=2)


def after_a_step(fault):
    return lambda toy: {"step": then(toy.step, lambda table, actions: fault(table))}


def observing(value):
    return lambda toy: {"observe": then(toy.observe, lambda table, seat, out: set_item(out, 3, value(table)))}


def in_views(**keys):
    def write(toy):
        return lambda table, seat: toy.write_view(table, seat) | {k: f(table) for k, f in keys.items()}

    return lambda toy: {"write_view": write(toy)}


def unreset(toy):
    def prepare(table):
        pot = table.pot
        toy.prepare(table)
        table.pot = pot

    return {"prepare": prepare}


FAULTS = [
    (after_a_step(set_field("pot", lambda table: 0)), "conservation: lives and pot made 6 .* now make 5"),
    (after_a_step(lambda table: set_item(table.deck, 39, 4)), "conservation: the deck holds other cards"),
    (after_a_step(set_field("lives_in_play", lambda table: 6)), "`recount` changes table.lives_in_play"),
    (after_a_step(lambda table: set_item(table.playing, 0, 0)), "conservation: 1 are playing.*`leave`"),
    (after_a_step(set_field("drawn", lambda table: 41)), "conservation: 41 cards are drawn from 40"),
    (after_a_step(set_field("turn", lambda table: 2)), "masks: table.turn is seat 2, who is not in"),
    (lambda toy: {"allowed": lambda table, seat, action: 1 - action}, "masks: .* has no legal action"),
    (lambda toy: {"allowed": lambda table, seat, action: 2 * action}, "masks: .* action 1 into 2"),
    (lambda toy: {"allowed": lambda table, seat, action: 0}, "masks: the masked action 1 is not played as 0"),
    (observing(lambda table: 2), "bounds: the feature 'shown' of seat .* is 2, not 0 to 1"),
    (after_a_step(set_field("rng", lambda table: random.getrandbits(60))), "determinism: .* table.rng"),
    (unreset, "determinism: .* game 1 of seed 0.* must reset every field"),
    (in_views(pot=lambda table: next(NUMBERS) % 9), "copies: two copies .* the key 'pot'"),
    (observing(lambda table: draw(table) > 99), "copies: a look at a copy changes table.rng"),
    (observing(lambda table: rank(peek(table)) / 10), "leak: .* undrawn cards changes the feature 'shown'"),
    (in_views(shown=lambda table: engine.card(table.deck[39])), "leak: .* changes the key 'shown'"),
    (in_views(pot=lambda table: table.lives[0]), "views: .* not plain JSON"),
    (in_views(dealer=lambda table: 7), "views: the game refuses its own view, with dealer: there is no seat"),
    (
        lambda toy: {"restore": then(toy.restore, set_field("shown", lambda table: 4))},
        "views: a round trip through a view changes the key 'shown'",
    ),
    (observing(lambda table: table.stacked), "views: a round trip .* changes the feature 'shown'"),
]


@pytest.mark.parametrize(("fault", "message"), FAULTS, ids=[message[:50] for _, message in FAULTS])
def test_a_broken_game_fails_with_its_fault_and_where_it_shows(toy, fault, message):
    with pytest.raises(AssertionError, match=message) as caught:
        check_game(changed(toy, **fault(toy)), 2)
    assert ", 2 players" in str(caught.value).splitlines()[-1]


def test_a_view_that_holds_a_neighbours_card_leaks_even_if_it_survives_a_round_trip(toy):
    class Telling(position.StopView):
        next_holds: int

    def write_view(table, seat):
        return position.write_view(table, seat) | {"next_holds": int(table.card[table.after[seat]])}

    with pytest.raises(AssertionError, match=r"leak: .* hidden card is .* changes the key 'next_holds'"):
        check_game(changed(registry.find("stop"), view=Telling, write_view=write_view), 3)


def test_an_observation_of_a_card_that_no_event_names_fails(toy):
    def observe(table, seat, out):
        observation.observe(table, seat, out)
        out[observation.GAVE_LESS] = rank(table.stock) > 5

    with pytest.raises(AssertionError, match=r"'gave_less' .* leaks a hidden card"):
        check_game(changed(registry.find("stop"), observe=observe), 3)


def test_events_that_do_not_lead_to_the_next_view_fail(toy):
    stop = registry.find("stop")
    with pytest.raises(AssertionError, match="tracker: the events"):
        check_game(changed(stop, tracker=stop.tracker._replace(follow=lambda standing, event: True)), 2)


def two_aside(table):
    draw(table), draw(table)
    table.unseen[:] = 19, 19, 2


def the_dead_leave(table, actions):
    seat = table.turn
    lives.pay_pot(table, seat, int(rank(draw(table)) < 6))
    table.unseen[rank(table.deck[table.drawn - 1])] -= 1
    table.turn = table.after[seat]
    if not table.lives[seat]:
        engine.leave(table, seat)


def kings_match(table):
    return manaccia.is_match(table) or rank(table.deck[table.pile_last]) == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "rules", "options"),
    [
        ("giardino_fiorito", {"set_aside": two_aside}, {"lives": 9, "max_steps": 40}),
        ("manaccia", {"is_match": kings_match}, {"decks": 1, "ticks": 2, "noise": 0, "max_steps": 10}),
        ("salta_cavallo", {"step": the_dead_leave}, {"lives": 1}),
        ("alto_basso", {"rank": lambda card: card // 8 + 1}, {"lives": 1}),
    ],
)
def test_a_house_rule_of_any_game_passes(toy, game, rules, options):
    envs.variant(game, name := f"house_{game}", **rules)
    check_game(name, 3, games=1, **options)


def test_a_house_rule_that_decides_what_matches_decides_the_open_card_of_a_view(toy):
    envs.variant("manaccia", "kings", is_match=kings_match)
    view = {"game": "kings", "seat": 0, "stacks": [1, 1], "pile": 3, "count": 3, "glimpses": [1.0]}
    records = envs.Batch.from_views([view | {"rules": {"decks": 1, "noise": 0}}], 20)._core.records
    assert set(records["deck"][:, 2] // 4) == {3, 10}


def test_a_variant_of_a_game_that_cannot_retrace_is_dealt_again_until_its_view_is_kept(toy):
    def odd_cards_stop(table, seat):
        other = table.after[seat]
        if rank(table.card[other]) % 2:
            stop.record_call(table, other, STOPPED)
            return other
        return stop.swap_with_neighbour(table, seat)

    envs.variant(changed(registry.find("stop"), retrace=None), "odd", swap_with_neighbour=odd_cards_stop)
    view = {"game": "odd", "seat": 3, "dealer": 3, "lives": [1] * 4, "held": [5]}
    batch = envs.Batch.from_views([view | {"calls": ["swap", "swap", "keep", None]}], 10)
    assert [batch.view(table, 3)["calls"] for table in range(10)] == [["swap", "swap", "keep", None]] * 10
