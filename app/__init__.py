"""Train, evaluate and serve agents for four Italian party card games."""

__version__ = "0.1.0"
__all__ = ["__version__"]
