"""The page itself, in Chromium."""

import io
import itertools
import json
import re
import threading
import time

import numpy as np
import pytest
from chromium import chromium  # noqa: F401
from PIL import Image
from playwright.sync_api import expect

from trevite import agents, envs
from trevite.envs import registry
from trevite.envs.drawing.artists import Plain
from trevite.envs.drawing.cards import BACK, card_sprite
from trevite.envs.drawing.story import story
from trevite.envs.live import LiveTable
from trevite.envs.replay import read_replay
from trevite.serve import web
from trevite.serve.table import app, coach
from trevite.serve.table.app import table_app
from trevite.serve.table.lobby import Lobby
from trevite.serve.table.menu import Menu

pytestmark = pytest.mark.slow

PATIENCE_MS = 120_000  # a game's first table compiles its rules
PHONE, DESK = {"width": 360, "height": 700}, {"width": 1280, "height": 720}
SIDEWAYS = {"width": 667, "height": 320}
TALL_PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1366, "height": 650}
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def page(browser, request, monkeypatch):
    """At a server of its own. The test fails on any console error, or request to another address."""
    if not re.search("coach|chances", request.node.name):  # or each game would have its moves valued
        for module in app, coach:
            monkeypatch.setattr(module, "why_no_values", lambda spec: "not now")
    with web.listen(web.LOOPBACK, 0) as listener:
        lobby = Lobby()
        menu = Menu(**{"seed": 1} | getattr(request, "param", {}))
        url, server = web.url_of(listener), web.server_for(table_app(menu, lobby=lobby))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        page, faults = browser.new_context(viewport=DESK).new_page(), []
        try:
            page.set_default_timeout(PATIENCE_MS)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda request: url in request.url or faults.append(request.url))
            page.faults, page.lobby = faults, lobby
            page.clock.install()  # it runs as usual, until a test stops it or moves it on
            page.goto(url)
            yield page
        finally:
            page.context.close()
            server.should_exit = True
            thread.join()
    assert faults == []


def sit(page, game, players, level=None, **rules):
    page.click(f"label:has([value={game}])")
    page.fill("[name=players]", str(players))
    if level:
        page.select_option("[name=level]", str(level))
    page.evaluate("document.querySelector('details').open = true; pace.value = pace.max")
    for name, value in rules.items():
        field = page.locator(f"[name=rule-{name}]")
        field.select_option(label=value) if isinstance(value, str) else field.fill(str(value))
    page.press("[name=players]", "Enter")


def offered(page, selector=".primary"):
    """A button that can be pressed, without waiting out the guard against double presses."""
    run_until(page, f"#actions:not([inert]) {selector}:enabled", 200)
    return page.locator(f"#actions {selector}:enabled").first


def run_until(page, selector, ms=10):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not page.locator(selector).count():
        assert time.monotonic() < deadline, f"no {selector} after: {page.inner_text('#caption')}"
        page.clock.run_for(ms)


def stop_clock(page):
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 15)


def resize(page, size):
    """Returns once the page has laid out its seats: observers are told in the order that they were made.

    An animation frame would not do, since the test's clock makes a timer of it.
    """
    page.set_viewport_size(size)
    page.wait_for_function("size => innerWidth == size.width && innerHeight == size.height", arg=size)
    page.evaluate("new Promise(done => new ResizeObserver(() => done()).observe(felt))")


def press(page, key):
    offered(page)
    page.keyboard.press(key)


def play_to_the_end(page, key):
    while not offered(page).inner_text().startswith("Play again"):
        page.keyboard.press(key)


def answers_sent(page):
    sent = []
    page.on("request", lambda request: "/answer" in request.url and sent.append(request.post_data_json))
    return sent


