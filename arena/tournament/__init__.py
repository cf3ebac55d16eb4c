"""Every agent against every other, at mixed tables too, with a report."""

from trevite.arena.stats.ratings import IntervalEstimate
from trevite.arena.tournament.run import run_tournament
from trevite.arena.tournament.standings import Entrant, Standings

__all__ = ["Entrant", "IntervalEstimate", "Standings", "run_tournament"]
