"""The wheel holds every module and data file of the package's folders."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PARTS = ["serve", "train", "arena", "agents", "envs", "configs", "common"]
FOLDERS = {"app": "trevite"} | {part: f"trevite/{part}" for part in PARTS}


@pytest.mark.slow
def test_the_wheel_holds_exactly_the_files_of_the_package(tmp_path):
    # A clean copy, because setuptools also packs whatever an earlier build left in the checkout.
    source, expected = tmp_path / "source", set()
    for folder, package in FOLDERS.items():
        copy = shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
        expected |= {
            f"{package}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()
        }
    examples = shutil.copytree(ROOT / "examples", source / "examples")
    expected |= {f"trevite/examples/{path.name}" for path in examples.glob("*.py")}
    for name in "pyproject.toml", "setup.py", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    result = subprocess.run(build, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert "trevite/envs/stop/rules.py" in packed
    assert packed == expected