def let_through(page, held):
    """Let a request go on that a route holds. The page may say that it waits before the route has it."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not held:
        assert time.monotonic() < deadline, "no request came"
        page.wait_for_timeout(10)
    held[0].continue_()


def on_show(page):
    return [page.inner_text(part) for part in ("#title", "#caption", "#seats", "#log")]


def saved_replay(page, tmp_path):
    with page.expect_download() as download:
        press(page, "v")
    download.value.save_as(tmp_path / "game.json")
    return read_replay(tmp_path / "game.json")


@pytest.mark.parametrize(("game", "key"), [("stop", "s"), ("giardino_fiorito", "4"), ("salta_cavallo", "t")])
def test_a_game_of_turns_is_played_to_its_end_by_keyboard(page, tmp_path, game, key):
    sit(page, game, 3, lives=2)
    play_to_the_end(page, key)
    live = saved_replay(page, tmp_path).last_table()
    (winner,) = live.playing()
    assert page.locator(".says").nth(winner).inner_text() == "Winner!"
    assert page.inner_text("#pot") == f"Pot {live.view(0)['pot']}"


def test_manaccia_is_slapped_in_real_time_to_its_end(page, tmp_path):
    sit(page, "manaccia", 2, level=5, ticks=32)  # a long window, which even a busy machine hits
    press(page, " ")
    page.evaluate("setInterval(() => dispatchEvent(new KeyboardEvent('keydown', {key: ' '})), 100)")
    run_until(page, "text=Play again", 300)
    live = saved_replay(page, tmp_path).last_table()
    takes = [event for event in live.events(None) if event["type"] == "take" and event["seat"] == 0]
    assert live.over
    assert "false_slap" in {take["reason"] for take in takes}
    assert page.inner_text("#caption") == "You lose the game."


def test_a_card_that_is_not_slapped_passes_by_itself(page):
    sit(page, "manaccia", 2, ticks=1, max_steps=3)
    press(page, " ")
    run_until(page, "text=Play again", 200)
    expect(page.locator("#caption")).to_contain_text("limit of steps")
    assert "You slap" not in page.inner_text("#log")


def test_a_skipped_game_is_saved_opened_and_stepped_through(page, tmp_path):
    sit(page, "salta_cavallo", 3)
    press(page, "e")
    page.get_by_text("Play again").wait_for()
    pot = page.inner_text("#pot")
    saved_replay(page, tmp_path)
    page.set_input_files("#replay-file", tmp_path / "game.json")
    page.locator("#actions input").wait_for()
    offered(page, "[data-key=end]")
    caption = page.locator("#caption")
    for key, text in [("ArrowRight", " gets "), ("ArrowLeft", "shuffles"), ("End", "wins the game")]:
        page.keyboard.press(key)
        expect(caption).to_contain_text(text)
    assert page.inner_text("#pot") == pot


def test_the_set_up_speaks_plainly_and_names_a_fault_by_its_label(page):
    sit(page, "stop", 4, lives=10)
    assert page.evaluate("document.activeElement.validity.rangeOverflow")
    labels = page.eval_on_selector_all("#options label", "all => all.map(each => each.firstChild.data)")
    assert (labels[0], labels[-1]) == ("Lives each", "Longest game")
    sit(page, "manaccia", 4, noise=-1)
    expect(page.locator("#problem")).to_have_text(re.compile("^Bots' blur: must be from 0 to 100"))
    assert "422" in page.faults.pop()  # the browser logs every refusal
    assert not re.search(r"_|rules\.|adviser|max.steps", page.inner_text("#setup"))


SIZES_OF_TEXT = """[...felt.querySelectorAll(":not(svg *)")]
  .filter((each) => each.checkVisibility() && [...each.childNodes].some((node) => node.data?.trim()))
  .map((each) => parseFloat(getComputedStyle(each).fontSize))"""
SEATS_UNDER_A_BUTTON = """[...seats.children].filter((seat) =>
  [...document.querySelectorAll("button")].some((button) => {
  const [one, other] = [seat, button].map((each) => each.getBoundingClientRect());
  return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
})).length"""


def test_thirty_seats_fit_a_phone_with_one_card_face_up_and_a_hint_on_request(page):
    sit(page, "stop", 30)
    offered(page)
    expect(page.locator("#hint")).to_be_hidden()
    page.keyboard.press("h")
    expect(page.locator("#hint")).to_be_visible()
    face_up = page.eval_on_selector_all(".seat:not(.own) .card", "all => all.map(card => card.dataset.card)")
    assert all(card == "back" or card.startswith("10") for card in face_up)  # a King is shown to stop a swap
    page.keyboard.press("p")
    for size in (DESK, TALL_PHONE, PHONE):
        resize(page, size)
        assert min(page.evaluate(SIZES_OF_TEXT)) >= 10
        assert page.evaluate(SEATS_UNDER_A_BUTTON) == 0
        boxes = page.eval_on_selector_all(
            ".seat", "all => all.map(seat => seat.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 30
        assert [b for b in boxes if b["left"] < 0 or b["right"] > size["width"] or b["width"] <= 35] == []
        for one, other in itertools.combinations(boxes, 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 1


def at_an_open_card(page, matching, **rules):
    """The clock stands within 10 ms of the card's being drawn."""
    sit(page, "manaccia", 3, level=5, decks=2, noise=0, **rules)
    offered(page)
    stop_clock(page)
    page.keyboard.press(" ")
    while True:
        run_until(page, "body[data-window=open]")
        rank = page.get_attribute("#pile .card", "data-card")[:-1]
        if (rank == page.inner_text("#heading")) == matching:
            return
        page.clock.run_for(640)


