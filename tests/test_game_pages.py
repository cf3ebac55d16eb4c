import re
import runpy
from pathlib import Path

from tables import GAMES

PAGES = Path(__file__).parents[1] / "docs" / "games"
GENERATOR = runpy.run_path(str(PAGES / "generate.py"))


def test_the_tables_on_the_pages_are_those_that_the_code_declares():
    pages = GENERATOR["pages"]()
    assert {path.stem for path in pages} == {"README", *GAMES}
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python docs/games/generate.py"


def test_the_pictures_on_the_pages_exist_and_are_small():
    pages = [*PAGES.glob("*.md"), PAGES.parent / "rendering.md"]
    links = [(page, re.findall(r"!\[.*?\]\((.*?)\)", page.read_text(encoding="utf-8"))) for page in pages]
    pictures = {page.parent / link for page, found in links for link in found}
    assert pictures == {*PAGES.glob("*.png"), *PAGES.glob("*.gif")}
    assert max(picture.stat().st_size for picture in pictures) < 150_000
