"""Agents that live in files."""
