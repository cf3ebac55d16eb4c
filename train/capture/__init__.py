"""What a run takes from a user's `Algorithm`: its `forward` as an agent, and its attributes as arrays."""
