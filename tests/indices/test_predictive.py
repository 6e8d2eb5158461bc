"""The streamed indices against whole matrices that are computed here, in NumPy."""

import json
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from builders import groups, simulated
from pydantic import ValidationError
from scipy.special import logsumexp

from irtcmp import InputError, criteria
from irtcmp.backends.gibbs import Gibbs
from irtcmp.data import Responses
from irtcmp.families.graded import Graded
from irtcmp.fits.finish import finish
from irtcmp.indices.penalised import AIC
from irtcmp.indices.predictive import DIC, LOO, LPML, WAIC
from irtcmp.likelihood import conditional
from irtcmp.model.transform import Transform
from irtcmp.plugin import (
    Estimate,
    Fit,
    IndexValue,
    PointwiseIndex,
    Run,
    Terms,
    difference,
    drivers,
    evaluate,
)
from irtcmp.plugin.passes import integrated
from irtcmp.structures.nested import Bifactor
from irtcmp.structures.simple import Correlated, Unidimensional

STRUCTURES = {
    "one": Unidimensional(),
    "two": Correlated(factors=groups(6, 2)),
    "three": Correlated(factors=groups(6, 3)),
    "bifactor": Bifactor(specifics=groups(6, 2)),
}
CONDITIONAL = [DIC(), WAIC(), LPML(), LOO()]
MARGINAL = [type(index)(focus="marginal") for index in CONDITIONAL]
INTEGRATED = [LPML(focus="integrated"), LOO(focus="integrated")]


def sampled(model, responses, draws, seed=0):
    estimate = Gibbs(chains=2, draws=draws).fit(model, responses, Run(seed))
    return finish(model, responses, "gibbs", estimate)


@cache
def fitted(structure, draws=25, n_persons=150):
    model, responses, _ = simulated(
        Graded(), STRUCTURES[structure], n_items=6, n_persons=n_persons, missing=0.1
    )
    return sampled(model, responses, draws)


def scattered(structure):
    """Two chains of 14 draws about the true values, which no sampler had a hand in."""
    model, responses, truth = simulated(
        Graded(), STRUCTURES[structure], n_items=6, n_persons=400, missing=0.1
    )
    transform = Transform(model, priors=False)
    free = transform.free(truth) + np.random.default_rng(0).normal(0, 0.15, (28, model.n_free))
    values = np.array([transform(u).values.copy() for u in free]).reshape(2, 14, -1)
    few = Responses.from_codes(responses.codes[:40], model.items, model.categories)
    return Fit(model, few, "scattered", Estimate(method="posterior", values=values), 0.0)


def values_of(indices, fit, run=None):
    results = evaluate(indices, fit, run or Run())
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def given_traits(fit, values, theta):
    """(person, item) log-likelihoods at (factor, person) traits; 0 where missing."""
    eta, persons = fit.model.slopes(values) @ theta, np.arange(theta.shape[1])
    rows = [fit.model.log_probs(j, eta[j], values)[persons, y] for j, y in enumerate(fit.y)]
    return np.where(fit.y < 0, 0.0, rows).T


def by_brute_force(fit, values, nodes=21):
    """log p(y_i), and (person, item) log p(y_ij | the rest), on a full grid of all the factors."""
    z = np.array(list(product(np.linspace(-5, 5, nodes), repeat=fit.model.n_factors))).T
    eta = fit.model.slopes(values) @ np.linalg.cholesky(fit.model.covariance(values)) @ z
    prior = np.exp(-0.5 * (z**2).sum(axis=0))
    tables = [np.exp(fit.model.log_probs(j, x, values)).T for j, x in enumerate(eta)]
    items = [np.vstack([table, np.ones(len(prior))])[y] for table, y in zip(tables, fit.y)]
    joint = np.prod(items, axis=0) * prior / prior.sum()
    person = joint.sum(axis=1)
    return np.log(person), np.log([person / (joint / p).sum(axis=1) for p in items]).T


