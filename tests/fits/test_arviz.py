"""A fit's DataTree in ArviZ itself, whichever major version is installed."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from builders import groups, simulated

import irtcmp
from irtcmp.families.graded import Graded
from irtcmp.plugin import Run
from irtcmp.registry import load_registry
from irtcmp.structures.simple import Correlated

pytestmark = pytest.mark.pymc


OLD = az.__version__.startswith("0.")
TWO = Correlated(factors=groups(6, 2))


def for_arviz(tree):
    return az.from_datatree(tree) if OLD else tree


@pytest.fixture(scope="module")
def fits():
    responses = simulated(Graded(), TWO, n_items=6, n_persons=200, n_categories=3, missing=0.1)[1]
    backend = {"kind": "gibbs", "chains": 2, "draws": 200}
    return {
        name: irtcmp.fit(responses, {"family": "grm", "structure": structure}, backend)
        for name, structure in {"one": "unidimensional", "two": TWO}.items()
    }


def test_summary_and_plots(fits):
    tree = for_arviz(fits["one"].to_datatree())
    table = az.summary(tree, var_names=["slope"], round_to="none")
    np.testing.assert_allclose(table["mean"], fits["one"].point[:6])
    plt.switch_backend("agg")
    assert az.plot_trace(tree, var_names=["slope"]) is not None
    assert az.plot_forest(tree, var_names=["intercept"]) is not None
    plt.close("all")


@pytest.mark.parametrize("focus", ["conditional", "marginal"])
def test_loo_and_compare_agree_with_ours(fits, focus):
    trees = {name: for_arviz(fit.to_datatree(log_likelihood=focus)) for name, fit in fits.items()}
    theirs = {name: az.loo(tree, pointwise=True) for name, tree in trees.items()}
    loo = load_registry().lookup("index", "loo")(focus=focus)
    for name, fit in fits.items():
        elpd = getattr(theirs[name], "elpd_loo" if OLD else "elpd")
        assert elpd == pytest.approx(loo.compute(fit, Run()).value, abs=2)
    assert az.compare(theirs).index[0] == "two"
