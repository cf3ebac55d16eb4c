"""The play loop, in Python and compiled. It knows no kind of agent and no one game.

`seating.py` chooses one step's moves, and `loop.py` is the loop around it: read those two first.
`compiled.py` is the same loop as one kernel. `parts.py` runs either on several threads, and `one_table.py`
runs the compiled one for `gym_env`.
"""