def check_against_matrix(results, log_lik, atol, at_mean=None):
    expected = criteria(log_lik)
    for kind, result in results.items():
        if kind == "dic":
            mean = log_lik.mean(axis=(0, 1))
            np.testing.assert_allclose(result.pointwise, 2 * at_mean - 4 * mean, atol=4 * atol)
            assert result.n_effective == pytest.approx(2 * (at_mean - mean).sum(), abs=20 * atol)
        else:
            np.testing.assert_allclose(result.pointwise, expected[kind].pointwise, atol=2 * atol)
            assert result.value == pytest.approx(expected[kind].value, abs=20 * atol)
            assert result.mcse == pytest.approx(expected[kind].mcse, rel=0.02)


@pytest.mark.parametrize("missing", [True, False])
def test_conditional_indices_equal_the_whole_matrix(missing, monkeypatch):
    monkeypatch.setattr(conditional, "_CELLS", 1)
    fit = fitted("bifactor", draws=101)
    if not missing:
        fit = replace(fit, responses=Responses.from_codes(fit.responses.codes.clip(min=0)))
    values, theta, answered = fit.estimate.values, fit.estimate.theta, fit.y.T >= 0
    log_lik = [[given_traits(fit, *draw)[answered] for draw in zip(*c)] for c in zip(values, theta)]
    at_mean = given_traits(fit, fit.point, theta.mean(axis=(0, 1), dtype=float))[answered]
    results = dict(zip(["dic", "waic", "lpml", "loo"], values_of(CONDITIONAL, fit)))
    check_against_matrix(results, np.array(log_lik), 1e-4, at_mean)
    np.testing.assert_allclose(
        results["loo"].pareto_k, criteria(log_lik)["loo"].pareto_k, atol=1e-3
    )


@pytest.mark.parametrize(
    ("structure", "nodes"), [("one", 61), ("two", 35), ("three", 21), ("bifactor", 21)]
)
def test_integrated_and_marginal_indices_equal_brute_force(structure, nodes):
    fit = scattered(structure)
    terms = [by_brute_force(fit, values, nodes) for values in fit.estimate.values.reshape(28, -1)]
    person = np.array([t[0] for t in terms]).reshape(2, 14, -1)
    response = np.array([t[1][fit.y.T >= 0] for t in terms]).reshape(2, 14, -1)
    results = dict(zip(["dic", "waic", "lpml", "loo"], values_of(MARGINAL, fit)))
    check_against_matrix(results, person, 5e-3, by_brute_force(fit, fit.point, nodes)[0])
    check_against_matrix(dict(zip(["lpml", "loo"], values_of(INTEGRATED, fit))), response, 5e-3)


def test_a_subset_of_the_draws_stands_for_all(monkeypatch):
    fit, indices = fitted("one", draws=400), [*MARGINAL, *INTEGRATED]
    some = values_of(indices, fit)
    monkeypatch.setattr(integrated, "_FEWEST", 800)
    for few, everything in zip(some, values_of(indices, fit)):
        assert few.details["n_draws"] < everything.details["n_draws"] == 800
        assert abs(few.value - everything.value) < 2 * few.mcse
        assert few.pointwise.sum() == pytest.approx(few.value)


def test_leave_one_out_equals_refitting(monkeypatch):
    """On an unusual person and response, for which the full fit is far too hopeful."""
    monkeypatch.setattr(integrated, "_FEWEST", 1200)  # One such term is noisier than a total.
    fit = fitted("one", draws=2000, n_persons=60)
    marginal, within = values_of([LOO(focus="marginal"), LOO(focus="integrated")], fit)
    places = np.argwhere(fit.y.T >= 0)

    def predicted(fit_to, part, where):
        draws = fit_to.estimate.values[:, ::4].reshape(-1, fit.model.n_free)
        logs = np.array([by_brute_force(fit, values, 31)[part][where] for values in draws])
        return logsumexp(logs) - np.log(len(logs))

    for part, result, unit in (
        (0, marginal, marginal.pointwise.argsort()[2]),
        (1, within, within.pointwise.argsort()[2]),
    ):
        where = tuple(places[unit]) if part else unit
        codes = fit.responses.codes.copy()
        codes[where] = -1
        without = Responses.from_codes(codes, fit.model.items, fit.model.categories)
        exact = predicted(sampled(fit.model, without, 2000), part, where)
        assert predicted(fit, part, where) - exact > 0.25
        assert result.pointwise[unit] == pytest.approx(exact, abs=0.15)