def test_a_slap_after_all_the_bots_is_shown_with_its_time(page):
    at_an_open_card(page, matching=True)
    page.clock.run_for(600)
    page.keyboard.press(" ")
    expect(page.locator("#own-hand")).to_have_text(re.compile(r"^6[01]\d ms$"))
    run_until(page, "#log >> text=the slowest")
    assert re.search(r"ms\. You slapped at 6[01]\d ms, too late\.", page.inner_text("#log"))


def test_a_slap_after_the_window_is_shown_and_costs_nothing(page):
    sent = answers_sent(page)
    at_an_open_card(page, matching=False)
    page.clock.run_for(660)
    page.keyboard.press(" ")
    expect(page.locator("#own-hand")).to_have_text(re.compile(r"^6[67]\d ms: too late$"))
    run_until(page, "body[data-window=open]")
    assert sent == [{}]


def test_a_tie_is_said_to_be_drawn_by_lot(page):
    at_an_open_card(page, matching=True)
    page.keyboard.press(" ")
    run_until(page, "#log >> text=the slowest")
    assert "A tie between you, Ada and Ugo was drawn by lot." in page.inner_text("#log")


@pytest.mark.parametrize(("hold", "release"), [("p", "p"), ("n", "Escape")])
def test_an_open_card_is_stopped_by_a_pause_or_the_set_up_and_then_timed_afresh(page, hold, release):
    sent = answers_sent(page)
    at_an_open_card(page, matching=False)
    card = page.get_attribute("#pile .card", "data-card")
    page.keyboard.press(hold)
    expect(page.locator("#pile .card")).to_have_attribute("data-card", "back")
    page.clock.run_for(5000)
    page.keyboard.press(release)
    run_until(page, "body[data-window=open]")
    assert page.get_attribute("#pile .card", "data-card") == card
    page.clock.run_for(400)
    with page.expect_request("**/answer*"):
        page.keyboard.press(" ")
    assert [400 <= answer["slap_ms"] <= 420 for answer in sent] == [True]


def test_the_count_to_say_is_not_mistaken_for_the_one_before(page):
    sit(page, "manaccia", 3, noise=0, spoken_count="yes")
    press(page, " ")
    run_until(page, "#actions .choice", 200)
    assert page.inner_text("#heading") == "?"
    assert page.inner_text("#caption") == "Your card: say the number after 1."
    press(page, "2")
    run_until(page, "#log >> text=You turn a card on 2", 200)
    assert "wrong number" not in page.inner_text("#log")


def test_the_rules_and_every_button_can_be_reached_on_any_screen(page):
    sit(page, "giardino_fiorito", 5, lives=5, faces="French")
    offered(page)
    for width, height in (1280, 720), (960, 600), (390, 664), SIDEWAYS.values():
        resize(page, {"width": width, "height": height})
        for button in page.locator("header button:visible, #actions button").all():
            expect(button).to_be_in_viewport(ratio=1)
        if width < 960:
            page.click("#notes-switch")
        expect(page.locator("#rules p").first).to_be_in_viewport()
        expect(page.locator("#log")).to_be_visible()
        page.keyboard.press("r")
    rules = page.text_content("#rules")
    for fact in "coins are your lives", "last player with lives wins", "Q and K count 8, 9 and 10", "each: 5":
        assert fact in rules


@pytest.mark.parametrize(
    ("game", "key", "rules", "told"),
    [
        ("salta_cavallo", "t", {"lives": 1}, ["is dead, with no lives left", "back to life!"]),
        ("stop", "k", {"lives": 1, "ties": "first loses"}, ["Only the first pays, which spares"]),
    ],
)
def test_deaths_revivals_and_who_is_spared_are_told(page, game, key, rules, told):
    sit(page, game, 7, max_steps=25, **rules)
    play_to_the_end(page, key)
    assert [fact in page.inner_text("#log") for fact in told] == [True] * len(told)


