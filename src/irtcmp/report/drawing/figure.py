"""A chart as a matplotlib figure. Nothing here touches pyplot or changes a setting."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irtcmp.model.model import Floats
from irtcmp.report.drawing.colours import GREY, INK
from irtcmp.report.drawing.marks import Area, Line, Mark, Points, Text
from irtcmp.report.drawing.panels import FONT, TICK, TITLE_FONT, Chart, Panel, text_width

_INCH, _POINT = 96, 0.75  # Pixels in an inch, and points in a pixel.
_LEGEND_ROW = 18
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_LABEL: dict[str, Any] = {"fontsize": FONT * _POINT, "color": INK, **_PLAIN}


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook, even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def as_figure(chart: Chart) -> Figure:
    """An `Axes` per panel, in order, above the legend."""
    panels, legend = chart.panels, chart.legend
    left, top, right, bottom = np.max([panel.margins for panel in panels], axis=0)
    cell_width = left + max(panel.width for panel in panels) + right
    cell_height = top + max(panel.height for panel in panels) + bottom
    columns = min(chart.columns, len(panels))
    width = columns * cell_width
    across = max(1, int(width // (max(map(text_width, legend), default=0) + 50)))
    height = -(-len(panels) // columns) * cell_height + -(-len(legend) // across) * _LEGEND_ROW + 8

    figure = NotebookFigure((width / _INCH, height / _INCH), dpi=150)
    figure.set_layout_engine("none")
    drawn: dict[Mark, Artist] = {}
    for k, panel in enumerate(panels):
        x = k % columns * cell_width + left
        y = height - k // columns * cell_height - top - panel.height
        axes = figure.add_axes((x / width, y / height, panel.width / width, panel.height / height))
        for mark in [*panel.gridlines, *panel.marks]:
            drawn[mark] = _draw(axes, mark, panel.placed(mark))
        _frame(axes, panel)
    if legend:
        handles = [drawn[mark] for mark in legend.values()]
        box = figure.legend(
            handles, ["-"] * len(handles), loc="lower center", ncols=across, frameon=False
        )
        # Set afterwards, as some versions drop a label that begins with an underscore.
        for text, label in zip(box.get_texts(), legend):
            text.set(text=label, **_LABEL)
    return figure


def _frame(axes: Axes, panel: Panel) -> None:
    for axis, scale, given in zip((axes.xaxis, axes.yaxis), panel.scales, (panel.x, panel.y)):
        axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), **_LABEL)
        axis.set_label_text(given.label, **_LABEL)
    axes.set(xlim=panel.scales[0][:2], ylim=panel.scales[1][:2])
    axes.set_title(panel.heading, loc="left", fontsize=TITLE_FONT * _POINT, color=INK, **_PLAIN)
    axes.tick_params(length=TICK * _POINT, color=GREY, pad=2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.grid(False)
    if panel.bare:
        axes.set_axis_off()


def _draw(axes: Axes, mark: Mark, xy: Floats) -> Artist:
    x, y = xy
    common: dict[str, Any] = {"alpha": mark.opacity, "clip_on": False, "zorder": 3}
    match mark:
        case Line():
            style = "--" if mark.dashed else "-"
            common |= {"linewidth": mark.width * _POINT, "solid_capstyle": "butt"}
            return axes.plot(x, y, style, color=mark.colour, **common)[0]
        case Area():
            edge = mark.outline or "none"
            return axes.fill(x, y, facecolor=mark.colour, edgecolor=edge, lw=_POINT, **common)[0]
        case Points():
            common |= {"mfc": "none", "mew": 1.3 * _POINT} if mark.hollow else {"mew": 0}
            return axes.plot(x, y, "o", color=mark.colour, ms=2 * mark.radius * _POINT, **common)[0]
        case Text():
            common |= {"ha": mark.align, "va": "center", "fontsize": mark.size * _POINT, **_PLAIN}
            offset: dict[str, Any] = {"textcoords": "offset points", "annotation_clip": False}
            at, shift = (x[0], y[0]), (0, mark.rise * _POINT)
            return axes.annotate(mark.text, at, shift, color=mark.colour, **offset, **common)
    raise TypeError(f"cannot draw a {type(mark).__name__}")
