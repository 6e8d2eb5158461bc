import io
from xml.etree import ElementTree

import numpy as np
import pytest
from builders import groups, plausible_values, simulated
from matplotlib.text import Text as FigureText

import irtcmp
from irtcmp.families.graded import Graded
from irtcmp.plugin import Estimate, Fit
from irtcmp.report import plots
from irtcmp.report.charts import factors, gaps, observed
from irtcmp.report.drawing import (
    Area,
    Axis,
    Chart,
    Line,
    Panel,
    Points,
    Text,
    shortened,
    text_width,
)
from irtcmp.report.drawing.svg import panel_svg
from irtcmp.report.page import Section, write_page
from irtcmp.structures.exploratory import Exploratory
from irtcmp.structures.nested import TwoTier


def texts(figure):
    return {text.get_text() for text in figure.findobj(FigureText)}


def labelled(panel, label):
    return [mark for mark in panel.marks if mark.label == label]


@pytest.mark.parametrize(
    ("plot", "names"),
    [
        (plots.differences, {"_one<b>", "$two^$"}),
        (plots.item_differences, {"$x^$", "_a"}),
        (plots.pareto_k, {"Count"}),
        (plots.structure, {"$x^$", "_a", "$g^$"}),
        (plots.loadings, {"Größe", "_f<i>", "$g^$"}),
        (plots.item_curves, {"$x^$", "$g^$"}),
        (plots.category_curves, {"$x^$", "01"}),
        (plots.information, {"$g^$", "Test"}),
        (plots.observed_expected, {"Observed"}),
        (plots.score_distributions, {"$g^$"}),
        (plots.traces, {"Chain 2"}),
        (plots.rhat, {"R-hat"}),
    ],
)
def test_each_plot_is_drawn_with_names_as_they_are(by_gibbs, plot, names):
    """Read as mathematics, `$x^$` would raise an error."""
    whole = plot in (plots.differences, plots.item_differences, plots.pareto_k)
    figure = plot(by_gibbs if whole else by_gibbs.fit("$two^$", traits=False))
    figure.savefig(io.BytesIO(), format="svg")
    assert names <= texts(figure)
    assert figure.canvas.manager is None


def test_error_bars_are_95_percent_intervals(by_gibbs):
    (panel, _) = gaps.differences(by_gibbs).panels
    rows = by_gibbs.indices.query("index == 'loo' and difference != 0")
    rows = rows.sort_values("difference", ascending=False)
    for label, error in ("Sampling", "difference_se"), ("Monte Carlo", "difference_mcse"):
        ends = np.array([mark.xy[0, :2] for mark in labelled(panel, f"{label} error (95%)")])
        np.testing.assert_allclose(ends.mean(axis=1), rows["difference"])
        np.testing.assert_allclose(np.ptp(ends, axis=1), 2 * 1.96 * rows[error], rtol=1e-4)


def test_the_items_gains_add_up_to_the_difference(by_gibbs):
    (panel,) = gaps.item_differences(by_gibbs).panels
    gains = np.concatenate([mark.xy[0, 1::3] for mark in panel.marks if mark.label])
    second, best = np.sort(by_gibbs.table["gibbs", "conditional LOO"])[-2:]
    assert gains.sum() == pytest.approx(best - second)


def test_an_items_misfit_is_over_all_its_pairs(by_em):
    fit = by_em.fit("_one<b>")
    pairs = fit.residuals()
    for item, misfit in zip(fit.model.items, observed.item_misfit(fit)):
        own = pairs["residual"][(pairs["first"] == item) | (pairs["second"] == item)]
        assert len(own) == 7 and misfit == pytest.approx(np.sqrt((own**2).mean()))


def test_loadings_are_the_fits_own(by_gibbs):
    fit = by_gibbs.fit("=bi", traits=False)
    table = fit.item_parameters("loadings").query("parameter == 'loading[general]'")
    (points,) = labelled(factors.loadings(fit).panels[0], "general")
    np.testing.assert_allclose(points.xy[0], table["estimate"])


