import importlib
import re
from pathlib import Path

import pytest

GAMES = ["giardino_fiorito_v0", "manaccia_v0", "salta_cavallo_v0", "stop_v0"]
INTERFACES = [
    "env",
    "from_view",
    "gym_env",
    "openspiel_game",
    "parallel_env",
    "sb3_env",
    "text_env",
    "vector_env",
]
ENGINE = """ASSO Byte CAVALLO COMMON CardName Events FANTE FieldError Flag Game Layout NO_CARD Observer
PACK RE Rules SHUFFLED SUITS SeatBytes Setup Short Situations Table View allowed below card checked_cards
deal_round draw first_slot leave lives new_deck next_player normal note observe_standing one_hot
own_rules_only rank rule shuffle signed stack_deck suit"""
PROMISED = {
    "trevite": ["__version__"],
    "trevite.agents": ["Agent", "Mixture", "Player", "Reply", "TextAgent", "load"],
    "trevite.agents.baselines": ["Heuristic", "certain"],
    "trevite.agents.exact": [
        "Exploitability",
        "Solution",
        "can_exploit",
        "can_solve",
        "exploit",
        "is_cheap",
        "prepare",
        "solve",
        "solved_agent",
        "why_no_values",
        "why_not_exploitable",
    ],
    "trevite.agents.search": ["Estimate", "Grader", "Search", "estimate", "why_not"],
    "trevite.arena": [
        "Decision",
        "Evaluation",
        "LowerBound",
        "Review",
        "Situation",
        "evaluate",
        "exploit_by_search",
        "review",
    ],
    "trevite.arena.charts": ["chart_png", "chart_text", "has_chart"],
    "trevite.arena.tournament": ["Entrant", "IntervalEstimate", "Standings", "run_tournament"],
    "trevite.configs": ["shipped"],
    "trevite.envs": ["Batch", "InputError", "register", "variant", *INTERFACES, *GAMES],
    "trevite.envs.drawing": [
        "Card",
        "Choice",
        "Flight",
        "Middle",
        "Place",
        "Prompt",
        "Scene",
        "Sight",
        "Spread",
        "Stage",
        "render",
    ],
    "trevite.envs.engine": ENGINE.split(),
    "trevite.envs.spec": ["Spec"],
    "trevite.serve": [],
    "trevite.testing": ["check_game"],
    "trevite.train": [
        "Algorithm",
        "Collector",
        "Decisions",
        "Run",
        "RunContext",
        "LowerBound",
        "Minibatch",
        "PolicyOutputs",
        "SelfPlayPPO",
        "Trajectories",
        "learn_best_reply",
        "train",
    ],
    "trevite.train.llm": ["INVALID_REWARD", "dataset", "prompt", "reward"],
    "trevite.train.sweep": ["Measures", "Point", "Summary", "TrialResult", "run_sweep"],
}


@pytest.mark.parametrize("package", PROMISED)
def test_a_package_offers_exactly_its_promised_names(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(PROMISED[package])
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
    assert set(module.__all__) <= set(dir(module))  # where the API reference looks for them


ROOT = Path(__file__).parents[1]
OFFSETS = re.compile(r"trevite\.envs\.\w+\.(observation|raw|recall|rules|table)")


def test_whatever_the_manual_and_the_examples_import_is_public():
    texts = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")]
    imports = re.findall(
        r"^from (trevite\S*) import (.*)", "".join(p.read_text("utf-8") for p in texts), re.MULTILINE
    )
    private = {
        f"{module}.{name}"
        for module, names in imports
        for name in re.findall(r"(?:^|, )(\w+)", names)
        if not (
            name in PROMISED.get(module, []) or f"{module}.{name}" in PROMISED or OFFSETS.fullmatch(module)
        )
    }
    assert len(imports) > 30
    assert private == set()


def test_the_api_reference_has_every_public_package():
    listed = re.findall(r"automodule:: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"))
    assert set(listed) == PROMISED.keys() - {"trevite", "trevite.serve"}
