import copy
import dataclasses
import itertools

import numpy as np
import pytest
from tables import GAMES, MAX_PLAYERS, every_game, play, random_turns, short_games, started

from trevite import envs
from trevite.envs.drawing import render
from trevite.envs.drawing.arrangement import HEADER, TILE_HEIGHT, TILE_WIDTH, arrangement
from trevite.envs.drawing.artists import Plain, scene_of, stage_for
from trevite.envs.drawing.cards import card_sprite
from trevite.envs.drawing.middle import draw_middle
from trevite.envs.drawing.picture import draw_scene
from trevite.envs.drawing.text import WIDTH
from trevite.envs.drawing.words import SHARED
from trevite.envs.live import LiveTable
from trevite.envs.registry import find
from trevite.envs.spec import Spec


def text(env, seat=None):
    return render(env._live, "ansi", seat)


def looks(env, seat):
    return text(env, seat), render(env._live, "rgb_array", seat).tobytes()


def only_the_spectator_can_tell(first, second, seats):
    assert all(looks(first, seat) == looks(second, seat) for seat in seats)
    assert all(one != other for one, other in zip(looks(first, None), looks(second, None), strict=True))


def test_a_stop_seat_sees_nothing_of_other_hands_or_the_stock():
    first = started("stop", 5, dealer=4, deck=["5D", "3C", "7S", "2B", "4D", "6D"])
    second = started("stop", 5, dealer=4, deck=["5D", "3C", "9B", "8C", "1S", "10D"])
    for action in 0, 0, 1, 1:
        only_the_spectator_can_tell(first, second, seats=[0, 1])
        play(first, action), play(second, action)
    only_the_spectator_can_tell(first, second, seats=[0, 1])
    assert looks(first, 2) != looks(second, 2)


def test_a_manaccia_seat_does_not_see_the_open_card_or_any_stack():
    first = started("manaccia", 3, dealer=2, deck=["5D", "3C", "7S", "2B"])
    second = started("manaccia", 3, dealer=2, deck=["9B", "4S", "1C", "8D"])
    for _ in range(3):
        only_the_spectator_can_tell(first, second, seats=range(3))
        play(first, 0, 0, 0), play(second, 0, 0, 0)


def test_a_manaccia_seat_does_not_see_sealed_slaps():
    first = started("manaccia", 4, dealer=3, deck=["1D"])
    second = copy.deepcopy(first)
    play(first, 1, 0), play(second, 0, 0)
    assert all(looks(first, seat) == looks(second, seat) for seat in range(4))
    play(first, 0, 0), play(second, 0, 0)  # the step is played, and the window is still open
    only_the_spectator_can_tell(first, second, seats=[1, 2, 3])
    assert "slap!" in text(first, 0)


@pytest.mark.parametrize(
    ("game", "first", "second"),
    [
        ("giardino_fiorito", "1D 2D 3D 4D 5D 6D 7D", "1C 2C 3C 4C 5C 6D 9S"),
        ("salta_cavallo", "6D 7D", "6D 9S"),
    ],
)
def test_nobody_sees_a_card_before_it_is_turned(game, first, second):
    first, second = (play(started(game, 3, dealer=0, deck=deck.split()), 0) for deck in (first, second))
    assert all(looks(first, seat) == looks(second, seat) for seat in (None, 0, 1, 2))
    assert looks(play(first, 0), 0) != looks(play(second, 0), 0)


