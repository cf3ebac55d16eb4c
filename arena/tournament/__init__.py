"""Every agent against every other, at mixed tables too, with a report."""

from trevite.arena.stats.ratings import Estimate
from trevite.arena.tournament.run import run_tournament
from trevite.arena.tournament.standings import Entrant, Standings

__all__ = ["Entrant", "Estimate", "Standings", "run_tournament"]
