"""An agent as files that run without Python."""
