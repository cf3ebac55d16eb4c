"""Every agent against every other, at mixed tables too, with a report."""

from trevite.arena.tournament.run import run_tournament
from trevite.arena.tournament.standings import Standings

__all__ = ["Standings", "run_tournament"]
