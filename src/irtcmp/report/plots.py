"""The report's plots as matplotlib figures.

Each call makes a new `Figure` with an `Axes` per panel, to change or to save. pyplot is not used.
"""

from collections.abc import Sequence

from matplotlib.figure import Figure

from irtcmp.comparison import Comparison
from irtcmp.plugin import Fit
from irtcmp.report.charts import factors, gaps, observed, sampling
from irtcmp.report.charts.curves import CurveCharts
from irtcmp.report.drawing.figure import as_figure


def differences(comparison: Comparison) -> Figure:
    """Each model's distance from the best, per index, with sampling and Monte Carlo error."""
    return as_figure(gaps.differences(comparison))


def item_differences(comparison: Comparison) -> Figure:
    """Which items separate the leading model from its nearest rival."""
    return as_figure(gaps.item_differences(comparison))


def pareto_k(comparison: Comparison) -> Figure:
    """Per model and LOO index, a histogram of the Pareto shapes."""
    return as_figure(sampling.pareto_k(comparison))


def structure(fit: Fit) -> Figure:
    """A path diagram of the factors and items."""
    return as_figure(factors.structure(fit))


def loadings(fit: Fit) -> Figure:
    """Standardised loadings, with 95% intervals where there are draws."""
    return as_figure(factors.loadings(fit))


def item_curves(fit: Fit) -> Figure:
    """Per broad factor, each item's expected response."""
    return as_figure(CurveCharts(fit).items())


def category_curves(fit: Fit, items: Sequence[str] | None = None) -> Figure:
    """The probability of each category, for the named items or for all."""
    return as_figure(CurveCharts(fit).categories(items))


def information(fit: Fit) -> Figure:
    """Per broad factor, the test's information and each item's."""
    return as_figure(CurveCharts(fit).information())


def observed_expected(fit: Fit) -> Figure:
    """Category proportions and item correlations, in the data and under the model."""
    return as_figure(observed.observed_expected(fit))


def score_distributions(fit: Fit) -> Figure:
    """Per factor, a histogram of the persons' scores."""
    return as_figure(observed.score_distributions(fit))


def traces(fit: Fit) -> Figure:
    """The chains of the parameters that mix worst."""
    return as_figure(sampling.traces(fit))


def rhat(fit: Fit) -> Figure:
    """Each parameter's R-hat against its effective sample size."""
    return as_figure(sampling.rhat(fit))