@pytest.mark.slow
@short_games
def test_every_position_is_drawn_and_a_seat_is_blind_to_the_hidden_fields(game, players, rules):
    env, rng = started(game, players, rules), np.random.default_rng(0)
    for turn, _ in enumerate(itertools.chain(random_turns(env), [None])):
        if turn % players and env.agents:
            continue
        seat, other = int(rng.integers(players)), copy.deepcopy(env._live)
        table, others = other.table, np.arange(players) != seat
        rng.shuffle(table.deck[0 if game == "manaccia" else table.drawn : table.cards])
        for field in {"card", "gave", "passed", "slapped", "evidence", "glimpses"} & set(table.dtype.names):
            values = getattr(table, field)[..., :players]
            values[..., others] = rng.integers(4, 40, others.sum())
        assert scene_of(other, seat) == scene_of(env._live, seat)
        assert text(env).isascii()
    assert any(ending in text(env) for ending in ("wins.", "loses.", "Cut short"))
    assert render(env._live, "rgb_array", 0).std() > 0


def test_stop_shows_the_own_card_the_card_given_away_and_the_last_showdown():
    env = play(started("stop", 3, dealer=2, deck=["5D", "3C", "7S", "10D"]), 1)
    assert text(env, 1).splitlines() == [
        "Stop, 3 players (step 1, as seat 1)",
        "seat lives",
        "  0  3     ## swap",
        "> 1  3     5D",
        "  2d 3     ##",
        "Stock: ##",
        "Given away: 3C",
        "Pot: 0",
    ]
    assert text(play(env, 0, 1), 1).splitlines()[-4:] == [
        "Last showdown: 0=3C! 1=5D 2=7S",
        "Pot: 1",
        "Last round: Seat 2 finds 10D on the stock, so there is no swap.",
        "In the last round, seat 0 lost a life.",
    ]


def test_a_bet_that_ends_a_flower_is_named_in_that_flower():
    env = started("giardino_fiorito", 2, {"lives": 9}, dealer=1, lives=[200, 200])
    shown = text(play(env, *[0] * 35))
    assert "Flower: rose." in shown
    assert "Seat 0 staked 1 on sotto." in shown


def test_manaccia_shows_the_times_of_the_last_slaps():
    env = play(started("manaccia", 3, dealer=2, deck=["1D"]), 1, 0, 0, 0, 1, 0)
    lines = text(env, 2).splitlines()
    assert [line.endswith(end) for line, end in zip(lines[2:5], ["300 ms", "360 ms", "##"], strict=True)] == [
        True
    ] * 3
    assert lines[-1] == "Last pile: Seat 2 takes 1 card: the slowest."


def test_the_whole_showdown_of_the_largest_table_stays_on_show_through_the_next_round():
    env = play(started("stop", 39, {"lives": 9}), *[0] * 39)
    while env.agent_selection != f"player_{env.view('player_0')['dealer']}":
        play(env, 1)
    assert len(scene_of(env._live, None).spreads[-1].cards) == 39


@pytest.mark.parametrize(("game", "players"), [(g, n) for g in GAMES for n in (4, 11, 30, MAX_PLAYERS[g])])
def test_text_fits_its_width_and_nothing_is_cut_from_the_middle_of_a_picture(game, players):
    env, size = started(game, players, {"lives": 9} if game != "manaccia" else {}), arrangement(players).size
    for _ in itertools.islice(random_turns(env), 33 if game.startswith(("g", "sa")) else 2 * players + 1):
        pass
    assert max(map(len, text(env).splitlines())) <= WIDTH
    scene = scene_of(env._live, 0)
    scene.result = "Seat 0 wins"  # the fullest that it can be
    picture = draw_scene(scene)
    assert picture.size == size
    changed = picture.copy()
    draw_middle(picture, scene, arrangement(players).middle)
    scene.lines[-1] = scene.lines[-1][:-1] + "?"
    draw_middle(changed, scene, arrangement(players).middle)
    assert picture.tobytes() != changed.tobytes()


