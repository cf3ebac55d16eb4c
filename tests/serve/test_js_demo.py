"""The exported demo page in Chromium, opened from its file."""

import shutil

import pytest
from bots import random_network
from playwright.sync_api import expect, sync_playwright

from trevite.agents.loading import open_agent
from trevite.envs.spec import Spec
from trevite.serve.export.folder import export

# Time runs without waiting, and the first button is pressed wherever a move is asked for. A slap is rare.
HURRY = """
  let state = 1;
  Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  window.setTimeout = (go) => scheduler.postTask(go);
  new MutationObserver(() => {
    const button = document.querySelector("#moves button");
    if (button?.textContent !== "Slap" || Math.random() < 0.02) button?.click();
  }).observe(document, { childList: true, subtree: true });
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def play_to_the_end(browser, agent, spec, folder):
    export(agent, spec, folder, "js")
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.add_init_script(HURRY)
    page.goto((folder / "demo.html").as_uri())
    page.get_by_label("Level").select_option("3")
    page.get_by_role("button", name="New game").click()
    expect(page.get_by_role("status")).to_contain_text("Game over", timeout=60_000)
    assert faults == []
    return page


def test_the_demo_of_pretrained_plays_a_whole_game_with_no_server(browser, tmp_path):
    page = play_to_the_end(browser, open_agent("pretrained"), Spec.of("stop"), tmp_path)
    assert "Showdown" in page.locator("#log").inner_text()


@pytest.mark.parametrize(
    ("game", "players", "rules"),
    [
        ("stop", 7, {"ranks": 13, "ties": "first_loses"}),
        ("giardino_fiorito", 3, {}),
        ("manaccia", 3, {"decks": 1}),
    ],
)
def test_the_demo_plays_a_recurrent_agent_at_its_own_table(browser, game, players, rules, tmp_path):
    network = random_network(Spec.of(game, players, rules, observation="raw"), memory=4)
    network.name = "</script><b>@BOT@"
    page = play_to_the_end(browser, network, network.spec, tmp_path)
    assert page.locator("h1").inner_text().endswith(", against </script><b>@BOT@")
    assert page.locator("#seats li").count() == players
