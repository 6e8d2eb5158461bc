"""The marginal integration against brute force on a product grid."""

import numpy as np
import pytest
from builders import groups, item_names, plausible_values, simulated

from irtcmp.errors import InputError
from irtcmp.families import (
    GeneralizedPartialCredit,
    Graded,
    GradedRatingScale,
    PartialCredit,
    TwoPL,
)
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.likelihood.marginal.reduction import reduce_dimensions
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import assemble_model
from irtcmp.structures import Bifactor, Correlated, Custom, TwoTier, Unidimensional
from irtcmp.structures import Testlet as TiedBifactor

ITEMS = item_names(8)
GPCM = GeneralizedPartialCredit()
CASES = {
    "one factor": (GradedRatingScale(scaled=True), Unidimensional()),
    "bifactor": (Graded(link="probit"), Bifactor(specifics={"a": ITEMS[:3], "b": ITEMS[3:6]})),
    "testlet": (GPCM, TiedBifactor(specifics=groups(8, 2))),
    "two correlated": (PartialCredit(), Correlated(factors=groups(8, 2))),
    "three correlated": (GPCM, Correlated(factors=groups(8, 3))),
    "uncorrelated": (GPCM, Custom(factors=groups(8, 2))),
    "cross-loadings": (GPCM, Custom(factors={"a": ITEMS[:5], "b": ITEMS[3:]}, correlated="all")),
    "two-tier": (GPCM, TwoTier(primaries=groups(8, 2), specifics={"a": ITEMS[:3], "b": ITEMS[5:]})),
    "straddling": (
        GPCM,
        TwoTier(primaries=groups(8, 2), specifics={"a": ITEMS[::3], "b": ITEMS[1::3]}),
    ),
}


def brute_force(model, y, values):
    """Log-likelihoods, leave-one-response-out terms, means and SDs, with nothing reduced."""
    axis = np.linspace(-5.6, 5.6, {1: 201, 2: 81, 3: 37, 4: 29}[model.n_factors])
    z = np.stack(np.meshgrid(*[axis] * model.n_factors)).reshape(model.n_factors, -1).T
    prior = np.exp(-0.5 * (z**2).sum(axis=1))
    z, prior = z[prior > 1e-8], prior[prior > 1e-8] / prior.sum()
    theta = z @ np.linalg.cholesky(model.covariance(values)).T
    terms = np.zeros((*y.shape, len(z)))
    for j, slopes in enumerate(model.slopes(values)):
        terms[j, y[j] >= 0] = model.log_probs(j, theta @ slopes, values).T[y[j, y[j] >= 0]]
    total = terms.sum(axis=0)
    loglik = np.log(np.exp(total) @ prior)
    without = np.array([np.log(np.exp(total - term) @ prior) for term in terms])
    posterior = np.exp(total - loglik[:, None]) * prior
    mean = posterior @ theta
    return loglik, (loglik - without).T, mean, np.sqrt(posterior @ theta**2 - mean**2)


@pytest.fixture(scope="module", params=CASES)
def case(request):
    model, responses, values = simulated(*CASES[request.param], n_items=8, missing=0.15, seed=3)
    return model, model.encode(responses)[:, :8].copy(), values


def test_everything_equals_brute_force(case):
    model, y, values = case
    loglik, left_out, mean, sd = brute_force(model, y, values)
    rule = Marginal(model, y, values, level=4)
    np.testing.assert_allclose(rule.loglik(values), loglik, atol=5e-4)
    np.testing.assert_allclose(rule.pointwise(values).response, left_out, atol=2e-3)
    np.testing.assert_allclose(rule.traits(values), [mean, sd], atol=1e-3)


def test_scores_are_the_derivatives_and_sum_to_the_gradient(case):
    model, y, values = case
    y = np.hstack([y, y[:, :3]])
    rule = Marginal(model, y, values, level=1)
    steps = 2e-3 * np.eye(model.n_free)
    numeric = [(rule.loglik(values + h) - rule.loglik(values - h)) / 4e-3 for h in steps]
    np.testing.assert_allclose(rule.scores(values).T, numeric, atol=1e-3)
    total, gradient = rule.gradient(values)
    assert total == pytest.approx(rule.loglik(values).sum())
    np.testing.assert_allclose(gradient, rule.scores(values).sum(axis=0), atol=1e-5)  # float32