def test_the_set_up_proposes_each_games_level_and_sends_the_one_chosen(page, tmp_path):
    for game, level in ("manaccia", "2"), ("stop", "5"):
        page.click(f"label:has([value={game}])")
        assert page.input_value("[name=level]") == level
    sit(page, "stop", 2, level=3, max_steps=1)
    play_to_the_end(page, "k")
    assert saved_replay(page, tmp_path).agents == ["person", "expert-v0@3"]


def test_a_cancelled_set_up_changes_neither_the_game_nor_the_next(page):
    sit(page, "stop", 2, lives=1)
    offered(page)
    before = on_show(page)
    page.click("#new")
    page.click("label:has([value=manaccia])")
    page.fill("[name=players]", "99")
    page.click("#cancel")
    assert on_show(page) == before
    play_to_the_end(page, "k")
    press(page, "a")
    offered(page, ".choice")
    assert (page.inner_text("#title"), page.locator(".seat").count()) == ("Stop", 2)


@pytest.mark.parametrize("way", ["location.reload()", "window.kept = true; location = 'about:blank'"])
def test_a_game_goes_on_after_a_reload_or_back(page, tmp_path, way):
    sit(page, "stop", 3, lives=2)
    press(page, "s")
    offered(page)
    before = on_show(page)
    with page.expect_navigation():
        page.evaluate(way)
    if "blank" in way:
        with page.expect_response(re.compile(r"tables/\w+$")):
            page.evaluate("history.back()")
        assert page.evaluate("window.kept")  # it came from the back/forward cache
    expect(page.locator("#actions .choice:enabled")).to_have_count(2)
    assert on_show(page) == before
    play_to_the_end(page, "k")
    assert saved_replay(page, tmp_path).last_table().over


def test_a_table_that_has_been_closed_does_not_look_alive(page):
    sit(page, "stop", 3)
    offered(page)
    page.lobby.idle = 0
    press(page, "k")
    expect(page.locator("#problem")).to_contain_text("has been closed")
    assert page.locator(".choice").count() == 0
    assert "404" in page.faults.pop()


@pytest.mark.parametrize("served", [False, True])
def test_a_dropped_request_is_sent_again_and_played_once(page, tmp_path, served):
    def drop(route):
        if served:
            route.fetch()
        route.abort()

    sit(page, "stop", 2, lives=1, max_steps=3)
    page.route("**/answer*", drop, times=1)
    press(page, "s")
    run_until(page, "#waiting >> text=Trying again", 50)
    play_to_the_end(page, "k")
    expect(page.locator("#waiting")).to_be_hidden()
    events = saved_replay(page, tmp_path).last_table().events(0)
    assert [each["call"] for each in events if each["type"] == "call" and each["seat"] == 0][:1] == ["swap"]
    assert page.inner_text("#log").count("You say swap") == 1
    assert "ERR_FAILED" in page.faults.pop()


@pytest.mark.parametrize("game", ["salta_cavallo", "stop"])
def test_a_double_tap_or_press_answers_once(page, game):
    sent = answers_sent(page)
    sit(page, game, 2, lives=9)
    box = offered(page).bounding_box()
    stop_clock(page)
    with page.expect_request_finished(lambda request: "/answer" in request.url):
        page.mouse.click(box["x"] + box["width"] - 2, box["y"] + 9)
    run_until(page, "#actions .choice:enabled", 2)
    page.mouse.click(box["x"] + box["width"] - 2, box["y"] + 9)
    page.keyboard.press("t" if game == "salta_cavallo" else "k")
    offered(page, ".choice")
    assert len(sent) == 1


def test_a_move_made_while_paused_is_played(page):
    sit(page, "stop", 3)
    press(page, "p")
    expect(page.locator("#pause")).to_contain_text("Go on")
    page.keyboard.press("s")
    expect(page.locator("#log")).to_contain_text("You say swap")
    expect(page.locator("#pause")).to_contain_text("Pause")


def test_a_table_that_is_slow_to_open_says_why(page):
    held = []
    page.route("**/api/tables", held.append)
    sit(page, "stop", 3)
    run_until(page, "#waiting >> text=first time", 500)
    expect(page.locator("#waiting")).to_be_visible()
    let_through(page, held)
    offered(page, ".choice")
    expect(page.locator("#waiting")).to_be_hidden()


