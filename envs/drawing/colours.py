"""The colours of the table."""

ROOM, FELT, RIM = "#16211d", "#1f6246", "#5b3a21"
SEAT, EMPTY_SEAT, SEAT_EDGE = "#24332d", "#1a2622", "#4a5f56"
TEXT, SOFT, FAINT = "#f5f2e8", "#c3d6cb", "#7b8d84"
TURN, LOSS = "#ffd24d", "#ff7a70"
