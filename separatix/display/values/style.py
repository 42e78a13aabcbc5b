"""The colours of every picture, and names cut to fit one."""

from separatix.display.text import blanked

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MUTED = "#8A8F98"
# Without black, which marks wrong rows and vanishes on a dark page.
CLASS_COLOURS = (*PALETTE[:6], "#8465D4", "#94694A", "#B3B324", MUTED)
RAMP = ("#3B5BB5", "#56B4E9", "#A9B0B0", "#E69F00", "#C8401A")
ROLE_COLOURS = {"recommended": PALETTE[0], "plausible": PALETTE[0], "other": MUTED, "candidate": PALETTE[1]}

_MAX_NAME = 40


def short_name(name: str, limit: int = _MAX_NAME) -> str:
    """Return a name on one line, without control characters, and cut to fit."""
    name = blanked(name)
    return name if len(name) <= limit else f"{name[: limit - 13]}…{name[-12:]}"
