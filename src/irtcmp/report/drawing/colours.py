"""Colours that stay apart for colour-blind readers."""

import numpy as np

INK, GREY, FAINT = "#1f2933", "#7b8794", "#eceff2"
ACCENT, WARNING = "#0072b2", "#d55e00"

# Okabe and Ito's, with darker ones for their yellow and black.
_DISTINCT = (ACCENT, WARNING, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#8c6d31")
_RAMP = np.array([(68, 1, 84), (52, 94, 160), (26, 152, 140), (110, 190, 70), (235, 165, 0)])


def distinct(position: int) -> str:
    """The colour of one of several things that have no order."""
    return _DISTINCT[position % len(_DISTINCT)]


def ordered(n: int) -> list[str]:
    """Colours from dark to light."""
    places = np.linspace(0, len(_RAMP) - 1, n)
    channels = [np.interp(places, range(len(_RAMP)), channel).astype(int) for channel in _RAMP.T]
    return [f"#{r:02x}{g:02x}{b:02x}" for r, g, b in zip(*channels)]
