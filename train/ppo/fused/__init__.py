"""The fused backend: the gradient of the built-in loss through the built-in network, written out in Numba.

It is a faster form of `../autograd.py` and `../loss.py`, and nothing else depends on it.
"""
