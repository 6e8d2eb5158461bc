from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from builders import groups, simulated
from scipy import stats

import irtcmp.indices.vuong
from irtcmp.backends.em import EM
from irtcmp.families.graded import Graded
from irtcmp.families.partial_credit import GeneralizedPartialCredit, PartialCredit
from irtcmp.fits.finish import finish
from irtcmp.indices.lrt import LikelihoodRatio
from irtcmp.indices.penalised import AIC, BIC, HQ, SABIC
from irtcmp.indices.vuong import Vuong
from irtcmp.model.build import build_model
from irtcmp.plugin import Run
from irtcmp.structures.simple import Correlated, Unidimensional

MODELS = {
    "grm": (Graded(), Unidimensional()),
    "gpcm": (GeneralizedPartialCredit(), Unidimensional()),
    "pcm": (PartialCredit(), Unidimensional()),
    "two": (Graded(), Correlated(factors=groups(8, 2))),
}


@cache
def fitted(name, n_categories=4):
    _, responses, _ = simulated(*MODELS["grm"], 8, 3000, n_categories, missing=0.05)
    model = build_model(responses, *MODELS[name], name=name)
    return finish(model, responses, "em", EM().fit(model, responses, Run()))


def test_penalties():
    fit = fitted("grm")
    penalties = [
        index.compute(fit, Run()).value + 2 * fit.loglik for index in (AIC(), BIC(), SABIC(), HQ())
    ]
    assert penalties == pytest.approx([64, 256.2038, 154.5274, 133.1352], abs=1e-3)


def test_a_regular_likelihood_ratio():
    smaller, larger = fitted("pcm"), fitted("gpcm")
    test = LikelihoodRatio().test(larger, smaller, Run())
    assert (test.first, test.df, test.favours, test.note) == ("pcm", 7, "gpcm", None)
    assert test.statistic == pytest.approx(2 * (larger.loglik - smaller.loglik))
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 7))
    assert LikelihoodRatio().test(smaller, fitted("grm"), Run()) is None
    assert Vuong().test(smaller, larger, Run()) is None


def test_a_boundary_is_labelled_and_a_chi_square_is_never_negative():
    smaller, larger = fitted("grm"), fitted("two")
    test = LikelihoodRatio().test(smaller, larger, Run())
    assert (test.favours, test.details["approximate"]) == ("grm", True)
    lower = replace(larger, estimate=replace(larger.estimate, loglik=smaller.loglik - 3))
    test = LikelihoodRatio().test(smaller, lower, Run())
    assert (test.statistic, test.p_value) == (0, 1)
    assert "not at the maximum" in test.note


def test_vuong_finds_the_true_family():
    grm, gpcm = fitted("grm"), fitted("gpcm")
    test, mirrored = Vuong().test(grm, gpcm, Run()), Vuong().test(gpcm, grm, Run())
    assert test.favours == mirrored.favours == "grm"
    assert test.details["distinguishability_p"] < 1e-3
    z = (grm.loglik - gpcm.loglik) / np.sqrt(3000 * test.details["omega_squared"])
    assert (test.statistic, mirrored.statistic) == pytest.approx((z, -z))


def test_equivalent_models_cannot_be_told_apart():
    test = Vuong().test(fitted("grm", 2), fitted("gpcm", 2), Run())
    assert test.favours is None
    assert "cannot tell" in test.note


def test_the_distinguishability_test_holds_its_level():
    """Two regressions of noise on their own predictors, with one shared: both are true."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(3000):
        x, y, fits = rng.normal(size=(400, 6)), rng.normal(size=400), []
        for own in (x[:, :4], x[:, 3:]):
            basis = np.linalg.qr(own)[0]
            residual = y - basis @ (basis.T @ y)
            fits.append((-0.5 * residual**2, basis * residual[:, None]))
        (a, first), (b, second) = fits
        p_values.append(irtcmp.indices.vuong._p_alike(400 * np.var(a - b), first, second))
    assert 0.035 < np.mean(np.array(p_values) < 0.05) < 0.065