def test_a_replay_keeps_your_name_spans_the_whole_game_and_can_be_saved(page, tmp_path):
    sit(page, "salta_cavallo", 6)
    press(page, "e")
    offered(page, "[data-key=w]").click()
    slider = page.locator("#actions input")
    last = slider.get_attribute("max")
    assert int(last) > 120  # more than two updates
    assert page.locator(".name").first.inner_text() == "You"
    offered(page)
    slider.fill(last)
    expect(page.locator("#caption")).to_contain_text("the game.")
    page.reload()
    expect(page.locator("#caption")).to_contain_text("the game.")
    assert saved_replay(page, tmp_path).last_table().over


def test_a_game_with_no_drawing_shows_its_cards_and_moves(page, monkeypatch):
    monkeypatch.setitem(registry._PARTS["salta_cavallo_v0"], "drawing", [Plain])
    sit(page, "salta_cavallo", 3)
    assert offered(page).inner_text().startswith("Turn")
    press(page, "1")
    offered(page)
    assert page.locator("#spreads .card").count() == 4


def duplicate(page):
    """As a browser's Duplicate Tab does, a new window starts with a copy of the session's storage."""
    with page.expect_popup() as opened:
        page.evaluate("open(location.href)")
    return opened.value


def test_a_duplicated_tab_neither_ends_the_game_nor_loses_a_move_unsaid(page):
    sit(page, "stop", 3, lives=9)
    offered(page)
    copy = duplicate(page)
    offered(copy)
    press(page, "s")
    offered(page)
    press(copy, "k")
    expect(copy.locator("#notice")).to_contain_text("another tab, so your move was not played")
    offered(copy)
    assert on_show(copy) == on_show(page)
    press(copy, "n")
    with copy.expect_response("**/leave"):
        copy.click("#deal")
    press(page, "k")
    expect(page.locator("#log")).to_contain_text("You say keep")


def test_two_tabs_step_through_one_replay_apart(page):
    sit(page, "salta_cavallo", 6)
    press(page, "e")
    offered(page, "[data-key=w]").click()
    offered(page, "[data-key=end]")
    for tab in duplicate(page), page:
        press(tab, "End")
        expect(tab.locator("#caption")).to_contain_text("the game.")


def is_in_sight(page, selector):
    box = page.locator(selector).bounding_box()
    corners = [[box["x"] + 2, box["y"] + 2], [box["x"] + box["width"] - 2, box["y"] + box["height"] - 2]]
    found = "([id, points]) => points.every((at) => document.elementFromPoint(...at)?.closest(id))"
    return page.evaluate(found, [selector, corners])


def test_a_refusal_is_in_sight_and_in_the_set_ups_own_words(page):
    page.select_option("[name=bots]", "pretrained")
    for size in TALL_PHONE, LAPTOP:
        page.set_viewport_size(size)
        with page.expect_response("**/tables"):
            sit(page, "stop", 4, ties="first loses")
        expect(page.locator("#problem")).to_contain_text('not "On a tie for lowest: first loses"')
        assert is_in_sight(page, "#problem")
        assert not re.search("[=_]", page.inner_text("#problem"))
        assert "422" in page.faults.pop()


def test_a_file_that_cannot_be_played_back_is_refused_in_plain_words(page, tmp_path):
    replay = Menu(seed=0).deal(Menu().first).record().model_dump(mode="json")
    files = {
        json.dumps(replay | {"actions": "AAAA"}): "This replay has been damaged or edited",
        json.dumps(replay)[:-9]: "This file is not a replay, or has been cut short",
        json.dumps(replay | {"format": 99}): "This replay was saved by a newer trevite",
        " " * 1_000_001: "This file is over 1 MB",
    }
    for content, told in files.items():
        (tmp_path / "game.json").write_text(content)
        page.set_input_files("#replay-file", tmp_path / "game.json")
        expect(page.locator("#problem")).to_contain_text(told)
        assert is_in_sight(page, "#problem")
        assert "422" in page.faults.pop()


