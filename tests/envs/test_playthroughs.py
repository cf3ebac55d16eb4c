from playthrough import GOLDEN, playthrough
from tables import every_game


@every_game
def test_a_game_plays_as_its_golden_playthrough(game):
    assert playthrough(game) == (GOLDEN / f"{game}.txt").read_text(encoding="utf-8")
