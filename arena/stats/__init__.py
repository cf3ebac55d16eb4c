"""Intervals, pairing and ratings. They know no game."""
