"""The fused backend: hand-derived gradients of the built-in network and loss, in Numba."""
