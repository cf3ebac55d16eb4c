"""How a table's graph of subgames is found. A game declares nothing for it: its own rules are run.

- `traversal.py` walks through one subgame depth first, with chance following a script (envs/chance).
- `builder.py` gives it scratch buffers, and `batches.py` names what goes in and comes out.
- `survey.py` samples the game first: where to split it, which cards are isomorphic, and how large it is.
- `assembly.py` builds every subgame that a game can reach, and `ordering.py` sorts them.
- `recall.py` tests that an observation holds all that its player knows and that matters.
- `tables.py` does all that once for each table, and stores the result.
"""
