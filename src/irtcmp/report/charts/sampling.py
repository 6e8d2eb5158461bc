"""Whether the draws can be trusted: traces, R-hat and Pareto k."""

import numpy as np

from irtcmp.comparison import Comparison
from irtcmp.errors import InputError
from irtcmp.fits.convergence import LEAST_ESS, MOST_RHAT
from irtcmp.model.model import Floats
from irtcmp.plugin import Fit
from irtcmp.report.drawing import (
    ACCENT,
    WARNING,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    bars,
    distinct,
    shortened,
)
from irtcmp.report.wording import column_name

_TRACES = 4
_MOST_DRAWS = 250
_MOST_CHAINS = 8
_MOST_POINTS = 500


def traces(fit: Fit) -> Chart:
    """The chains of the parameters that mix worst."""
    (rhat, ess), values = fit.convergence, fit.estimate.values[:_MOST_CHAINS]
    by_turns = np.column_stack([np.argsort(-rhat), np.argsort(ess)]).ravel().tolist()
    shown = np.arange(values.shape[1])[:: -(-values.shape[1] // _MOST_DRAWS)]
    panels = []
    for k in list(dict.fromkeys(by_turns))[:_TRACES]:
        marks = [
            Line(shown + 1, y, distinct(c), width=0.7, opacity=0.75, label=f"Chain {c + 1}")
            for c, y in enumerate(values[:, shown, k])
        ]
        across = Axis(f"Draw (R-hat {rhat[k]:.3f}, ESS {ess[k]:,.0f})", (0, values.shape[1]))
        panels.append(Panel(marks, across, Axis(), fit.model.labels[k], 380, 100))
    caption = "The parameters that mix worst. Sound chains overlap and show no drift."
    return Chart(f"Traces of {fit.model.name} on {fit.backend}", caption, panels)


def rhat(fit: Fit) -> Chart:
    """Each parameter's R-hat against its effective sample size."""
    rhats, ess = fit.convergence
    order = np.argsort(-np.maximum((rhats - 1) / (MOST_RHAT - 1), LEAST_ESS / ess.clip(min=1)))
    shown = order[:_MOST_POINTS]
    sound = (rhats[shown] <= MOST_RHAT) & (ess[shown] >= LEAST_ESS)
    marks: list[Mark] = [Rule(x=LEAST_ESS), Rule(y=MOST_RHAT)]
    for chosen, colour in (shown[sound], ACCENT), (shown[~sound], WARNING):
        names = [fit.model.labels[k] for k in chosen]
        marks.append(Points(ess[chosen], rhats[chosen], colour, opacity=0.6, names=names))
    caption = (
        f"A point per parameter{f', for the worst {_MOST_POINTS}' * (len(order) > len(shown))}. "
        f"All should lie below {MOST_RHAT} and to the right of {LEAST_ESS}."
    )
    panel = Panel(marks, Axis("Effective sample size (ESS)", (0, None)), Axis("R-hat"), height=160)
    return Chart(f"Convergence of {fit.model.name} on {fit.backend}", caption, [panel])


def pareto_k(comparison: Comparison) -> Chart:
    """Per model and LOO index, a histogram of the units' Pareto shapes."""
    panels = []
    for cell in (cell for column in comparison.columns for cell in comparison.cells(column)):
        if (result := cell.result) and result.pareto_k is not None:
            label = f"k, {column_name(comparison, cell.column)}"
            limit = result.details.get("k_threshold", 0.7)
            panels.append(_shapes(result.pareto_k, limit, label, cell.model))
    if not panels:
        raise InputError("no index has Pareto k values; loo gives them")
    caption = (
        "Beyond the dashed line, importance sampling is a poor stand-in for leaving a unit out. "
        "Counts are on a log scale, and values outside the axis are in its end bins."
    )
    return Chart("Pareto k", caption, panels, columns=3)


def _shapes(k: Floats, limit: float, label: str, model: str) -> Panel:
    edges = limit + 0.05 * np.arange(-24, 13)
    counts = np.histogram(np.nan_to_num(k, nan=np.inf).clip(edges[0], edges[-1]), edges)[0]
    floor, top = -0.3, int(np.ceil(np.log10(len(k))))
    heights = np.where(counts, np.log10(counts.clip(min=1)) - floor, 0.0)
    marks = [
        bars(edges[:25], heights[:24], ACCENT, opacity=0.6),
        bars(edges[24:], heights[24:], WARNING),
        Rule(x=limit),
    ]
    ticks = {power - floor: f"{10**power:,}" for power in range(0, top + 1, 1 + top // 5)}
    title = f"{model} ({(k > limit).sum():,} too high)"
    return Panel(
        marks, Axis(shortened(label, 240)), Axis("Count", (0, top - floor), ticks), title, 215, 100
    )
