"""Scripted outcomes of chance, and the sampler of hidden cards.

For the sampler, begin at sampler.py. hidden.py makes up a deal that fits a view, rounds.py records what was
played since the last shuffle, dice.py lists that round's dice, and walk.py weighs deals by the others' moves.
"""
