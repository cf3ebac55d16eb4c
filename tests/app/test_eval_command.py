import sys

import pytest
from cli import trevite
from players import untrained

from trevite import arena
from trevite.agents.stored.writing import write_agent
from trevite.common import progress

STOP = "--game", "stop"


def test_json_is_what_the_python_call_gives():
    options = "--players", 3, "--against", "casual", "--rule", "lives=1", "--games", 500, "--seed", 4
    printed = trevite("eval", "expert", *STOP, *options, "--json").json
    result = arena.evaluate("expert", "casual", game="stop", players=3, rules={"lives": 1}, games=500, seed=4)
    assert printed == result.to_json()
    assert {"win_rate", "ci95", "fair_share", "games", "truncated"} <= printed.keys()
    assert (printed["agent"], printed["against"]) == ("expert-v0", "casual-v0")


@pytest.mark.slow
def test_the_text_gives_a_verdict_and_admits_that_salta_cavallo_has_no_decisions():
    assert "Verdict: worse" in trevite("eval", "random", *STOP, "--games", 500).out
    assert "no decisions" in trevite("eval", "random", "--game", "Salta Cavallo", "--games", 50).out


@pytest.mark.slow
def test_manaccia_plays_fewer_games_by_default():
    options = "--game", "manaccia", "--players", 10, "--rule", "max_steps=2"
    assert trevite("eval", "expert", *options, "--json").json["games"] == 2000


def test_a_run_folder_supplies_its_game_players_and_rules(tmp_path):
    write_agent(untrained("giardino_fiorito", 3, lives=2), tmp_path / "agent.safetensors")
    printed = trevite("eval", tmp_path, "--games", 20, "--json").json
    assert (printed["game"], printed["players"], printed["rules"]) == ("giardino_fiorito-v0", 3, {"lives": 2})


def test_progress_and_an_agents_own_prints_go_to_standard_error(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 0)
    (tmp_path / "chatty.py").write_text(
        "from trevite import agents\n"
        "class Chatty(agents.Agent):\n"
        "    def probabilities(self, observations, masks):\n"
        "        print('thinking')\n"
        "        return masks\n"
    )
    outcome = trevite("eval", f"py:{tmp_path / 'chatty.py'}:Chatty", *STOP, "--games", 20, "--json")
    del sys.modules["chatty"]
    assert outcome.json["agent"] == "Chatty"
    assert "thinking" in outcome.err
    assert "20 of 20 games" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["expert"], "game: is required"),
        (["expret", *STOP], "did you mean 'expert'"),
        (["expert", *STOP, "--against", "casul"], "did you mean 'casual'"),
        (["expert", "--game", "stpo"], "did you mean 'stop'"),
        (["absent.safetensors"], "absent.safetensors"),
        (["expert", *STOP, "--players", 40], "2 to 39 players"),
        (["expert", *STOP, "--rule", "live=1"], "did you mean 'lives'"),
        (["expert", *STOP, "--rule", "lives"], "--rule"),
        (["expert", *STOP, "--games", 0], "games"),
        (["expert", *STOP, "--seed", -1], "seed"),
        (["expert", *STOP, "--tables", 0], "tables"),
        (["expert", *STOP, "--threads", 0], "threads"),
        (["pretrained", "--game", "salta_cavallo"], "no decisions"),
    ],
)
def test_bad_input_gives_one_line_with_the_cause_and_status_2(arguments, cause):
    outcome = trevite("eval", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
