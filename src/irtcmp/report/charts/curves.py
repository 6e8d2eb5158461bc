"""Response curves and information, which are all read from the same evaluations of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.errors import InputError, nearest
from irtcmp.fits.curves import Curves
from irtcmp.model.model import Floats
from irtcmp.plugin import Fit
from irtcmp.report.drawing import (
    GREY,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    Text,
    distinct,
    ordered,
    shortened,
    text_width,
)

_EVERY = slice(None, None, 4)  # Of a smooth curve's points.
_MOST_NAMED = 8
_PROBABILITY = Axis(limits=(0, 1), ticks={0: "0", 0.5: "0.5", 1: "1"})


@dataclass(frozen=True)
class CurveCharts:
    """Each item is drawn along its main factor: the broad one on which its slope is steepest."""

    fit: Fit

    def categories(self, items: Sequence[str] | None = None) -> Chart:
        """Per item, the probability of each category."""
        model = self.fit.model
        items = items or model.items
        for item in items:
            if item not in model.items:
                raise InputError(f"there is no item {item!r}{nearest(item, model.items)}")
        alike = len(set(model.categories)) == 1
        panels = [_categories(self._along[self._main[item]], item, alike) for item in items]
        caption = "The probability of each category, by the item's trait."
        caption += " Other factors are held at zero." * self._shared
        return Chart(f"Category response curves under {model.name}", caption, panels, columns=4)

    def items(self) -> Chart:
        """Per main factor, each item's expected response."""
        panels = []
        for q, curves in self._along.items():
            shares = {
                item: expected / (len(labels) - 1)
                for item, expected, labels in zip(curves.items, curves.expected, curves.categories)
                if self._main[item] == q
            }
            few = len(shares) <= _MOST_NAMED
            marks: list[Mark] = [
                Line(*_thinned(curves, share), distinct(k))
                if few
                else Line(*_thinned(curves, share), distinct(q), width=1, opacity=0.55)
                for k, share in enumerate(shares.values())
            ]
            names = _names(curves, shares) if few else []
            spare = max((text_width(name.text, name.size) for name in names), default=0)
            axes = _trait(curves), Axis("Expected response", (0, 1))
            panels.append(Panel([*marks, *names], *axes, "", *self._size, spare=spare))
        caption = (
            "A curve per item, from 0 at its lowest category to 1 at its highest. A steep curve "
            "discriminates well, and a falling one is reverse-keyed."
        )
        caption += " Other factors are held at zero." * self._shared
        title = f"Item response curves under {self.fit.model.name}"
        return Chart(title, caption, panels, columns=3)

    def information(self) -> Chart:
        """Per main factor, the test's information and each item's."""
        panels = []
        for curves in self._along.values():
            marks = [
                Line(*_thinned(curves, each), GREY, width=0.8, opacity=0.7, label="Items")
                for each in curves.information
            ]
            marks.append(Line(curves.theta, curves.test_information, width=2, label="Test"))
            up = Axis("Information", (0, None))
            panels.append(Panel(marks, _trait(curves), up, "", *self._size))
        caption = "A score's standard error is about one over the square root of the information."
        if self._shared:
            caption += " Other factors are taken as known to be zero, which overstates precision."
        return Chart(f"Test information under {self.fit.model.name}", caption, panels, columns=3)

    @cached_property
    def _main(self) -> dict[str, int]:
        """An item on no broad factor has a specific one."""
        model, slopes = self.fit.model, np.abs(self.fit.solution.slope.mean(axis=(0, 1)))
        broad = model.loads & ~model.specific
        eligible = np.where(broad.any(axis=1, keepdims=True), broad, model.loads)
        return dict(zip(model.items, np.where(eligible, slopes, -1.0).argmax(axis=1).tolist()))

    @cached_property
    def _along(self) -> dict[int, Curves]:
        return {
            q: self.fit.curves(self.fit.model.factors[q]) for q in sorted({*self._main.values()})
        }

    @property
    def _shared(self) -> bool:
        """Whether any item has more than one factor."""
        return bool(self.fit.model.loads.sum(axis=1).max() > 1)

    @property
    def _size(self) -> tuple[float, float]:
        return (330, 210) if len(self._along) == 1 else (230, 160)


def _categories(curves: Curves, item: str, alike: bool) -> Panel:
    """Where all items have the same categories the legend names them; otherwise each curve does."""
    k = curves.items.index(item)
    labels, marks = curves.categories[k], list[Mark]()
    for label, p, colour in zip(labels, curves.probabilities[k].T, ordered(len(labels))):
        marks.append(Line(*_thinned(curves, p), colour, label=label if alike else None))
        if not alike:
            peak = np.clip(p.argmax(), len(p) // 8, len(p) - len(p) // 8)
            name, rise = shortened(label, 50, 9), 7 if p[peak] < 0.85 else -9
            marks.append(Text(curves.theta[peak], p[peak], colour, text=name, size=9, rise=rise))
    return Panel(marks, _trait(curves), _PROBABILITY, item, 120, 90)


def _names(curves: Curves, shares: dict[str, Floats]) -> list[Text]:
    """Each item's name at its curve's end, pushed apart where they would overlap."""
    items, ends, gap = list(shares), np.array([share[-1] for share in shares.values()]), 0.07
    order, steps = np.argsort(-ends), gap * np.arange(len(ends))
    heights = np.maximum(np.minimum.accumulate(ends[order] + steps) - steps, steps[::-1] + gap / 2)
    x = curves.theta[-1] * 1.04
    return [
        Text(x, y, distinct(k), text=shortened(items[k], 90, 10), align="left", size=10)
        for k, y in zip(order, heights)
    ]


def _thinned(curves: Curves, y: Floats) -> tuple[Floats, Floats]:
    smooth = np.abs(np.diff(y[_EVERY], 2)).max() < 0.04 * max(y.max(), 1.0)
    return (curves.theta[_EVERY], y[_EVERY]) if smooth else (curves.theta, y)


def _trait(curves: Curves) -> Axis:
    return Axis(shortened(curves.factor, 130), (curves.theta[0], curves.theta[-1]))
