import re
from pathlib import Path

import pytest

from trevite import agents
from trevite.agents.exact import exploit

PAGE = (Path(__file__).parents[3] / "docs" / "exact.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "players"),
    [("Stop", 2), ("Stop", 3), ("Stop", 4), ("Giardino fiorito", 2), ("Giardino fiorito", 3)],
)
def test_the_page_gives_each_baselines_true_gain_and_pretraineds_is_tiny(game, players):
    """One test for both, or two workers would each list the table."""
    assert exploit(agents.load("pretrained", game, players)).gain <= 0.0002
    names = re.findall(r"`(\w+-v\d+)` \|", PAGE)
    gains = [f"{100 * exploit(agents.load(name, game, players)).gain:.3f}" for name in names]
    assert len(gains) >= 3
    assert f"| {game}, {players} | {' | '.join(gains)} |" in PAGE
