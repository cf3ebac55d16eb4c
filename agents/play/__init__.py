"""The play loop, in Python and compiled. It knows no kind of agent and no one game."""
