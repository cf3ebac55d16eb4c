"""A review's report, in Chromium."""

import pytest
from chromium import chromium  # noqa: F401

from trevite import agents, arena
from trevite.arena.reviews.report import report_page
from trevite.arena.reviews.result import points

REPLY = '\n</pre><img src="x.png" onerror="document.title = 1"><b>{{ 7 * 7 }}</b> ' + "w" * 300 + " [swap]"


@pytest.fixture
def show(browser, tmp_path):
    """The test fails on any console message, or request for another file."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}, offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("data:") or faults.append(request.url))

    def shown(review):
        (tmp_path / "report.html").write_text(report_page(review), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield shown
    page.close()
    assert faults == [(tmp_path / "report.html").as_uri()]


@pytest.mark.slow
def test_each_mistake_is_drawn_as_its_seat_saw_the_table_and_a_reply_stays_text(show):
    agent = agents.TextAgent(lambda prompt: REPLY)
    agent.name = "<i>model</i>"
    review = arena.review(agent, against="expert", game="stop", players=2, games=10, seed=0)
    page = show(review)
    assert page.inner_text("h1") == "Review of <i>model</i>"
    assert f"{review.win_rate:.1%}" in page.inner_text("dl")
    assert page.locator("article").count() == len(review.situations) > 3
    for article, situation in zip(page.locator("article").all(), review.situations, strict=True):
        mistake = situation.worst
        assert f"Swap instead of Keep cost {points(mistake.regret)}" in article.inner_text()
        held = article.locator(".own .card")
        assert held.get_attribute("data-card")[:-1] == str(mistake.view["held"][-1])
        assert f"You hold the {held.get_attribute('aria-label')}." in mistake.prompt
        assert article.locator(".seats :not(.own) > .card").get_attribute("data-card") == "##"
        assert f"{mistake.action_values[0]:.1%}" in article.locator(".best").inner_text()
        assert article.locator(".reply").text_content() == REPLY
    assert page.locator("img, pre *").count() == 0
    assert "data:image" in held.evaluate("card => getComputedStyle(card).backgroundImage")


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 10])
def test_the_chart_adds_up_to_the_wins_lost(show, players):
    review = arena.review("random", game="stop", players=players, rules={"lives": 1}, games=200, seed=0)
    page = show(review)
    rows = [row.split("\t") for row in page.locator(".chart tr:has(td)").all_inner_texts()]
    lost = 100 * review.regrets.sum() / 200
    assert [row[0] for row in rows[:-1]] == [situation.name for situation in review.situations]
    assert sum(int(row[1].replace(",", "")) for row in rows) == review.moves
    assert sum(float(row[2].split()[0]) for row in rows) == pytest.approx(lost, abs=0.3)
    assert sum(float(cell or 0) for row in rows for cell in row[4:]) == pytest.approx(lost, abs=0.1)
    assert ("±" in page.inner_text("article h3")) == (players == 10)
