"""Scripted outcomes of chance, and the sampler of hidden cards."""
