"""Noticing a secret that outlasts a shuffle, such as a role that is drawn once for the whole game.

A chain that starts at a true deal changes only what chance has given since the last shuffle. Every deal of it
would keep such a secret, and so give it away.
"""

import functools

import numpy as np

from trevite.common.errors import FieldError
from trevite.common.types import Records
from trevite.envs.chance.rounds import deals_by_shipped_code
from trevite.envs.engine.trials import STEPS_APART, random_positions
from trevite.envs.spec import Spec
from trevite.envs.views import read_view, write_view

TRIAL_DEALS = 32  # of a view, to see which fields it hides
MIN_SHUFFLES = 20  # that a field must outlast, since a new deal may be the same by chance


@functools.lru_cache(maxsize=256)
def lasting_secret(spec: Spec) -> str | None:
    """A field of the table that views hide, and that no shuffle of seeded random games changes."""
    if deals_by_shipped_code(spec.game):
        return None
    unchanged: set[str] = set()
    earlier = None
    shuffles = 0
    for records in random_positions(spec.game, len(spec.moves), spec.blank(journal=True)):
        if earlier is None:
            unchanged = _hidden_fields(spec, records)
        elif records["steps"][0] == earlier["steps"][0] + STEPS_APART and not records["stacked"][0]:
            unchanged = {field for field in unchanged if (records[field] == earlier[field]).all()}
            shuffles += 1
        if not unchanged:
            break
        records["stacked"] = 1  # which a shuffle sets to 0
        earlier = records.copy()
    return min(unchanged, default=None) if shuffles >= MIN_SHUFFLES else None


def _hidden_fields(spec: Spec, records: Records) -> set[str]:
    """Those that differ between deals of the mover's view."""
    seat = int(records["turn"][0])
    view = write_view(spec, records, seat, np.zeros(len(spec.moves), np.int8))
    try:
        tables = read_view(view).records.repeat(TRIAL_DEALS)
        spec.deal_hidden(tables, [seat], 0)
    except FieldError:
        return set()
    fields = set(tables.dtype.names or ()) - {"deck", "rng"}
    return {field for field in fields if (tables[field] != tables[field][0]).any()}
