"""One colour for each topology, and one scale for delays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Okabe and Ito's colours. Their yellow and black vanish on one background or the other.
_HUES = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f56c9", "#8a8f98"
_SHADES = 0.0, -0.3, 0.4, -0.15, 0.2, -0.38, 0.5  # towards black or white, once the hues run out
MARKERS = "circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star"
DASHES = "solid", "dash", "dashdot", "longdash"

# Brightness rises all the way, so the order survives grey print and any colour blindness.
SCALE = "#5b4bb5", "#3a78b8", "#23a0a0", "#6fbf5b", "#e8c020"
GUIDE = "#8a8f98"


class Style(NamedTuple):
    colour: str
    marker: str
    dash: str


def styles(labels: Sequence[str]) -> dict[str, Style]:
    """No palette tells 30 colours apart, so shapes and dashes differ too."""
    found = {}
    for index, label in enumerate(labels):
        turn, hue = divmod(index, len(_HUES))
        shade = _SHADES[turn % len(_SHADES)]
        colour = _mix(_HUES[hue], "#ffffff" if shade > 0 else "#000000", abs(shade))
        found[label] = Style(colour, MARKERS[index % len(MARKERS)], DASHES[turn % len(DASHES)])
    return found


def on_scale(share: float) -> str:
    step = min(int(share * (len(SCALE) - 1)), len(SCALE) - 2)
    return _mix(SCALE[step], SCALE[step + 1], share * (len(SCALE) - 1) - step)


def _mix(first: str, second: str, share: float) -> str:
    ends = np.array([list(bytes.fromhex(colour[1:])) for colour in (first, second)])
    return "#" + bytes(np.rint((1 - share, share) @ ends).astype(int).tolist()).hex()