def test_what_the_person_has_set_stays_when_the_game_changes(page):
    page.click("summary")
    page.select_option("[name=level]", "3")
    page.select_option("[name=level]", "5")
    page.fill("[name=rule-lives]", "7")
    for game in "manaccia", "giardino_fiorito":
        page.click(f"label:has([value={game}])")
        assert page.input_value("[name=level]") == "5"
    assert page.input_value("[name=rule-lives]") == "7"


def test_a_reload_keeps_the_pace_and_the_hints(page):
    sit(page, "stop", 3)
    press(page, "h")
    page.keyboard.press("-")
    page.reload()
    expect(page.locator("#hint")).to_be_visible()
    assert page.input_value("#pace") == "5"


def test_a_flower_is_explained_and_announced_with_both_its_sides(page):
    sit(page, "giardino_fiorito", 3)
    offered(page)
    assert "The flower is margherite: sotto is 1 to 5, sopra is 6 to 10." in page.inner_text("#log")
    assert "A flower is one pass through the pack" in page.inner_text("#rules")


def test_the_help_has_all_of_stops_rules_and_a_house_rule_first(page, monkeypatch):
    monkeypatch.setitem(vars(envs.stop.GAME), "house_rules", ("A 9 also stops a <b>swap</b>.",))
    sit(page, "stop", 3, ties="first loses")
    offered(page)
    assert page.locator("#rules p").nth(1).inner_text() == "House rule: A 9 also stops a <b>swap</b>."
    for fact in (
        "has no turn in that round",
        "stock, unless that turns out to be a Re",
        "only the first of them",
    ):
        assert fact in page.inner_text("#rules")


def test_a_replay_shows_the_persons_own_time(page, tmp_path):
    at_an_open_card(page, matching=False, false_slap_penalty="no", max_steps=6)
    page.clock.run_for(450)
    page.keyboard.press(" ")
    run_until(page, "text=Play again", 200)
    (slapped,) = page.locator("#log li", has_text="You slapped").all_inner_texts()
    ms = re.search(r"You slapped at (4[56]\d) ms", slapped)[1]
    assert f"Seat 0 slapped at {ms} ms" in " ".join(" ".join(story(saved_replay(page, tmp_path))).split())
    press(page, "w")
    offered(page, "[data-key=end]").click()
    expect(page.locator("#log")).to_contain_text(slapped)


def test_the_coach_at_ten_players_shows_progress_and_serves_a_saved_replay(page, monkeypatch, tmp_path):
    may_finish, review_replay = threading.Event(), coach.review_replay

    def held_back(*arguments, count, **options):
        count(2, 5)
        may_finish.wait(60)
        return review_replay(*arguments, count=count, **options)

    monkeypatch.setattr(coach, "review_replay", held_back)
    sit(page, "stop", 10)
    play_to_the_end(page, "s")
    expect(page.locator("#coach progress")).to_have_js_property("position", 0.4)
    may_finish.set()
    moves = page.locator("#coach button")
    expect(moves.first).to_contain_text(re.compile(r"You chose Swap\. Keep was better: [\d.]+% .*\(gap ± "))
    after_the_game = moves.all_inner_texts()

    saved_replay(page, tmp_path)
    page.set_input_files("#replay-file", tmp_path / "game.json")
    offered(page, "[data-key=end]")
    expect(moves).to_have_text(after_the_game, use_inner_text=True)
    page.keyboard.press("1")
    expect(page.locator("#caption")).to_have_text(moves.first.locator("small").inner_text())


def test_a_hint_at_ten_players_gives_the_chances_of_each_move(page):
    sit(page, "stop", 10)
    press(page, "h")
    for _ in range(2):
        expect(page.locator("#chances")).to_have_text(
            re.compile(r"Chance to win. \w+: [\d.]+%, \w+: [\d.]+% \(gap")
        )
        with page.expect_response("**/chances"):
            press(page, "k")


def test_the_page_says_that_manaccia_has_no_coach(page):
    sit(page, "manaccia", 2, ticks=1, max_steps=1)
    press(page, " ")
    run_until(page, "#coach >> text=There is no coach for this game: Manaccia is not played in turns.", 200)


