"""The page itself, in Chromium."""

import itertools
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from trevite.envs.replay import read_replay
from trevite.serve import web
from trevite.serve.table.app import table_app
from trevite.serve.table.house import House

PATIENCE_MS = 120_000  # a game's first table compiles its rules
PHONE, DESK = {"width": 360, "height": 700}, {"width": 1280, "height": 720}
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """At a server of its own. The test fails on any console error, or request to another address."""
    with web.listen(web.LOOPBACK, 0) as listener:
        url, server = web.url_of(listener), web.server_for(table_app(House(seed=1)))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        page, faults = browser.new_page(viewport=DESK), []
        try:
            page.set_default_timeout(PATIENCE_MS)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda request: url in request.url or faults.append(request.url))
            page.faults = faults
            page.goto(url)
            yield page
        finally:
            page.close()
            server.should_exit = True
            thread.join()
    assert faults == []


def sit(page, game, players, **rules):
    page.click(f"label:has([value={game}])")
    page.fill("[name=players]", str(players))
    page.click("summary")
    for name, value in rules.items():
        page.fill(f"[name=rule-{name}]", str(value))
    page.evaluate("pace.value = pace.max")
    page.press("[name=players]", "Enter")


def play_to_the_end(page, key):
    while not page.wait_for_selector("#actions .primary").inner_text().startswith("Play again"):
        page.keyboard.press(key)


def saved_replay(page, tmp_path):
    with page.expect_download() as download:
        page.keyboard.press("v")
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
    sit(page, "manaccia", 2, decks=1, ticks=32)  # a long window, which even a busy machine hits
    page.get_by_text("Ready").click()
    page.wait_for_selector("body[data-window=open] #pile .card")
    page.evaluate("setInterval(() => dispatchEvent(new KeyboardEvent('keydown', {key: ' '})), 30)")
    page.get_by_text("Play again").wait_for()
    live = saved_replay(page, tmp_path).last_table()
    takes = [event for event in live.events(None) if event["type"] == "take" and event["seat"] == 0]
    assert live.over
    assert "false_slap" in {take["reason"] for take in takes}
    assert page.inner_text("#caption") == "You lose the game."


def test_a_card_that_is_not_slapped_passes_by_itself(page):
    sit(page, "manaccia", 2, ticks=1, max_steps=3)
    page.get_by_text("Ready").click()
    expect(page.locator("#caption")).to_contain_text("limit of steps")
    assert "You slap" not in page.inner_text("#log")


def test_a_skipped_game_is_saved_opened_and_stepped_through(page, tmp_path):
    sit(page, "salta_cavallo", 3)
    page.get_by_role("button", name="Turn the card").wait_for()
    page.keyboard.press("e")
    page.get_by_text("Play again").wait_for()
    pot = page.inner_text("#pot")
    saved_replay(page, tmp_path)
    page.set_input_files("#replay-file", tmp_path / "game.json")
    page.locator("#actions input").wait_for()
    caption = page.locator("#caption")
    for key, text in [("ArrowRight", " gets "), ("ArrowLeft", "shuffles"), ("End", "wins the game")]:
        page.keyboard.press(key)
        expect(caption).to_contain_text(text)
    assert page.inner_text("#pot") == pot


def test_a_refused_table_is_explained_in_the_dialog(page):
    sit(page, "stop", 4, lives=10)
    expect(page.locator("#problem")).to_contain_text("rules.lives")
    assert "422" in page.faults.pop()  # the browser logs every refusal


def test_thirty_seats_fit_a_phone_with_one_card_face_up_and_a_hint_on_request(page):
    sit(page, "stop", 30)
    page.get_by_role("button", name="Swap").wait_for()
    expect(page.locator("#hint")).to_be_hidden()
    page.keyboard.press("h")
    expect(page.locator("#hint")).to_be_visible()
    face_up = page.eval_on_selector_all(".seat:not(.own) .card", "all => all.map(card => card.dataset.card)")
    assert all(card == "back" or card.startswith("10") for card in face_up)  # a King is shown to stop a swap
    for size in (DESK, PHONE):
        page.set_viewport_size(size)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        boxes = page.eval_on_selector_all(
            ".seat", "all => all.map(seat => seat.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 30
        assert all(box["left"] >= 0 and box["right"] <= size["width"] and box["width"] > 35 for box in boxes)
        for one, other in itertools.combinations(boxes, 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 1