@pytest.mark.parametrize("players", range(2, 65))
def test_seats_overlap_neither_each_other_nor_the_middle_nor_the_edge(players):
    layout = arrangement(players)
    wide, tall = (layout.scale * side / 2 for side in (TILE_WIDTH, TILE_HEIGHT))
    boxes = [(x - wide, y - tall, x + wide, y + tall) for x, y in layout.centres]
    assert len(boxes) == players
    for one, other in itertools.combinations([*boxes, layout.middle], 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    width, height = layout.size
    assert all(box[0] >= 0 and box[1] >= HEADER and box[2] <= width and box[3] <= height for box in boxes)


@pytest.mark.parametrize("width", [22, 52])
def test_every_card_of_every_pack_looks_different(width):
    for faces, king in ("italian", 10), ("french", 10), ("french", 13):
        names = ["##", *(f"{rank}{suit}" for rank in range(1, king + 1) for suit in "DCSB")]
        assert len({card_sprite(name, faces, king, width).tobytes() for name in names}) == len(names)


def test_the_faces_option_changes_the_picture():
    italian, french = (started("stop", 2, {"faces": faces}) for faces in ("italian", "french"))
    pictures = [render(env._live, "rgb_array", None)[HEADER:] for env in (italian, french)]
    assert not np.array_equal(*pictures)


@every_game
def test_every_event_of_a_shipped_game_has_a_sentence(game):
    game = find(game)
    assert {kind.name for kind in game.events.kinds} <= {*SHARED, *stage_for(game).phrases}


def test_a_game_without_a_scene_is_drawn_from_its_view():
    salta = find("salta_cavallo")
    table = type("Table", (salta.table,), {"__module__": "trevite.envs.engine.table"})
    fifth = dataclasses.replace(salta, table=table, name="fifth", title="Fifth")
    live = LiveTable(Spec.of("salta_cavallo", 2))
    live.reset(0, {"dealer": 1, "deck": ["10D"]})
    live.step()
    spec = dataclasses.replace(live.spec, game=fifth)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Spec, "kernels", live.spec.kernels)  # the same rules, so nothing need be compiled
        live.spec = spec
        shown, picture = render(live, "ansi", 0), render(live, "rgb_array", 0)
    assert stage_for(fifth) is Plain
    assert shown.splitlines() == [
        "Fifth, 2 players (step 1, as seat 0)",
        "seat lives",
        "  0  2",
        "> 1d 4",
        "turned: 10D",
        "pot: 0",
        "Seat 1 shuffles.",
        "card: seat 0, card 10D",
        "Seat 0 pays 1 life to seat 1.",
    ]
    assert picture.shape == (640, 880, 3)


@every_game
def test_a_table_made_from_a_view_is_drawn(game):
    env = started(game, 3, {"max_steps": 5})
    for _ in itertools.chain(random_turns(env), [None]):
        view = env.view(env.agent_selection)
        assert find(game).title in envs.from_view(view, 0, render_mode="ansi").render()


def test_human_mode_prints_the_text_after_the_deal_and_each_step(capsys):
    env = envs.env("stop", 3, render_mode="human", render_seat=1)
    env.reset(seed=0)
    env.step(0)
    assert capsys.readouterr().out.count("as seat 1") == 2
    assert env.render() is None
    assert capsys.readouterr().out.strip() == text(env, 1)


def test_rendering_without_a_mode_warns_and_gives_none():
    with pytest.warns(UserWarning, match="render_mode"):
        assert started("stop", 3).render() is None


def test_rendering_before_a_reset_says_so():
    with pytest.raises(envs.InputError, match="reset"):
        envs.env("stop", render_mode="ansi").render()


def test_a_picture_belongs_to_its_caller():
    env = envs.env("stop", render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    kept = first.copy()
    first.fill(0)
    assert first.dtype == np.uint8
    assert np.array_equal(env.render(), kept)


def test_a_seat_of_stop_that_was_told_no_events_is_asked_about_its_rank():
    live = LiveTable(Spec.of("stop", 3))
    live.reset(0, {"dealer": 2, "deck": ["5D", "3C", "7S"]})
    live.actions[:] = 1
    live.step()
    asked = stage_for(live.spec.game)(live, 1).ask(1).scene.text
    assert asked.startswith("You hold a card of rank 5, for which you gave one of rank 3.")
