import io
import json
import os
import subprocess
import sys
import time

import pytest

from trevite import agents
from trevite.common import progress
from trevite.serve.bots.protocol import Exchange, ask_move


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_REPORT", 0.01)
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 0.05)
    monkeypatch.setattr(progress, "SECONDS_A_TICK", 0.005)


def wait_for(text, times=1):
    deadline = time.monotonic() + 30
    while sys.stderr.getvalue().count(text) < times:
        assert time.monotonic() < deadline, sys.stderr.getvalue()
        time.sleep(0.005)


def test_a_file_is_told_of_the_innermost_work_again_and_again_while_nothing_is_counted(hurried, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with progress.doing("Loading"):
        wait_for("Loading: ")
        with progress.counting("Playing", 2000, shown=True) as count:
            count(1500)
            wait_for("Playing: 1,500 of 2,000 games\n", times=3)
    said = sys.stderr.getvalue()
    time.sleep(0.1)
    assert sys.stderr.getvalue() == said


def test_a_bots_answer_is_reported_once_it_compiles_and_not_before(hurried, monkeypatch):
    class Compiles(agents.Agent):
        def move(self, view, seed=None):
            time.sleep(0.05)
            assert not sys.stderr.getvalue()
            progress.note_compilations(+1)
            try:
                wait_for("Answering (compiling for first use): ", times=2)
            finally:
                progress.note_compilations(-1)
            return {"action": 0}

    monkeypatch.setattr(sys, "stderr", io.StringIO())
    exchange = Exchange({"game": "stop"}, {"compiles": Compiles()}, ask_move)
    list(exchange.steps())
    assert exchange.reply == {"action": 0}
    assert not progress._reporter.tasks + progress._reporter.dormant


def test_quick_or_unshown_work_prints_nothing(hurried, monkeypatch, capsys):
    with progress.doing("Hidden", shown=False), progress.counting("Hidden", 1, shown=False) as count:
        time.sleep(0.1)
        count(1)
    monkeypatch.setattr(progress, "FIRST_REPORT", 60)
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 60)
    with progress.counting("Quick", 1, shown=True) as count:
        count(1)
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_a_bar_with_the_title_as_it_was_typed(hurried, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    with progress.counting("[bold]mine", 10, shown=True) as count:
        count(4)
        deadline = time.monotonic() + 30
        while "4 of 10 games" not in terminal.getvalue() and time.monotonic() < deadline:
            time.sleep(0.005)
    assert "[bold]mine" in terminal.getvalue()
    assert "4 of 10 games" in terminal.getvalue()
    assert sys.stderr is terminal


@pytest.mark.slow
def test_a_command_on_an_empty_cache_says_that_it_compiles_and_keeps_its_json_clean(tmp_path):
    hurry = "from trevite.common import progress; progress.FIRST_REPORT = progress.SECONDS_A_TICK = 0.01"
    program = f"{hurry}; from trevite.cli import main; main()"
    arguments = [
        "eval",
        "random",
        "--against",
        "random",
        "--game",
        "salta_cavallo",
        "--games",
        "10",
        "--json",
    ]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], env=variables, capture_output=True, text=True
    )
    assert done.stderr.startswith("Evaluating: ")
    assert progress.COMPILING in done.stderr
    assert json.loads(done.stdout)["games"] == 10
