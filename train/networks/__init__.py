"""Policies, features extractors and memories. They know no loss."""