def test_the_coach_shows_the_costliest_moves_and_steps_to_each_on_a_phone(page):
    page.set_viewport_size(TALL_PHONE)
    sit(page, "stop", 2, lives=5)
    play_to_the_end(page, "s")
    moves = page.locator("#coach button")
    expect(moves.first).to_contain_text(
        re.compile(r"You chose Swap\. Keep was better: [\d.]+% chance to win")
    )
    assert moves.count() > 1
    for number in reversed(range(moves.count())):
        expect(moves.nth(number)).to_be_in_viewport(ratio=1)
        expect(moves.nth(number).locator("kbd")).to_be_visible()
        expect(moves.nth(number)).to_contain_text(f"{number + 1} Show it in the replay")
        assert moves.nth(number).locator("small").evaluate("text => text.scrollWidth <= text.clientWidth")
        question = moves.nth(number).locator("small").inner_text()
        moves.nth(number).click()
        expect(moves.nth(number)).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#caption")).to_have_text(question)
        assert page.locator(".seat .card[data-card=back]").count() == 0
    page.reload()
    expect(page.locator("#caption")).to_have_text(question)
    for button in page.locator("footer button").all():
        expect(button).to_be_in_viewport(ratio=1)
    press(page, "ArrowRight")
    expect(page.locator("#caption")).to_contain_text("You say swap")
    press(page, "a")
    expect(page.locator("#coach")).to_be_empty()


@pytest.mark.parametrize(("width", "small"), [(200, False), (40, True)])
def test_a_card_on_the_page_looks_like_that_card_and_no_other(page, width, small):
    names = ["1D", "7C", "7S", "8S", "13B", BACK]
    page.wait_for_selector("label .card")
    page.evaluate(
        """async ([names, width]) => {
          const { card, packOf } = await import("./static/cards.js");
          const deck = { faces: "french", king: 13 };
          await Object.assign(new Image(), { src: packOf(deck) }).decode();
          setup.prepend(...names.map((name) => card(name, deck)));
          for (const each of setup.querySelectorAll(":scope > .card")) each.style.width = `${width}px`;
        }""",
        [names, width],
    )

    def pixels(picture):
        return np.array(picture.convert("RGB").resize((30, 46), Image.Resampling.BOX), float)[3:-3, 3:-3]

    shown = [
        pixels(Image.open(io.BytesIO(card.screenshot()))) for card in page.locator("#setup > .card").all()
    ]
    drawn = [
        pixels(card_sprite(name, "french", 13, 200, size)) for size in (small, not small) for name in names
    ]
    nearest = [int(np.argmin([np.abs(one - other).mean() for other in drawn])) for one in shown]
    assert nearest == list(range(len(names)))


def with_menu(**arguments):
    return pytest.mark.parametrize("page", [arguments], indirect=True, ids=["menu"])


class Fails(agents.Agent):
    def probabilities(self, observations, masks):
        raise KeyError("oops")


MUTE = agents.TextAgent(lambda prompt: "I would rather not say.", name="mute")
FAILS_NAME, MUTE_NAME = f"py:{__name__}:Fails", f"py:{__name__}:MUTE"


def table_key(page):
    return page.evaluate("JSON.parse(sessionStorage.table).key")


@with_menu(adviser=FAILS_NAME)
def test_hints_that_raise_leave_the_game_to_be_played_to_its_end(page):
    sit(page, "stop", 3, lives=1)
    press(page, "h")
    expect(page.locator("#hint")).to_contain_text("No more hints: Fails raised KeyError: 'oops'")
    play_to_the_end(page, "k")


@with_menu(names=[FAILS_NAME], adviser="expert")
def test_a_game_whose_bot_raised_offers_no_move_after_a_reload(page):
    sit(page, "stop", 2, lives=9)
    run_until(page, "#actions:not([inert]) .choice, #problem:not(:empty)", 200)
    page.keyboard.press("k")
    for _ in range(2):
        expect(page.locator("#problem")).to_contain_text("Fails raised KeyError: 'oops'")
        assert page.locator(".choice").count() == 0
        assert "422" in page.faults.pop()
        page.reload()
    expect(page.locator("#problem")).to_contain_text("oops")
    page.faults.clear()


@with_menu(names=[MUTE_NAME])
def test_a_language_model_that_names_no_move_gives_no_hint_and_is_reported_as_a_bot(page):
    sit(page, "stop", 3)
    press(page, "k")
    press(page, "h")
    expect(page.locator("#hint")).to_have_text("mute: No hint: its reply named no legal move.")
    expect(page.locator("#warning")).to_contain_text(
        re.compile(r"mute named no legal move for (\d) of .* \1 ")
    )


