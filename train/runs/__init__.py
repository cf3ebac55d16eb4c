"""A run and its folder: logs, checkpoints and results."""