def test_a_person_is_scored_alike_in_any_company_and_a_blank_gets_the_prior(case):
    model, y, values = case
    y = np.hstack([y, np.full((len(y), 1), -1, np.int8)])
    together = np.array(Marginal(model, y, values).traits(values))
    parts = [Marginal(model, part, values).traits(values) for part in np.split(y, [1, 5], axis=1)]
    np.testing.assert_allclose(np.concatenate(parts, axis=1), together, rtol=0, atol=1e-12)
    np.testing.assert_allclose(together[0, -1], 0, atol=1e-6)
    np.testing.assert_allclose(together[1, -1], model.trait_sds(values), atol=1e-5)


def test_correlations_near_one_give_the_one_factor_likelihood():
    single, responses, values = simulated(GPCM, Unidimensional(), n_items=12)
    model, *_ = simulated(GPCM, Correlated(factors=groups(12, 4)), n_items=12)
    near = np.append(values, np.full(6, 1 - 1e-7))
    y = single.encode(responses)
    expected = Marginal(single, y, values).loglik(values).sum()
    assert Marginal(model, y, near, 3).loglik(near).sum() == pytest.approx(expected, abs=0.01)


def test_the_error_estimate_covers_the_error():
    model, responses, values = simulated(GPCM, Correlated(factors=groups(15, 5)), n_items=15)
    rule = Marginal(model, model.encode(responses), values, level=0)
    error = integration_error(rule.loglik(values), rule.finer().loglik(values))
    exact = rule.moved(values, 4).loglik(values).sum()
    assert abs(rule.loglik(values).sum() - exact) < 3 * error < 3


@pytest.mark.parametrize("structure", [Unidimensional(), Bifactor, Correlated])
def test_a_very_long_test_pins_the_traits(structure):
    if isinstance(structure, type):
        structure = structure(
            **dict.fromkeys(
                structure.model_fields, groups(1500, 2 if structure is Correlated else 50)
            )
        )
    model = assemble_model(dict.fromkeys(item_names(1500), "01"), [TwoPL()] * 1500, structure)
    rng = np.random.default_rng(0)
    values = plausible_values(model, rng)
    codes, theta = simulate(model, values, 4, rng)
    rule = Marginal(model, np.vstack([codes, np.ones_like(codes[:1])]).T, values)
    mean, sd = rule.traits(values)
    assert np.isfinite([mean, sd]).all() and np.isfinite(rule.pointwise(values).response).all()
    assert (np.abs(mean[:4] - theta) < 4 * sd[:4]).all()
    assert mean[4, 0] > 3


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_huge_predictors_stay_finite(link):
    model, responses, values = simulated(Graded(link=link), Bifactor(specifics=groups(8, 2)), 8, 60)
    values[model.slope_index[model.loads]] = 12.0
    rule = Marginal(model, model.encode(responses), values, level=0)
    for result in (*rule.gradient(values), *rule.pointwise(values), *rule.traits(values)):
        assert np.isfinite(result).all()


def test_dimensions_are_reduced_from_the_pattern_alone():
    factors = {"g": item_names(40), **groups(40, 10)}
    scales = dict.fromkeys(item_names(40), "01")
    model = assemble_model(scales, [TwoPL()] * 40, Custom(factors=factors))
    primaries, clusters = reduce_dimensions(model)
    assert primaries.tolist() == [0] and [c.specific for c in clusters] == list(range(1, 11))


def test_too_many_joint_factors_are_refused():
    scales = dict.fromkeys(item_names(42), "01")
    model = assemble_model(scales, [TwoPL()] * 42, Correlated(factors=groups(42, 21)))
    with pytest.raises(InputError, match=r"21 factors .* limit is 20"):
        Marginal(model, np.zeros((42, 1), np.int8), np.zeros(model.n_free))