def test_space_never_presses_new_during_manaccia(page):
    sit(page, "manaccia", 3, noise=0, spoken_count="yes")
    press(page, " ")
    run_until(page, "#actions .choice", 200)  # so no button takes Space
    page.focus("#new")
    for _ in range(2):
        page.keyboard.press(" ")
        assert not page.evaluate("setup.open")


@pytest.mark.parametrize("key", [" ", "Enter"])
def test_a_stray_key_in_the_set_up_goes_back_to_the_game_in_progress(page, key):
    assert not page.is_visible("#in-progress")
    sit(page, "stop", 3)
    press(page, "n")
    before = table_key(page)
    expect(page.locator("#in-progress")).to_be_visible()
    page.keyboard.press(key)
    expect(page.locator("#setup")).to_be_hidden()
    assert table_key(page) == before


@pytest.mark.parametrize("way", ["Cancel", "Escape"])
def test_cancel_takes_back_a_deal_that_is_still_waiting(page, way):
    sit(page, "stop", 3)
    press(page, "n")
    before, held = (table_key(page), on_show(page)), []
    page.route("**/api/tables", held.append)
    sit(page, "salta_cavallo", 5)
    run_until(page, "#waiting >> text=first time", 500)
    page.click("#cancel") if way == "Cancel" else page.keyboard.press("Escape")
    expect(page.locator("#waiting")).to_be_hidden()
    with page.expect_response("**/leave") as left:
        let_through(page, held)
    assert before[0] not in left.value.url
    assert (table_key(page), on_show(page)) == before


@with_menu(names=["expert@2"])
def test_the_level_shown_is_the_level_played(page, tmp_path):
    expect(page.locator("[name=level]")).to_have_value("2")
    assert page.input_value("[name=adviser]") == "expert"
    page.select_option("[name=bots]", "casual")
    assert page.input_value("[name=level]") == "5"
    page.select_option("[name=bots]", "expert@2")
    sit(page, "stop", 2, level=5, max_steps=1)
    play_to_the_end(page, "k")
    assert saved_replay(page, tmp_path).agents == ["person", "expert-v0"]


def test_the_page_says_when_the_bots_cannot_play_the_short_game(page):
    page.set_viewport_size(TALL_PHONE)
    page.select_option("[name=bots]", "pretrained")
    sit(page, "manaccia", 4, false_slap_penalty="no")
    offered(page)
    expect(page.locator("#notice")).to_contain_text(re.compile('"Packs: 2".* much longer'))
    assert is_in_sight(page, "#notice")


def test_a_games_own_rule_stays_with_that_game(page):
    page.click("summary")
    page.select_option("[name=rule-ranks]", "13")
    page.click("label:has([value=manaccia])")
    assert page.input_value("[name=rule-ranks]") == "10"
    page.fill("[name=rule-ranks]", "4")
    page.click("label:has([value=stop])")
    assert page.input_value("[name=rule-ranks]") == "13"


def test_a_cancelled_rule_is_forgotten_and_a_changed_one_is_never_folded_away(page):
    sit(page, "stop", 3, faces="French")
    press(page, "n")
    page.fill("[name=rule-lives]", "7")
    page.click("summary")
    page.click("#cancel")
    page.click("#new")
    page.click("label:has([value=giardino_fiorito])")
    assert page.input_value("[name=rule-lives]") == "3"
    expect(page.locator("[name=rule-faces]")).to_be_visible()
    assert page.inner_text("summary") == "House rules (1 changed)"


def test_a_tied_showdown_spares_nobody_who_then_pays(page):
    sit(page, "stop", 4)
    play_to_the_end(page, "k")
    log = page.inner_text("#log")
    assert re.search(r"held by \w+ and \w+\.", log)
    assert "spares" not in log


def test_a_loss_with_no_cards_left_is_explained(page, monkeypatch):
    no_match = {"dealer": 0, "deck": ["2D", "1D", "2C", "1C", "2S", "1S", "2B", "1B"]}
    reset = LiveTable.reset
    monkeypatch.setattr(
        LiveTable,
        "reset",
        lambda live, seed, game=None: reset(live, seed, None if game is None else no_match),
    )
    sit(page, "manaccia", 2, noise=0, ranks=2)
    press(page, " ")
    run_until(page, "text=Play again", 300)
    assert page.inner_text("#caption").endswith("You turned the last card. You lose the game.")
    assert "whoever turned the last one loses" in page.inner_text("#rules")
