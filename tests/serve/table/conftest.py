import pytest

from trevite.serve.table import values


@pytest.fixture(autouse=True)
def _wait_for_trees(monkeypatch):
    """Whether the coach's values are exact must not depend on how soon the game trees are built."""
    monkeypatch.setattr(values, "TREES_WAIT_SECONDS", None)
