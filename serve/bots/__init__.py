"""Bots over standard input and HTTP."""
