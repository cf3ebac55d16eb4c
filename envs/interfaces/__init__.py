"""The engine as PettingZoo, Gymnasium and Stable-Baselines3 expect to see it."""
