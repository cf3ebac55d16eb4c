"""Rendering and recording, for every interface that plays one table."""

import os
from typing import Any

from trevite.common.errors import InputError, brief, suggest, whole_number
from trevite.envs.live import LiveTable
from trevite.envs.replay import Replay

RENDER_MODES = ["ansi", "human", "rgb_array"]


class Shown:
    """Draws the table as `render_seat` sees it, or with None as a spectator who sees every hand."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012

    def __init__(self, live: LiveTable, render_mode: str | None, render_seat: int | None) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InputError(
                f"unknown render_mode {brief(render_mode)}; {suggest(render_mode, RENDER_MODES)}"
            )
        if render_seat is not None:
            render_seat = whole_number("render_seat", render_seat, 0, live.spec.players - 1)
        self._live = live
        self.render_mode = render_mode
        self.render_seat = render_seat

    def render(self) -> Any:
        """Text for `ansi`, an image for `rgb_array`; `human` prints the text."""
        from trevite.envs import drawing

        return drawing.render(self._live, self.render_mode, self.render_seat)

    def save_replay(self, path: str | os.PathLike[str]) -> None:
        """Write this game, as far as it has gone, to a file that `trevite replay` reads."""
        Replay.of(self._live).save(path)

    def close(self) -> None:
        """There is nothing to release."""
