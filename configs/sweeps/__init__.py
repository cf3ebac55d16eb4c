"""The shipped sweeps."""

from pathlib import Path


def shipped() -> dict[str, Path]:
    """The sweep files, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


__all__ = ["shipped"]
