"""A fixture for a module of tests that registers games, so that no other test sees them."""

import copy
from unittest import mock

import gymnasium
import pytest

from trevite.envs import registry


@pytest.fixture(scope="module")
def own_registry():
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
