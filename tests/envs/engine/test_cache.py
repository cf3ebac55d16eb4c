"""Numba's disk cache never runs the wrong rules, nor stops a game. Each test has its own copy of the package.

The probe asks what is played for action 99: in Stop 99 itself, and in Giardino fiorito 5, the top stake.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trevite.common
import trevite.envs

pytestmark = pytest.mark.slow

PROBE = Path(__file__).parents[2] / "support" / "cache_probe.py"
COMPILED, CACHED = False, True
GAME_EDIT = "giardino_fiorito/rules.py", "highest_stake(table, seat) - 1", "highest_stake(table, seat) - 2"
ENGINE_EDIT = "engine/game.py", "    return action\n", "    return 7*2*3 \n"


class Copy:
    def __init__(self, folder):
        self.folder, self.envs = folder, folder / "trevite" / "envs"
        shutil.copytree(
            Path(trevite.envs.__file__).parent, self.envs, ignore=shutil.ignore_patterns("__pycache__")
        )
        shutil.copytree(
            Path(trevite.common.__file__).parent,
            folder / "trevite" / "common",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        (folder / "trevite" / "__init__.py").touch()
        self.variables = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
        self.variables |= {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        self.variables |= {"XDG_CACHE_HOME": str(folder / "user-cache")}

    def start(self, *arguments):
        command = [sys.executable, PROBE, *arguments]
        return subprocess.Popen(command, env=self.variables, stdout=subprocess.PIPE, text=True)

    def probe(self, *arguments):
        return answers(self.start(*arguments))

    def upgrade(self, path, old, new):
        """Change one file as an installer may: the cache stays, and so do the file's size and time."""
        path = self.envs / path
        before, text = path.stat(), path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def answers(process):
    printed, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(printed)


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_an_edit_or_an_upgrade_of_another_file_compiles_again_and_only_what_it_touches(copy):
    assert copy.probe("stop:4", "giardino_fiorito:4") == [[99, COMPILED], [5, COMPILED]]
    copy.upgrade(*GAME_EDIT)
    assert copy.probe("stop:4", "giardino_fiorito:4") == [[99, CACHED], [4, COMPILED]]
    copy.upgrade(*ENGINE_EDIT)
    assert copy.probe("stop:4") == [[42, COMPILED]]


def test_a_process_that_imported_the_old_rules_does_not_cache_them_as_the_new(copy):
    path, old, new = GAME_EDIT
    assert copy.probe("giardino_fiorito:4", "--edit", copy.envs / path, old, new) == [[5, COMPILED]]
    assert copy.probe("giardino_fiorito:4") == [[4, COMPILED]]


@pytest.mark.parametrize(("other", "answer"), [("stop:4", 99), ("giardino_fiorito:30", 5)])
def test_games_and_table_sizes_that_compile_at_once_are_not_mixed_up(copy, other, answer):
    meeting = copy.folder / "meeting"
    meeting.mkdir()
    both = [copy.start(table, "--together", meeting) for table in ("giardino_fiorito:4", other)]
    assert list(map(answers, both)) == [[[5, COMPILED]], [[answer, COMPILED]]]
    assert copy.probe("giardino_fiorito:4", other) == [[5, CACHED], [answer, CACHED]]


def test_the_rules_compile_uncached_where_no_cache_folder_is_writable(copy):
    # A file in a folder's place stops even a user whom permissions do not.
    blocked = copy.envs / "engine" / "__pycache__"
    blocked.touch()
    copy.variables |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert copy.probe("stop:4") == [[99, COMPILED]]
    assert not list(copy.folder.rglob("*.kernel"))


def zeroed_in_the_middle(data):
    return data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :]


def test_a_damaged_cache_is_compiled_afresh_and_mended(copy):
    damages = {
        "stop:4": lambda data: b"",
        "stop:30": lambda data: data[:-9],
        "salta_cavallo:4": zeroed_in_the_middle,
    }
    copy.probe(*damages)
    for path, damage in zip(copy.folder.rglob("*.kernel"), damages.values(), strict=True):
        path.write_bytes(damage(path.read_bytes()))
    assert copy.probe(*damages) == 3 * [[99, COMPILED]]
    assert copy.probe(*damages) == 3 * [[99, CACHED]]


FULL_DISK = """
def refuse(*_): raise OSError(28, "No space left on device")
os.fsync = refuse
"""
READ_ONLY = """
import sys
def refuse_writing(event, arguments):
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError(30, "Read-only file system")
sys.addaudithook(refuse_writing)
"""


def test_the_rules_compile_when_the_disk_is_full(copy):
    assert copy.probe("stop:4", "--first", FULL_DISK) == [[99, COMPILED]]
    assert not list(copy.folder.rglob("*.kernel*"))


def test_a_cache_that_was_filled_and_then_made_read_only_is_still_read(copy):
    assert copy.probe("stop:4") == [[99, COMPILED]]
    for source in copy.folder.rglob("*.py"):
        os.utime(source, (0, 0))  # as some builders of images do
    assert copy.probe("stop:4", "--first", READ_ONLY) == [[99, CACHED]]
