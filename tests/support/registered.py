"""For tests that register games, so that no other test sees them."""

import contextlib
import copy
from unittest import mock

import gymnasium
import pytest

from trevite.envs import registry


@contextlib.contextmanager
def registry_restored():
    parts = copy.copy(registry._PARTS)
    parts |= {game: {kind: list(given) for kind, given in kinds.items()} for game, kinds in parts.items()}
    with (
        mock.patch.dict(registry._VERSIONS),
        mock.patch.dict(registry._NEWEST),
        mock.patch.object(registry, "_PARTS", parts),
        mock.patch.object(gymnasium, "register"),
        mock.patch("pettingzoo.register"),
    ):
        yield


@pytest.fixture(scope="module")
def own_registry():
    with registry_restored():
        yield