def test_no_value_depends_on_jobs_or_on_the_other_indices():
    fit, indices = fitted("two", draws=150), [*CONDITIONAL, *MARGINAL, *INTEGRATED]
    for index, together in zip(indices, values_of(indices, fit, Run(jobs=3))):
        alone = index.compute(fit, Run())
        assert (alone.value, alone.mcse) == (together.value, together.mcse)


def test_persons_may_come_in_chunks(monkeypatch):
    fit, indices = fitted("two", draws=150), [*MARGINAL, *INTEGRATED]
    at_once = values_of(indices, fit)
    monkeypatch.setattr(integrated, "_CHUNK_RESPONSES", 500)
    for a, b in zip(at_once, values_of(indices, fit)):
        np.testing.assert_allclose(a.pointwise, b.pointwise, atol=1e-3)


class MeanLogLik(PointwiseIndex):
    kind = "mean"
    scale = "log"
    broken: bool = False

    def pointwise(self, block):
        if self.broken:
            block.log_lik[:] = 0
        return Terms(block.log_lik.mean(axis=1), block.log_lik.sum(axis=0))


@pytest.mark.parametrize("focus", ["conditional", "marginal"])
def test_a_plugin_shares_the_pass_and_fails_alone(focus):
    indices = [
        MeanLogLik(focus=focus, broken=True),
        MeanLogLik(focus=focus),
        AIC(),
        DIC(focus=focus),
    ]
    broken, mean, aic, dic = evaluate(indices, fitted("one"), Run())
    assert "read-only" in str(broken)
    assert isinstance(aic, InputError)
    assert -2 * mean.value == pytest.approx(dic.details["mean_deviance"], abs=0.01)
    assert mean.mcse > 0


def test_only_the_conditional_focus_needs_the_traits():
    fit = fitted("one")
    fit = replace(fit, estimate=replace(fit.estimate, theta=None))
    without, marginal = evaluate([LOO(), LOO(focus="marginal")], fit, Run())
    assert "traits" in str(without)
    assert marginal.integration_error < 0.05
    with pytest.raises(ValidationError, match="conditional or marginal"):
        DIC(focus="integrated")


def test_differences_pair_the_terms_and_cluster_them_by_person():
    one = fitted("one")
    two = replace(one, estimate=sampled(one.model, one.responses, 25, seed=1).estimate)
    (a, a_within), (b, b_within) = (values_of([LOO(), INTEGRATED[1]], fit) for fit in (one, two))
    gaps = a.pointwise - b.pointwise
    gap = difference(LOO(), a, b)
    assert gap.se == pytest.approx(np.sqrt(one.responses.n_observed * gaps.var(ddof=1)))
    assert (gap.value, gap.mcse) == pytest.approx((gaps.sum(), np.hypot(a.mcse, b.mcse)))

    table = np.full(one.responses.codes.shape, np.nan)
    table[one.responses.codes >= 0] = a_within.pointwise - b_within.pointwise
    by_person = np.nansum(table - np.nanmean(table), axis=1)
    se = difference(INTEGRATED[1], a_within, b_within).se
    assert se == pytest.approx(np.sqrt(len(table) * by_person.var(ddof=1)))
    split = drivers(a_within, b_within, one.responses)
    np.testing.assert_allclose(split.by_item, np.nansum(table, axis=0))
    np.testing.assert_allclose(split.by_person, np.nansum(table, axis=1))

    for unlike in (b_within, WAIC().compute(two, Run()), LOO().compute(fitted("two"), Run())):
        with pytest.raises(InputError, match="not comparable"):
            difference(LOO(), a, unlike)


def test_a_value_can_be_stored():
    result = LOO(focus="integrated").compute(fitted("one", draws=400), Run())
    fields, arrays = result.stored()
    restored = IndexValue.restored(json.loads(json.dumps(fields)), arrays)
    np.testing.assert_equal(vars(restored), vars(result))
