"""Panels and charts, and the geometry that both renderers follow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.errors import printable
from irtcmp.model.model import Floats
from irtcmp.report.drawing.colours import FAINT
from irtcmp.report.drawing.marks import Mark, Rule
from irtcmp.report.wording import number

FONT, TITLE_FONT = 11.0, 12.0
TICK = 4.0
_LONGEST_NAME = 150.0


@dataclass(frozen=True)
class Axis:
    """By default it spans the marks, with ticks at round numbers.

    Attributes:
        limits: Its ends; None for one that the marks decide.
        ticks: Positions and their names.
    """

    label: str = ""
    limits: tuple[float | None, float | None] = (None, None)
    ticks: Mapping[float, str] | None = None
    grid: bool = False


class Scale(NamedTuple):
    """An axis that has met its marks."""

    low: float
    high: float
    ticks: Mapping[float, str]


class Margins(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. `width` and `height` are those of the area between them.

    A `bare` panel, for a diagram, shows no axes. `spare` is room on the right, for text.
    """

    marks: Sequence[Mark]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    title: str = ""
    width: float = 290.0
    height: float = 200.0
    bare: bool = False
    spare: float = 0.0

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        x, y = np.hstack([np.empty((2, 0)), *(mark.xy for mark in self.marks)])
        return _scale(self.x, x, self.width / 60), _scale(self.y, y, self.height / 36)

    @cached_property
    def margins(self) -> Margins:
        top = 24.0 if self.title else 8.0
        if self.bare:
            return Margins(2.0, top, 2.0, 2.0)
        names = max(map(text_width, self.scales[1].ticks.values()), default=0.0)
        left = max(names, 22.0) + 2 * TICK + (20 if self.y.label else 2)
        return Margins(left, top, 16.0 + self.spare, 40.0 if self.x.label else 24.0)

    @property
    def size(self) -> tuple[float, float]:
        """With the margins."""
        left, top, right, bottom = self.margins
        return left + self.width + right, top + self.height + bottom

    @property
    def heading(self) -> str:
        return shortened(self.title, self.width + self.margins.right, TITLE_FONT + 1)

    def placed(self, mark: Mark) -> Floats:
        """The mark's (2, point) positions, with a rule's ends on the panel's edges."""
        if not isinstance(mark, Rule):
            return mark.xy
        ends = np.array([scale[:2] for scale in self.scales])
        return np.where(np.isnan(mark.xy), ends, mark.xy)

    @property
    def gridlines(self) -> list[Rule]:
        x, y = self.scales
        across = [Rule(x=at, colour=FAINT, dashed=False) for at in x.ticks if self.x.grid]
        return across + [Rule(y=at, colour=FAINT, dashed=False) for at in y.ticks if self.y.grid]


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels that share a legend. A page flows them to fit; a figure has `columns` of them."""

    title: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 2

    @property
    def legend(self) -> dict[str, Mark]:
        """A mark for each label."""
        marks = [mark for panel in self.panels for mark in panel.marks]
        return {shortened(mark.label, 400): mark for mark in marks if mark.label}


def rows(names: Sequence[str], length: int | None = None) -> Axis:
    """A vertical axis that lists names from the top down, at 0, 1, 2 and so on."""
    ticks = {float(k): shortened(name, _LONGEST_NAME) for k, name in enumerate(names)}
    return Axis(limits=((length or len(names)) - 0.4, -0.8), ticks=ticks, grid=True)


def text_width(text: str, size: float = FONT) -> float:
    """A generous guess, as the reader's font is not known."""
    return size * sum(map(_letter_width, text))


def shortened(text: str, width: float, size: float = FONT) -> str:
    """On one line, and without its middle if need be: names tend to differ at their ends."""
    short = text = " ".join(printable(text).split())
    kept = min(len(text) // 2, int(width / size * 2))
    while text_width(short, size) > width and kept:
        short, kept = f"{text[:kept]}…{text[-kept:]}", kept - 1
    return short


def _letter_width(letter: str) -> float:
    if letter in " .,:;'|!()[]-fijlrtI":
        return 0.38
    if letter in "mwMW…%@" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.76 if letter.isupper() or letter in "=+<>#&^~\N{MINUS SIGN}" else 0.63


def _scale(axis: Axis, values: Floats, most_ticks: float) -> Scale:
    values = values[np.isfinite(values)]
    least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    room = 0.05 * (most - least) if most - least > 1e-9 * abs(most) else 0.1 * abs(most) or 1.0
    low = least - room if axis.limits[0] is None else axis.limits[0]
    high = most + room if axis.limits[1] is None else axis.limits[1]
    return Scale(low, high, _ticks(low, high, most_ticks) if axis.ticks is None else axis.ticks)


def _ticks(low: float, high: float, most: float) -> dict[float, str]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    low, high = sorted((low, high))
    rough = (high - low) / max(most + 1, 5)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(m * power for m in (1, 2, 5, 10) if m * power >= rough * 0.999)
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return {k * step: number(k * step, digits) for k in multiples}
