"""The colours of the table."""

BACKGROUND = "#16211d"
FELT = "#1f6246"
RIM = "#5b3a21"

SEAT = "#24332d"
EMPTY_SEAT = "#1a2622"
SEAT_EDGE = "#4a5f56"

TEXT = "#f5f2e8"
SOFT = "#c3d6cb"
FAINT = "#7b8d84"

TURN = "#ffd24d"
LOSS = "#ff7a70"
