"""SB3's logger, for callbacks that read it."""

from typing import Any

from stable_baselines3.common.logger import Logger

EVERY_UPDATE = ("rollout/", "train/", "time/")


class _Figures(dict[str, Any]):
    def __missing__(self, name: str) -> float:
        """As in SB3, but the read adds no figure."""
        return 0.0


class ReadableLogger(Logger):
    """A `dump` writes what is new and leaves it readable, so one callback hides nothing from the next."""

    def __init__(self) -> None:
        super().__init__(None, [])
        self.name_to_value = _Figures()

    def dump(self, step: int = 0) -> None:
        # SB3's `dump` clears `name_to_excluded`, so that lists what has been recorded since.
        readable = self.name_to_value
        self.name_to_value = {name: readable[name] for name in self.name_to_excluded if name in readable}
        try:
            super().dump(step)
        finally:
            self.name_to_value = readable

    def forget_written(self) -> None:
        """Drop the figures that have been written, but for those that the next update replaces."""
        for name in self.name_to_value.keys() - self.name_to_excluded.keys():
            if not name.startswith(EVERY_UPDATE):
                del self.name_to_value[name]
