"""ONNX Runtime's telemetry is off before it loads. A stand-in takes its place, so the real one never runs."""

import os
import subprocess
import sys

import pytest

STAND_IN = "import os\nraise SystemExit('loaded with ' + os.environ.get('ORT_DISABLE_TELEMETRY', 'nothing'))"
PROGRAMS = {
    "a model": "from trevite import agents; agents.load('model.onnx', game='stop')",
    "the user's import": "import trevite, onnxruntime",
}


def loaded_with(folder, program, **variables):
    (folder / "onnxruntime.py").write_text(STAND_IN)  # `-c` looks in the working folder first
    (folder / "model.onnx").touch()  # to onnx, a model with nothing in it
    unset = ("ORT_DISABLE_TELEMETRY", "PYTHONSAFEPATH")
    kept = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=folder, env=kept | variables, capture_output=True, text=True).stderr


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_telemetry_is_off_when_onnx_runtime_first_loads(tmp_path, program):
    assert loaded_with(tmp_path, program) == "loaded with 1\n"


def test_the_users_own_setting_is_kept(tmp_path):
    program = PROGRAMS["the user's import"]
    assert loaded_with(tmp_path, program, ORT_DISABLE_TELEMETRY="true") == "loaded with true\n"
