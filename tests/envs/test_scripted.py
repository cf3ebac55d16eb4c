"""Listing what chance can do in a step, by the game's own rules."""

import numpy as np
import pytest

from trevite.common.errors import InputError
from trevite.envs.chance.scripted import Stepper
from trevite.envs.engine.cards import CODES
from trevite.envs.spec import Spec


def test_cards_set_aside_take_no_outcome_and_may_still_come():
    stepper = Stepper(Spec.of("giardino_fiorito", 2, {"lives": 9}))
    assert stepper.begin([]) == ([0, 1], [0.5, 0.5], False)
    records, unseen = stepper.begin([1]).records, list(range(4, 44))
    for _ in range(6):
        assert stepper.play(records, 0, []) == (unseen, [1 / len(unseen)] * len(unseen), True)
        records = stepper.play(records, 0, [unseen.pop(0)]).records
    assert records["deck"][0, 5:11].tolist() == list(range(4, 10))


def test_a_script_decides_the_step_and_its_rewards():
    stepper = Stepper(Spec.of("giardino_fiorito", 2, {"lives": 1}))
    records = stepper.begin([1]).records
    assert stepper.play(records, 0, [CODES["2D"]]).rewards.tolist() == [1, -1]
    assert stepper.play(records, 0, [CODES["7D"]]).rewards.tolist() == [-1, 1]
    for impossible in [CODES["11D"]], [0], [CODES["2D"], CODES["3D"]]:
        with pytest.raises(InputError, match="cannot give"):
            stepper.play(records, 0, impossible)


def test_a_game_without_turns_is_refused():
    with pytest.raises(InputError, match="does not move by turns"):
        Stepper(Spec.of("manaccia"))


def test_the_same_outcomes_give_the_same_bytes_whatever_the_memory_held_before():
    """The sampler compares tables as bytes, with the padding between their fields."""
    spec = Spec.of("stop", 2)
    stepper = Stepper(spec, journal=True)
    tables = set()
    for stale in 0, 255:
        np.full(spec.blank(journal=True).itemsize, stale, np.uint8)  # freed at once, and soon reused
        tables.add(stepper.begin([1, 4, 5, 6]).records.tobytes())
    assert len(tables) == 1
