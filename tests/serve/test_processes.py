"""The real commands in processes of their own, where importing torch is fatal, and their real clients."""

import json
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from bots import GIARDINO, MANACCIA, STOP, VIEWS, random_network, without_torch
from cli import WITHOUT_TIMED_REPORTS

from trevite.agents.stored.writing import write_agent
from trevite.envs.spec import Spec

ROOT = Path(__file__).parents[2]
TREVITE = [sys.executable, "-m", "trevite"]
PATIENCE = 300  # seconds: a first start compiles the rules


@pytest.fixture(scope="module")
def no_torch(tmp_path_factory):
    return without_torch(tmp_path_factory.mktemp("no_torch"))


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "agent.safetensors"
    write_agent(random_network(Spec.of("stop")), path)
    return path


@pytest.fixture(scope="module")
def server(no_torch, network):
    command = [*TREVITE, "serve", "expert", f"mine={network}", "--port", "0"]
    with subprocess.Popen(command, env=no_torch, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_python_moves_and_exports_without_torch(no_torch, tmp_path):
    script = f"""
from pathlib import Path
from trevite import agents
from trevite.serve.export.folder import export
for name in "expert", "pretrained":
    print([agents.load(name).move(view)["move"] for view in {[STOP, GIARDINO, MANACCIA]}])
network = agents.load("pretrained", "stop")
for form in "onnx", "js":
    export(network, network.spec, Path(form), form)
print("done", flush=True)
import torch
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], env=no_torch, cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.stdout.endswith("done\n"), ended.stderr
    assert ended.returncode == 99  # the last line shows that the trap was set


def test_the_bot_answers_each_line_before_the_next_is_sent_and_without_torch(no_torch, network):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*TREVITE, "bot", network], env=no_torch, text=True, **pipes) as process:
        for question, key in (
            (STOP, "move"),
            ({}, "error"),
            (GIARDINO, "error"),
            (STOP, "move"),
        ):
            print(json.dumps(question), file=process.stdin, flush=True)
            assert key in json.loads(process.stdout.readline())
    assert process.returncode == 0


def test_the_server_answers_without_torch(server):
    with httpx.Client(base_url=server, trust_env=False, timeout=PATIENCE) as client:
        assert len(client.post("/v1/move", json=VIEWS).raise_for_status().json()) == len(VIEWS)
        assert client.post("/v1/move", json={"agent": "mine", "view": STOP}).status_code == 200
        assert client.post("/v1/move", content=b" " * 1_100_000).status_code == 413
        assert client.get("/health").status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(("command", "status"), [("bot", 130), ("serve", 0), ("eval", 130)])
def test_ctrl_c_inside_a_callback_from_c_ends_the_command_in_silence(command, status, tmp_path):
    """As when it comes while Numba compiles: Python prints such an exception, and goes on."""
    (tmp_path / "slow.py").write_text(
        "import ctypes, signal, time\n"
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\n"
        "for _ in range(3000): time.sleep(0.01)\n"
    )
    ended = subprocess.run(
        [sys.executable, "-c", WITHOUT_TIMED_REPORTS, command, "py:slow:Agent"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job in the background ignores it
    )
    assert (ended.returncode, ended.stderr) == (status, "")


@pytest.mark.slow
def test_ctrl_c_with_a_request_still_open_prints_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TREVITE, "serve", "--port", "0"], text=True, **pipes) as process:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
            client.sendall(
                b"POST /v1/move HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
            )
            assert b"100 Continue" in client.recv(100)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0


def test_the_node_client_plays_a_round(server):
    command = ["node", ROOT / "examples/bot_client.mjs", server]
    printed = subprocess.check_output(command, text=True, timeout=PATIENCE)
    calls = "".join(f"seat {seat}: (keep|swap|stop)\n" for seat in range(4))
    assert re.fullmatch(calls + r"showdown:( \d+){4}\n3B on three: (a slap after \d+ ms|no slap)\n", printed)


def test_the_curl_commands_in_the_manual_print_what_it_shows(server):
    page = (ROOT / "docs/bots.md").read_text().replace("\\\n", "")
    examples = re.findall(r"^\$ (curl .*)\n(.*)$", page, re.MULTILINE)
    assert examples
    for command, shown in examples:
        arguments = shlex.split(command.replace("http://127.0.0.1:8000", server))
        assert sum(each.startswith(server) for each in arguments) == 1
        printed = subprocess.check_output([*arguments, "--noproxy", "*"], timeout=PATIENCE)
        assert json.loads(printed) == json.loads(shown)
