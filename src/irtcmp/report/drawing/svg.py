"""A panel as SVG, for a page whose style sheet sets the fonts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from markupsafe import Markup, escape

from irtcmp.model.model import Floats
from irtcmp.report.drawing.colours import GREY
from irtcmp.report.drawing.marks import Area, Line, Mark, Points, Text
from irtcmp.report.drawing.panels import FONT, TICK, Panel

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def panel_svg(panel: Panel, description: str) -> Markup:
    """`description` is for those who cannot see it."""
    (left, top, _, _), (width, height) = panel.margins, panel.size
    parts = [_element(mark, _pixels(panel, panel.placed(mark))) for mark in panel.gridlines]
    parts += [] if panel.bare else _axes(panel)
    parts += [_element(mark, _pixels(panel, panel.placed(mark))) for mark in panel.marks]
    parts += [_text(0, -13, panel.heading, 'class="title"')] if panel.title else []
    return Markup(
        f'<svg viewBox="{-left:.0f} {-top:.0f} {width:.0f} {height:.0f}" width="{width:.0f}" '
        f'role="img" aria-label="{escape(description)}">{"".join(parts)}</svg>'
    )


def swatch_svg(mark: Mark) -> Markup:
    """A small sample of the mark, for a legend."""
    shape = [[1, 21], [6, 6]]
    if isinstance(mark, Points):
        mark, shape = replace(mark, names=(), radius=max(mark.radius, 3.0)), [[11], [6]]
    elif isinstance(mark, Area):
        shape = [[4, 18, 18, 4], [1, 1, 11, 11]]
    return Markup(f'<svg viewBox="0 0 22 12" width="22">{_element(mark, np.array(shape))}</svg>')


def _pixels(panel: Panel, xy: Floats) -> Floats:
    (x, y), (across, up) = xy, panel.scales
    return np.array(
        [
            (x - across.low) / (across.high - across.low) * panel.width,
            (up.high - y) / (up.high - up.low) * panel.height,
        ]
    )


def _axes(panel: Panel) -> Iterator[str]:
    (across, up), bottom = panel.scales, panel.height
    strokes = f"M0 0V{bottom:g}H{panel.width:g}"
    for at, name in across.ticks.items():
        x = _pixels(panel, np.array([at, 0.0]))[0]
        strokes += f"M{x:.1f} {bottom:g}v{TICK:g}"
        yield _text(x, bottom + 13, name)
    for at, name in up.ticks.items():
        y = _pixels(panel, np.array([0.0, at]))[1]
        strokes += f"M0 {y:.1f}h-{TICK:g}"
        yield _text(-TICK - 3, y, name, 'class="end"')
    yield f'<path d="{strokes}" stroke="{GREY}"/>'
    if panel.x.label:
        yield _text(panel.width / 2, bottom + 30, panel.x.label)
    if panel.y.label:
        yield _text(-bottom / 2, 8 - panel.margins.left, panel.y.label, 'transform="rotate(-90)"')


def _element(mark: Mark, xy: Floats) -> str:
    colour = escape(mark.colour)
    faded = f' opacity="{mark.opacity:g}"' if mark.opacity < 1 else ""
    match mark:
        case Line():
            dashes = ' stroke-dasharray="4 3"' if mark.dashed else ""
            stroke = f'stroke="{colour}" stroke-width="{mark.width:g}"{dashes}'
            return f'<path d="{_path(xy)}" {stroke}{faded}/>'
        case Area():
            outline = f' stroke="{escape(mark.outline)}"' if mark.outline else ""
            return f'<path d="{_path(xy)}Z" fill="{colour}"{outline}{faded}/>'
        case Points():
            paint = f'stroke="{colour}" stroke-width="1.3"' if mark.hollow else f'fill="{colour}"'
            titles = [f"<title>{escape(name)}</title>" for name in mark.names] or [""] * len(xy.T)
            circles = [
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{mark.radius:g}">{title}</circle>'
                for (x, y), title, known in zip(xy.T.tolist(), titles, _known(xy))
                if known
            ]
            return f'<g {paint} fill-opacity="{mark.opacity:g}">{"".join(circles)}</g>'
        case Text():
            style = f"fill:{colour};text-anchor:{_ANCHORS[mark.align]}"
            style += f";font-size:{mark.size:g}px" if mark.size != FONT else ""
            return _text(xy[0, 0], xy[1, 0] - mark.rise, mark.text, f'style="{style}"')
    raise TypeError(f"cannot draw a {type(mark).__name__}")


def _known(xy: Floats) -> np.ndarray:
    return np.isfinite(xy[0]) & np.isfinite(xy[1])


def _path(xy: Floats) -> str:
    known = _known(xy)
    moves = np.where(np.concatenate([[False], known[:-1]]), " ", "M")[known].tolist()
    return "".join([f"{move}{x:.1f} {y:.1f}" for move, x, y in zip(moves, *xy[:, known].tolist())])


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {attributes}>{escape(text)}</text>'
