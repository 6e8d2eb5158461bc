"""Response curves and information."""

from collections.abc import Sequence

import numpy as np

from irtcmp.errors import InputError, nearest
from irtcmp.fits.curves import Curves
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
)

_EVERY = slice(None, None, 4)  # Of a curve's points. Steep curves keep more.
_MOST_NAMED = 8
_PROBABILITY = Axis(limits=(0, 1), ticks={0: "0", 0.5: "0.5", 1: "1"})


def category_curves(fit: Fit, items: Sequence[str] | None = None) -> Chart:
    """Per item, the probability of each category along the item's main factor."""
    model, main = fit.model, _main_factors(fit)
    items = model.items if items is None else items
    for item in items:
        if item not in model.items:
            raise InputError(f"there is no item {item!r}{nearest(item, model.items)}")
    factors = [main[model.items.index(item)] for item in items]
    along = {q: fit.curves(model.factors[q]) for q in set(factors)}
    alike = len(set(model.categories)) == 1
    panels = [_categories(along[q], item, alike) for item, q in zip(items, factors)]
    caption = f"The probability of each category, by the item's trait.{_held(fit)}"
    return Chart(f"Category response curves under {model.name}", caption, panels, columns=4)


def item_curves(fit: Fit) -> Chart:
    """Per broad factor, each item's expected response."""
    main, panels = _main_factors(fit), []
    for q in np.unique(main):
        curves = fit.curves(fit.model.factors[q])
        own = [k for k, j in enumerate(np.flatnonzero(fit.model.loads[:, q])) if main[j] == q]
        shares = [curves.expected[k] / (len(curves.categories[k]) - 1) for k in own]
        few = len(own) <= _MOST_NAMED
        marks: list[Mark] = [
            Line(*_thinned(curves, share), distinct(k))
            if few
            else Line(*_thinned(curves, share), distinct(q), width=1, opacity=0.55)
            for k, share in enumerate(shares)
        ]
        marks += _names(curves, [curves.items[k] for k in own], shares) if few else []
        across = _trait(curves, room=0.3 * few)
        panels.append(Panel(marks, across, Axis("Expected response", (0, 1)), "", 240, 170))
    caption = (
        "A curve per item, from 0 at its lowest category to 1 at its highest. A steep curve "
        f"discriminates well, and a falling one is reverse-keyed.{_held(fit)}"
    )
    return Chart(f"Item response curves under {fit.model.name}", caption, panels, columns=3)


def information(fit: Fit) -> Chart:
    """Per broad factor, the test's information and each item's."""
    panels = []
    for q in np.unique(_main_factors(fit)):
        curves = fit.curves(fit.model.factors[q])
        marks = [
            Line(*_thinned(curves, each), GREY, width=0.7, opacity=0.6, label="Items")
            for each in curves.information
        ]
        marks.append(Line(curves.theta, curves.test_information, width=2, label="Test"))
        panels.append(Panel(marks, _trait(curves), Axis("Information", (0, None)), "", 240, 170))
    caption = "The standard error of a score is about one over the square root of the information."
    if fit.model.loads.sum(axis=1).max() > 1:
        caption += " The other factors are taken as known to be zero, which overstates precision."
    return Chart(f"Test information under {fit.model.name}", caption, panels, columns=3)


def _main_factors(fit: Fit) -> np.ndarray:
    """Per item, the broad factor with its steepest slope; a specific one if it has no other."""
    model, slopes = fit.model, np.abs(fit.solution.slope.mean(axis=(0, 1)))
    broad = model.loads & ~model.specific
    eligible = np.where(broad.any(axis=1, keepdims=True), broad, model.loads)
    return np.where(eligible, slopes, -1.0).argmax(axis=1)


def _categories(curves: Curves, item: str, alike: bool) -> Panel:
    """Where all items have the same categories the legend names them; otherwise each curve does."""
    k = curves.items.index(item)
    labels, marks = curves.categories[k], list[Mark]()
    for label, p, colour in zip(labels, curves.probabilities[k].T, ordered(len(labels))):
        marks.append(Line(*_thinned(curves, p), colour, label=label if alike else None))
        if not alike:
            peak = np.clip(p.argmax(), len(p) // 8, len(p) - len(p) // 8)
            name = shortened(label, 50, 9)
            marks.append(Text(curves.theta[peak], p[peak], colour, text=name, size=9, rise=6))
    return Panel(marks, _trait(curves), _PROBABILITY, item, 135, 90)


def _names(curves: Curves, items: list[str], shares: list[np.ndarray]) -> list[Mark]:
    """Each item's name at its curve's end, pushed apart where they would overlap."""
    ends, gap = np.array([share[-1] for share in shares]), 0.065
    order, steps = np.argsort(-ends), gap * np.arange(len(ends))
    heights = np.maximum(np.minimum.accumulate(ends[order] + steps) - steps, steps[::-1] + gap / 2)
    x = curves.theta[-1] * 1.04
    return [
        Text(x, y, distinct(k), text=shortened(items[k], 66, 10), align="left", size=10)
        for k, y in zip(order, heights)
    ]


def _thinned(curves: Curves, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = np.abs(np.diff(y[_EVERY], 2)).max() < 0.04 * max(y.max(), 1.0)
    return (curves.theta[_EVERY], y[_EVERY]) if smooth else (curves.theta, y)


def _trait(curves: Curves, room: float = 0.0) -> Axis:
    low, high = curves.theta[[0, -1]]
    return Axis(shortened(curves.factor, 130), (low, high + room * (high - low)))


def _held(fit: Fit) -> str:
    return " Its other factors are held at zero." * bool(fit.model.loads.sum(axis=1).max() > 1)
