"""What can be drawn. Positions are in the data's units, and sizes in CSS pixels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from irtcmp.model.model import Floats
from irtcmp.report.drawing.colours import GREY, INK


@dataclass(frozen=True, eq=False)
class Mark:
    """`x` and `y` broadcast, and NaN leaves a gap. A mark with a `label` is in the legend."""

    x: ArrayLike
    y: ArrayLike
    colour: str = INK
    _: KW_ONLY
    opacity: float = 1.0
    label: str | None = None

    @property
    def xy(self) -> Floats:
        """(2, point)."""
        return np.array(np.broadcast_arrays(self.x, self.y), dtype=float).reshape(2, -1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Line(Mark):
    width: float = 1.5
    dashed: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Points(Mark):
    """`names`, one per point, show under a browser's pointer."""

    radius: float = 3.0
    hollow: bool = False
    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Area(Mark):
    """A filled polygon."""

    outline: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Mark):
    """One line, centred on `y`. It may reach outside the panel, and is never read as markup."""

    text: str
    align: Literal["left", "center", "right"] = "center"
    size: float = 11.0
    rise: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Line):
    """A reference line right across the panel, at `x` or at `y`."""

    x: float = np.nan
    y: float = np.nan
    colour: str = GREY
    width: float = 1.0
    dashed: bool = True


def segments(
    x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, colour: str = INK, **style: Any
) -> Line:
    """Separate strokes, such as error bars, as one mark."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    return Line(np.dstack([x0, x1, gap]).ravel(), np.dstack([y0, y1, gap]).ravel(), colour, **style)


def bars(edges: Floats, heights: ArrayLike, colour: str, **style: Any) -> Area:
    """A histogram's outline."""
    return Area(np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), colour, **style)
