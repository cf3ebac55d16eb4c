"""Reserving the folder that a command writes in, so that two commands never share one."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from trevite.common.errors import InputError

RUNS = Path("runs")
LOCK = ".lock"


@contextlib.contextmanager
def reserve(out: str | os.PathLike[str] | None, name: str) -> Iterator[Path]:
    """Hold the folder `out`, or without one a new `runs/<name>-<n>`, against other processes.

    Check what it holds, with `contents`, only once inside. A folder made here that stays empty is removed.
    """
    folder = RUNS if out is None else Path(out)
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    with contextlib.ExitStack() as undo:
        undo.callback(_remove_empty, made)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if out is None:
                made.insert(0, folder := _new_folder(name))
            undo.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            raise InputError(f"another process is writing in {folder}: choose another --out") from None
        except FileExistsError:
            raise InputError(f"{folder} is a file, and this needs a folder") from None
        except OSError as error:
            raise InputError(f"cannot write in {folder}: {error.strerror}") from None
        undo.callback(_remove_lock, folder)
        yield folder


def contents(folder: Path) -> set[str]:
    """The names in a reserved folder."""
    return {path.name for path in folder.iterdir()} - {LOCK}


def last_folder(name: str) -> Path:
    """The newest `runs/<name>-<n>`, to go on with."""
    if not (number := _last_number(name)):
        raise InputError(f"there is no {RUNS / name}-N to resume: name the folder with --out")
    return RUNS / f"{name}-{number}"


def _last_number(name: str) -> int:
    endings = [path.name[len(name) + 1 :] for path in RUNS.glob("*") if path.name.startswith(f"{name}-")]
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


def _new_folder(name: str) -> Path:
    for number in itertools.count(_last_number(name) + 1):
        with contextlib.suppress(FileExistsError):  # another process was quicker
            (RUNS / f"{name}-{number}").mkdir(parents=True)
            break
    return RUNS / f"{name}-{number}"


def _remove_lock(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows refuses while it is held, and filelock removes it there
        (folder / LOCK).unlink()


def _remove_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
