"""Every shipped network beats `casual`, and by most of the margin that `expert` does."""

from pathlib import Path

import pytest

from trevite import agents, arena

WEIGHTS = Path(agents.__file__).parent / "stored" / "weights"
FILES = sorted(path for path in WEIGHTS.rglob("*") if path.suffix in (".safetensors", ".onnx"))
MAX_PLAYERS = 11  # the least that the networks for the largest tables are chosen for; more take too long


def check_strength(agent, spec, players):
    table = {"game": spec.game.id, "players": players, "rules": spec.changed_rules}
    games = 100 if spec.game.simultaneous else 60_000 // players
    own, experts = (arena.evaluate(each, "casual", **table, games=games) for each in (agent, "expert"))
    assert own.ci95[0] > own.fair_share
    assert own.win_rate - own.fair_share > 0.6 * (experts.win_rate - own.fair_share)


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(WEIGHTS).as_posix())
def test_a_shipped_file_plays_well(path):
    network = agents.load(path)
    check_strength(network, network.spec, min(network.spec.players, MAX_PLAYERS))


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_pretrained_v0_is_among_those_files_and_plays_well(game):
    assert sum(path.name.startswith(game) for path in FILES) >= 3
    check_strength("pretrained-v0", agents.load("pretrained-v0", game, 4).spec, 4)