def test_what_cannot_be_plotted_is_refused_by_name(by_em):
    fit = by_em.fit("$two^$")
    assert len(plots.category_curves(fit, ["_a"]).axes) == 1
    with pytest.raises(irtcmp.InputError, match="did you mean 'Größe'"):
        plots.category_curves(fit, ["Gröse"])
    with pytest.raises(irtcmp.InputError, match="no draws"):
        plots.traces(fit)
    with pytest.raises(irtcmp.InputError, match="loo gives them"):
        plots.pareto_k(by_em)


@pytest.mark.parametrize(
    "structure",
    [TwoTier(primaries=groups(100, 2, "p"), specifics=groups(100, 20)), Exploratory(factors=6)],
)
def test_a_long_tests_diagram_has_every_item_and_no_overlap(structure):
    model, responses, _ = simulated(Graded(), structure, 100, 60, 2)
    values = plausible_values(model, np.random.default_rng(0))
    fit = Fit(model, responses, "em", Estimate("ml", values[None, None]))
    (panel,) = factors.structure(fit).panels
    boxes = [mark.text for mark in panel.marks if isinstance(mark, Text) and mark.x == 0]
    assert sum(int(box.split()[0]) if "more" in box else 1 for box in boxes) == 100
    shapes = [mark.xy for mark in panel.marks if isinstance(mark, Area) and mark.outline]
    low, high = (np.array([end(xy, axis=1) for xy in shapes]) for end in (np.min, np.max))
    overlaps = ((low[:, None] < high) & (low < high[:, None])).all(axis=2)
    assert overlaps.sum() == len(shapes)
    assert low[:, 1].min() >= 0 and high[:, 1].max() <= panel.height


def test_svg_puts_marks_where_the_axes_say():
    marks = [Line([0, 5, np.nan, 10], [0, 1, 1, 2]), Points([2.5, np.inf], 1.5)]
    panel = Panel(marks, Axis(limits=(0, 10)), Axis(limits=(0, 2)), width=200, height=100)
    svg = ElementTree.fromstring(panel_svg(panel, '"<'))
    assert svg.findall("path")[-1].get("d") == "M0.0 100.0 100.0 50.0M200.0 0.0"
    assert [(c.get("cx"), c.get("cy")) for c in svg.iter("circle")] == [("50.0", "25.0")]
    assert next(text for text in svg.iter("text") if text.text == "10").get("x") == "200"


def test_any_range_gets_a_few_ticks_that_are_named_exactly():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values = rng.normal() * 10.0 ** rng.integers(-4, 6) + 10.0 ** rng.integers(
            -4, 6
        ) * rng.random(2)
        low, high, ticks = Panel([Points(values, 0)], width=rng.uniform(90, 300)).scales[0]
        assert low < values.min() and values.max() < high and 2 <= len(ticks) <= 8
        read = [
            float(name.replace(",", "").replace("\N{MINUS SIGN}", "-")) for name in ticks.values()
        ]
        np.testing.assert_allclose(read, list(ticks), rtol=1e-12)


def test_a_long_name_keeps_both_ends():
    short = shortened("Question " + "very " * 10_000 + "long\n17", 150)
    assert short.startswith("Question") and short.endswith("long 17") and text_width(short) <= 150


def test_a_chart_that_cannot_be_drawn_costs_only_itself(tmp_path, read):
    broken = Chart("Broken", "", [Panel([], Axis(limits=(np.nan, np.nan)))])
    sound = Chart("Sound", "", [Panel([Text(0, 0, text="drawn")])])
    write_page(tmp_path / "page.html", "Title", "", [Section("Both", [broken, sound])])
    page = read(tmp_path / "page.html")
    assert "This figure could not be made" in page.text and "drawn" in page.pieces
