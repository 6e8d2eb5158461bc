"""Plots as data. A `Chart` is described once; `svg` and `figure` each draw any of them."""

from irtcmp.report.drawing.colours import ACCENT, FAINT, GREY, INK, WARNING, distinct, ordered
from irtcmp.report.drawing.marks import Area, Line, Mark, Points, Rule, Text, bars, segments
from irtcmp.report.drawing.panels import Axis, Chart, Panel, rows, shortened, text_width

__all__ = [
    "ACCENT",
    "FAINT",
    "GREY",
    "INK",
    "WARNING",
    "Area",
    "Axis",
    "Chart",
    "Line",
    "Mark",
    "Panel",
    "Points",
    "Rule",
    "Text",
    "bars",
    "distinct",
    "ordered",
    "rows",
    "segments",
    "shortened",
    "text_width",
]
