import numba
import numpy as np
import pytest

from trevite.common.compute.jit import kernel
from trevite.common.compute.primitives import copy_floats, count_up, opaque
from trevite.envs.engine import note
from trevite.envs.spec import Spec


def use_all(out, source, counter):
    for _ in range(3):
        copy_floats(out, opaque(len(source) * count_up(counter, 1)), source)


@pytest.mark.parametrize("run", [use_all, numba.njit(use_all)], ids=["plain", "compiled"])
def test_the_primitives_do_the_same_compiled_and_plain(run):
    out, counter = np.full(10, -1, np.float32), np.array([1, 7])
    run(out, np.array([0.5, 2], np.float32), counter)
    assert out.tolist() == [-1, -1, 0.5, 2, 0.5, 2, 0.5, 2, -1, -1]
    assert counter.tolist() == [4, 7]


@pytest.mark.parametrize("source", [np.ones(4, np.float32)[::2], np.ones(2)], ids=["strided", "doubles"])
def test_a_row_that_cannot_be_copied_as_bytes_is_refused(source):
    with pytest.raises(numba.TypingError):
        numba.njit(use_all)(np.zeros(10, np.float32), source, np.zeros(1, np.int64))


@pytest.mark.parametrize("wrap", [kernel, lambda plain: plain])
def test_an_event_is_noted_where_there_is_a_journal_and_its_fields_may_be_named(wrap):
    @wrap
    def two_events(records):
        note(records[0], 1, b=7)
        note(records[0], 2, 3)

    with_journal, without = (Spec.of("stop").blank(journal=each).view(np.recarray) for each in (True, False))
    two_events(with_journal)
    two_events(without)
    assert with_journal.journal[0, : with_journal.noted[0]].tolist() == [[1, 0, 7, 0], [2, 3, 0, 0]]
    assert without.tobytes() == Spec.of("stop").blank().tobytes()
