"""Gives each test one thread, a seed and no telemetry, and keeps the user's own cache out of the tests."""

import atexit
import gc
import math
import os
import random
import shutil
import sys
import tempfile

import pytest

# These are read when NumPy and torch load, so a fixture would be too late.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime before trevite

GLOBAL_SEED = 7919  # which no test gives to the product, so a test can still see the product reseed

# Workers inherit the folder, and so share what the solvers have stored in it.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["TREVITE_CACHE"] = tempfile.mkdtemp(prefix="trevite-cache-")
    atexit.register(shutil.rmtree, os.environ["TREVITE_CACHE"], ignore_errors=True)


@pytest.fixture(autouse=True, scope="session")
def _no_timed_reports():
    """What a test finds on standard error must not depend on how busy the machine is."""
    from trevite.common import progress

    progress.FIRST_REPORT = math.inf
    progress.SECONDS_A_LINE = math.inf


@pytest.fixture(autouse=True)
def _seeded_global_generators():
    """What a test draws must not depend on the tests that its process has run before."""
    random.seed(GLOBAL_SEED)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(GLOBAL_SEED)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(GLOBAL_SEED)


def pytest_sessionfinish():
    """Spare pytest its last garbage collection. A worker that takes 5 s to end sends itself a SIGINT."""
    gc.freeze()
