"""Many training runs from one file: over seeds, a grid or a search, on any number of machines."""

from trevite.train.sweep.run import run_sweep
from trevite.train.sweep.summary import Point, Summary, TrialResult
from trevite.train.sweep.trial import Measures

__all__ = ["Measures", "Point", "Summary", "TrialResult", "run_sweep"]
