from pathlib import Path

import pytest

from trevite.common.errors import InputError
from trevite.common.folders import contents, last_folder, reserve


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_commands_started_together_get_a_folder_each():
    with reserve(None, "match") as first, reserve(None, "match") as second:
        assert (first, second, last_folder("match")) == (Path("runs/match-1"), Path("runs/match-2"), second)


def test_a_named_folder_is_held_until_its_command_ends():
    with reserve("out", "match") as folder:
        assert contents(folder) == set()
        with pytest.raises(InputError, match="another process is writing in out"), reserve("out", "match"):
            pass
        (folder / "result").touch()
    assert list(folder.iterdir()) == [Path("out/result")]
    with reserve("out", "match") as again:
        assert contents(again) == {"result"}


@pytest.mark.parametrize("out", [None, "a/b/c"])
def test_a_command_that_writes_nothing_leaves_no_folder(out):
    with pytest.raises(KeyboardInterrupt), reserve(out, "match"):
        raise KeyboardInterrupt
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("out", "message"), [("file", "is a file"), ("file/below", "cannot write in")])
def test_a_file_in_the_way_is_named(out, message):
    Path("file").touch()
    with pytest.raises(InputError, match=message), reserve(out, "match"):
        pass
