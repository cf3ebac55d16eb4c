"""An earlier home of `trevite.train.config.Config`."""

from trevite.train.config import Config

__all__ = ["Config"]
