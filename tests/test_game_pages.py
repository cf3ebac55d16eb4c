import re
import runpy
from pathlib import Path

from tables import every_game

from trevite.envs.registry import find

PAGES = Path(__file__).parents[1] / "docs" / "games"
GENERATOR = runpy.run_path(str(PAGES / "generate.py"))


@every_game
def test_the_tables_on_a_page_are_those_that_the_code_declares(game):
    written = (PAGES / f"{game}.md").read_text(encoding="utf-8")
    assert written == GENERATOR["page"](find(game)), "run python docs/games/generate.py"


def test_the_pictures_on_the_pages_exist_and_are_small():
    pages = [*PAGES.glob("*.md"), PAGES.parent / "rendering.md"]
    links = [(page, re.findall(r"!\[.*?\]\((.*?)\)", page.read_text(encoding="utf-8"))) for page in pages]
    pictures = {page.parent / link for page, found in links for link in found}
    assert pictures == {*PAGES.glob("*.png"), *PAGES.glob("*.gif")}
    assert max(picture.stat().st_size for picture in pictures) < 150_000
