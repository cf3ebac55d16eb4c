"""The exported demo page in Chromium, opened from its file."""

import re

import pytest
from bots import random_network
from chromium import chromium  # noqa: F401
from playwright.sync_api import expect

from trevite.agents.loading import open_agent
from trevite.envs.spec import Spec
from trevite.serve.export.folder import export

pytestmark = pytest.mark.slow

SEEDED = """
  let state = 1;
  Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;
"""
# Time runs without waiting, and the first button is pressed wherever a move is asked for. A slap is rare.
HURRY = """
  window.setTimeout = (go) => scheduler.postTask(go);
  new MutationObserver(() => {
    const button = document.querySelector("#moves button");
    if (button?.textContent !== "Slap" || Math.random() < 0.02) button?.click();
  }).observe(document, { childList: true, subtree: true });
"""
# Time stands still, and each wait lasts until a key is let go.
UNTIL_A_KEY = """
  performance.now = () => 0;
  window.setTimeout = (go) => addEventListener("keyup", go, { once: true });
"""


def start(browser, agent, spec, folder, script):
    export(agent, spec, folder, "js")
    page = browser.new_page(offline=True)
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("console", lambda message: page.faults.append(message.text))
    page.add_init_script(script)
    page.goto((folder / "demo.html").as_uri())
    page.get_by_label("Level").select_option("3")
    page.get_by_role("button", name="New game").click()
    return page


def play_to_the_end(browser, agent, spec, folder):
    page = start(browser, agent, spec, folder, SEEDED + HURRY)
    expect(page.get_by_role("status")).to_contain_text("Game over", timeout=60_000)
    assert page.faults == []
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
        ("manaccia", 3, {"decks": 1, "ranks": 3, "spoken_count": True, "max_steps": 200}),
    ],
)
def test_the_demo_plays_a_recurrent_agent_at_its_own_table(browser, game, players, rules, tmp_path):
    network = random_network(Spec.of(game, players, rules, observation="raw"), memory=4)
    network.name = "</script><b>@BOT@"
    page = play_to_the_end(browser, network, network.spec, tmp_path)
    assert page.locator("h1").inner_text().endswith(", against </script><b>@BOT@")
    assert page.locator("#seats li").count() == players


def manaccia(browser, folder, script="", **rules):
    network = random_network(Spec.of("manaccia", 3, {"decks": 1, **rules}))
    return start(browser, network, network.spec, folder, SEEDED + script)


def test_the_demo_asks_for_the_count_and_a_wrong_number_takes_the_pile(browser, tmp_path):
    page = manaccia(browser, tmp_path, spoken_count=True)
    assert "a wrong one takes the pile" in page.text_content("#rules")
    page.get_by_role("button", name="say 2").click()
    expect(page.locator("#log")).to_contain_text("The pile of 1 goes to: You (wrong number).")


def test_the_demo_states_the_rules_that_it_was_exported_with(browser, tmp_path):
    rules = manaccia(browser, tmp_path, false_slap_penalty=False, stay_in=True, ranks=4).text_content(
        "#rules"
    )
    assert "the count runs from 1 to 4" in rules
    assert "A slap on any other card costs nothing. With no cards left, you slap on" in rules
    assert "takes the pile" not in rules.partition("A wrong slap costs")[0]


def test_space_slaps_in_the_demo_and_starts_no_new_game(browser, tmp_path):
    page = manaccia(browser, tmp_path, UNTIL_A_KEY)
    card = page.inner_text("#prompt").split()[-1]
    page.keyboard.press(" ")
    expect(page.locator("#log")).to_contain_text(re.compile(rf"{card} on 1\. You \(\d+ ms\)"))


def test_the_demo_ends_at_the_limit_of_steps(browser, tmp_path):
    page = play_to_the_end(browser, open_agent("pretrained"), Spec.of("stop", 4, {"max_steps": 2}), tmp_path)
    assert "limit of steps" in page.inner_text("#prompt")
    assert page.locator("#log li").count() == 2


def test_the_demo_says_that_space_slaps_and_counts_a_pile_as_soon_as_it_is_taken(browser, tmp_path):
    page = manaccia(browser, tmp_path, spoken_count=True)
    expect(page.locator("#keys")).to_contain_text("Space to slap")
    page.evaluate("window.setTimeout = (go, ms) => ms < 1000 && go()")  # so it stays at the first pile taken
    page.get_by_role("button", name="say 2").click()
    expect(page.locator("#log")).to_contain_text("goes to: You")
    assert page.locator("#seats li").all_inner_texts() == [
        f"{name}: 13 cards" for name in ("You", "Bot 1", "Bot 2")
    ]
