import contextlib
import csv
import importlib.util
import math
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from cli import WITHOUT_TIMED_REPORTS, trevite
from dask_cluster import PATIENCE, threaded_cluster, wait_for

from trevite.arena import cluster
from trevite.arena.cluster import open_cluster
from trevite.arena.sheets import write_csv
from trevite.common.errors import InputError

pytestmark = pytest.mark.slow


def listening():
    connections = []
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):  # it has ended meanwhile
            connections += process.net_connections()
    return {connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN}


def test_a_local_cluster_runs_every_job_listens_on_loopback_alone_and_leaves_no_trace():
    before, variables = listening(), dict(os.environ)
    with open_cluster(workers=2) as local:
        assert dict(local.run(math.factorial, range(7))) == {n: math.factorial(n) for n in range(7)}
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        with pytest.raises(ValueError, match="negative"):
            list(local.run(math.factorial, [-1]))
    assert listening() <= before
    assert dict(os.environ) == variables


def test_one_worker_needs_no_dask_and_more_name_the_extra(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "distributed" else find(name)
    )
    with open_cluster() as here:
        assert list(here.run(abs, [-2])) == [(-2, 2)]
    with pytest.raises(InputError, match=r"\[sweep\]"), open_cluster(workers=2):
        pass


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"):
            open_cluster(scheduler=address).__enter__()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--workers", "0"], "workers: must be a whole number from 1"),
        (["--scheduler", "8786"], "must look like tcp://HOST:PORT"),
        (["--workers", "2", "--scheduler", "8786"], "one or the other"),
    ],
)
def test_a_bad_choice_of_cluster_is_refused(tmp_path, arguments, message):
    outcome = trevite("tournament", "random", "casual", "--game", "stop", "--out", tmp_path, *arguments)
    assert outcome.status == 2
    assert message in outcome.err


def test_text_in_a_csv_cannot_start_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+1", "-1+A1", "@A1", " =1", "\t1", "\r=1"]
    write_csv(tmp_path / "a.csv", [{"=name": text, "value": -1.5} for text in [*formulas, 'a,"b";=1\n=2']])
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["'=name", "value"]
    assert rows == [*(["'" + text, -1.5] for text in formulas), ['a,"b";=1\n=2', -1.5]]


@pytest.mark.parametrize("theirs", ["0.0.1", ImportError()])
def test_a_worker_that_joins_late_with_another_version_gives_no_result(monkeypatch, theirs):
    from distributed import Client

    def version_there(_):
        if isinstance(theirs, ImportError):
            raise theirs
        return theirs

    def jobs():
        local.scale(1)
        client.wait_for_workers(1)
        yield -1

    monkeypatch.setattr(cluster, "version", version_there)
    with (
        threaded_cluster(0) as local,
        Client(local, set_as_default=False) as client,
        open_cluster(scheduler=local.scheduler_address) as remote,
        pytest.raises(InputError, match=r"has (trevite 0\.0\.1|no trevite); install"),
    ):
        next(remote.run(abs, jobs()))


def test_ctrl_c_while_a_tournaments_workers_start_stops_it_without_a_traceback(tmp_path):
    def a_worker_is_loading():
        with contextlib.suppress(psutil.NoSuchProcess):  # a library's short-lived child
            children = psutil.Process(process.pid).children()
            return any(
                "spawn_main" in " ".join(child.cmdline()) and child.cpu_times().user > 0.1
                for child in children
            )

    command = ["tournament", "casual", "random", "--game", "stop", "--workers", "2"]
    process = subprocess.Popen(
        [sys.executable, "-c", WITHOUT_TIMED_REPORTS, *command],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job in the background ignores it
    )
    try:
        wait_for(lambda: process.poll() is not None or a_worker_is_loading())
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.communicate(timeout=PATIENCE)[1] == ""
        assert process.returncode == 130
    finally:
        process.kill()
    assert not (tmp_path / "runs").exists()
