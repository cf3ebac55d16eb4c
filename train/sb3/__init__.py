"""What lets Stable-Baselines3's callbacks, logger and zips work."""
