from itertools import combinations, product

import numpy as np
import pytest
from builders import groups, simulated
from scipy import stats

from irtcmp.backends.em import EM
from irtcmp.families import GeneralizedPartialCredit, Graded, PartialCredit, ThreePL, TwoPL
from irtcmp.fits.finish import finish
from irtcmp.indices.m2 import M2
from irtcmp.model.build import build_model
from irtcmp.plugin import Estimate, Fit, Responses, Run
from irtcmp.structures import Bifactor, Correlated, Exploratory, Unidimensional


def at_truth(*arguments, **options):
    """The statistic's distribution is the same at any consistent estimate, the truth included."""
    model, responses, values = simulated(*arguments, **options)
    return Fit(model, responses, "em", Estimate("ml", values[None, None]))


def by_enumeration(fit, collapsed):
    """The textbook formula, over every response pattern and a product grid."""
    model = fit.model
    x, w = np.polynomial.hermite_e.hermegauss({1: 80, 2: 40, 3: 16}[model.n_factors])
    nodes = np.array(list(product(x, repeat=model.n_factors)))
    weights = np.prod(list(product(w / w.sum(), repeat=model.n_factors)), axis=1)
    patterns = np.array(list(product(*(range(len(c)) for c in model.categories)))).T

    def chances(values):
        eta = model.slopes(values) @ np.linalg.cholesky(model.covariance(values)) @ nodes.T
        terms = (model.log_probs(j, eta[j], values)[:, y] for j, y in enumerate(patterns))
        return weights @ np.exp(sum(terms))

    def margins(y):
        singles = [row == k for row, c in zip(y, model.categories) for k in range(1, len(c))]
        return np.array([*(y if collapsed else singles), *(a * b for a, b in combinations(y, 2))])

    g, p = margins(patterns), chances(fit.point)
    steps = 1e-5 * np.eye(model.n_free)
    jacobian = g @ np.array([chances(fit.point + h) - chances(fit.point - h) for h in steps]).T
    complement = np.linalg.svd(jacobian)[0][:, model.n_parameters :]
    covariance = complement.T @ np.cov(g, aweights=p, bias=True) @ complement
    residual = complement.T @ (margins(fit.y.astype(int)).mean(axis=1) - g @ p)
    return fit.responses.n_persons * residual @ np.linalg.solve(covariance, residual), len(residual)


@pytest.mark.parametrize(
    ("family", "structure", "sizes", "statistic", "tolerance"),
    [
        (GeneralizedPartialCredit(), Unidimensional(), [4] * 4, "C2", 1e-5),
        (ThreePL(), Unidimensional(), [2] * 7, "C2", 1e-4),
        (Graded(link="probit"), Unidimensional(), [2, 3, 2, 3, 2, 2], "M2*", 1e-4),
        (PartialCredit(), Correlated(factors=groups(4, 2)), [3] * 4, "C2", 1e-5),
        (TwoPL(), Exploratory(factors=2), [2] * 6, "C2", 1e-4),
        (TwoPL(), Bifactor(specifics=groups(7, 2)), [2] * 7, "C2", 2e-3),
    ],
)
def test_matches_enumeration(family, structure, sizes, statistic, tolerance):
    fit = at_truth(family, structure, len(sizes), n_categories=sizes)
    value, df = by_enumeration(fit, collapsed=statistic == "M2*")
    result = M2(statistic=statistic).compute(fit, Run())
    assert (result.value, result.details["df"]) == (pytest.approx(value, rel=tolerance), df)


def test_matches_mirt_on_lsat7():
    """The pattern counts of Bock & Lieberman (1970), and R mirt 1.46.1's M2 for the 2PL."""
    counts = "12 19 1 7 3 19 3 17 10 5 3 7 7 23 8 28 7 39 11 34 14 51 15 90 6 25 7 35 18 136 32 308"
    codes = np.repeat(list(product([0, 1], repeat=5)), np.array(counts.split(), int), axis=0)
    responses = Responses.from_codes(codes)
    model = build_model(responses, TwoPL(), Unidimensional())
    result = M2().compute(finish(model, responses, "em", EM().fit(model, responses, Run())), Run())
    assert result.value == pytest.approx(11.9384, abs=2e-3)
    expected = {"df": 5, "p_value": 0.035642, "rmsea": 0.03727, "srmsr": 0.031963}
    expected |= {"rmsea_lower": 0.008955, "rmsea_upper": 0.064967}
    assert {name: result.details[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_a_true_model_gives_uniform_p_values(missing):
    fits = (
        at_truth(Graded(), Unidimensional(), 6, 600, 3, seed=seed, missing=missing)
        for seed in range(150)
    )
    p_values = np.array([M2().compute(fit, Run()).details["p_value"] for fit in fits])
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert 0.01 < (p_values < 0.05).mean() < 0.11


def test_booklets_lose_their_unseen_pairs_and_keying_does_not_matter():
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(8, 2)), 8, 800, 3)
    codes = responses.codes.copy()
    codes[:400, :2] = codes[400:, -2:] = -1
    flipped = codes.copy()
    flipped[:400, -1] = 2 - codes[:400, -1]
    results = []
    for data in map(Responses.from_codes, (codes, flipped)):
        model = build_model(data, Graded(), Unidimensional())
        results.append(M2().compute(finish(model, data, "em", EM().fit(model, data, Run())), Run()))
    assert results[0].details["df"] == 16 + 28 - 4 - 24
    assert results[0].details["p_value"] < 0.001
    assert results[0].value == pytest.approx(results[1].value, rel=1e-3)


def test_refuses_saturated_and_huge_models():
    assert "degrees of freedom" in M2().unsupported(simulated(Graded(), Unidimensional(), 3)[0])
    assert "120 items" in M2().unsupported(simulated(Graded(), Unidimensional(), 121, 50)[0])
