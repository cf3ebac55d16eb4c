import importlib
import pkgutil
from pathlib import Path

import pytest

GAMES = ["giardino_fiorito_v0", "manaccia_v0", "salta_cavallo_v0", "stop_v0"]
FACES = ["env", "from_view", "gym_env", "parallel_env", "sb3_env", "vector_env"]
ENGINE = """ASSO Byte CardName Events Game Layout below card checked_cards draw first_slot leave lives normal
note observe_standing one_hot rank rule shuffle signed stack_deck"""
PROMISED = {
    "trevite": ["__version__"],
    "trevite.agents": ["Agent", "Mixture", "Player", "load"],
    "trevite.agents.baselines": ["Heuristic", "certain", "register"],
    "trevite.agents.exact": ["can_exploit", "can_solve", "exploit", "is_cheap", "solve", "solved_agent"],
    "trevite.arena": ["Evaluation", "evaluate"],
    "trevite.arena.charts": ["chart_png", "chart_text", "has_chart"],
    "trevite.arena.tournament": ["Standings", "run_tournament"],
    "trevite.configs": ["shipped"],
    "trevite.envs": ["Batch", "InputError", "register", "variant", *FACES, *GAMES],
    "trevite.envs.drawing": ["Card", "Flight", "Scene", "Sight", "Spread", "Stage", "render"],
    "trevite.envs.engine": ENGINE.split(),
    "trevite.serve": [],
    "trevite.train": ["Run", "train"],
    "trevite.train.sweep": ["Summary", "run_sweep"],
}


@pytest.mark.parametrize("package", PROMISED)
def test_a_package_offers_exactly_its_promised_names(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(PROMISED[package])
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_every_released_name_is_still_imported_from_where_it_was():
    for line in (Path(__file__).parent / "fixtures" / "released-names.txt").read_text().splitlines():
        module, names = line.split(": ")
        for name in names.split():
            assert pkgutil.resolve_name(f"{module}.{name}") is not None
