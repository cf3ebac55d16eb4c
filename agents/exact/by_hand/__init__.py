"""Solvers that are written for one game under its standard rules, which they state a second time.

They need no graph, so they compile and start far more quickly than the general method, and reach tables with
many lives. The tests compare them with it. They also answer positions that no game reaches, read the strategy
files in their own layouts, and define the near-equilibria that `solved-v0` plays in Stop for three or four.
"""
