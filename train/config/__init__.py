"""From a file, a name or a dict to a checked config."""

from trevite.train.config.loading import CONFIG_FILE, Source, find_config, load_config
from trevite.train.config.settings import Config

__all__ = ["CONFIG_FILE", "Config", "Source", "find_config", "load_config"]
