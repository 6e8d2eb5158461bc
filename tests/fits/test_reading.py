"""What can be read from a fit."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from builders import groups, simulated
from scipy.special import expit, ndtr, softmax

from irtcmp.backends.em import EM
from irtcmp.families import (
    GeneralizedPartialCredit,
    Graded,
    GradedRatingScale,
    Nominal,
    PartialCredit,
    ThreePL,
)
from irtcmp.fits.finish import finish
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import build_model
from irtcmp.plugin import Estimate, Family, Fit, InputError, Responses, Run
from irtcmp.structures import Bifactor, Correlated, Exploratory, TwoTier, Unidimensional

BIFACTOR = Bifactor(specifics=groups(9, 3))


def at_truth(family, structure, **options):
    model, responses, values = simulated(family, structure, **options)
    return Fit(model, responses, "em", Estimate("ml", values[None, None]))


def maximised(responses, family, structure):
    model = build_model(responses, family, structure)
    return finish(model, responses, "em", EM().fit(model, responses, Run()))


def with_values(fit, values):
    return replace(fit, estimate=Estimate("ml", values[None, None]))


def with_draws(fit, covariance, n=500):
    draws = np.random.default_rng(0).multivariate_normal(fit.point, covariance, (2, n))
    return finish(fit.model, fit.responses, "gibbs", Estimate("posterior", draws))


def wide(fit, form, prefix):
    table = fit.item_parameters(form, errors=False)
    chosen = table[table["parameter"].str.startswith(prefix)]
    return chosen["estimate"].to_numpy().reshape(fit.model.n_items, -1)


@pytest.mark.parametrize("family", [Graded(), GradedRatingScale(), GradedRatingScale(scaled=True)])
def test_graded_forms_reproduce_the_curves(family):
    fit = at_truth(family, Unidimensional())
    curves = fit.curves()
    at_least = np.array(curves.probabilities)[..., ::-1].cumsum(axis=2)[..., -2::-1]
    a, d = (wide(fit, "slopes", name)[:, None] for name in ("slope", "intercept"))
    b, theta = wide(fit, "difficulties", "difficulty")[:, None], curves.theta[:, None]
    np.testing.assert_allclose(expit(a * theta + d), at_least)
    np.testing.assert_allclose(expit(a * (theta - b)), at_least)


def test_partial_credit_intercepts_and_information():
    fit = at_truth(GeneralizedPartialCredit(), Unidimensional())
    curves, k = fit.curves(), np.arange(4)
    a, d = wide(fit, "slopes", "slope"), np.pad(wide(fit, "slopes", "intercept"), ((0, 0), (1, 0)))
    p = softmax(k * (a * curves.theta)[..., None] + d[:, None], axis=2)
    np.testing.assert_allclose(p, curves.probabilities)
    np.testing.assert_allclose(curves.information, a**2 * (p @ k**2 - (p @ k) ** 2), rtol=1e-6)


def test_nominal_boundaries_are_where_neighbours_cross():
    fit = at_truth(Nominal(), Unidimensional())
    eta = wide(fit, "difficulties", "difficulty")[0] * wide(fit, "slopes", "slope")[0]
    log_probs = fit.model.log_probs(0, eta, fit.point)
    np.testing.assert_allclose(log_probs.diagonal(), log_probs.diagonal(1))


def test_guessing_is_reported_and_leaves_the_difficulty_alone():
    fit = at_truth(ThreePL(), Unidimensional(), n_categories=2)
    expected = -wide(fit, "slopes", "intercept") / wide(fit, "slopes", "slope")
    np.testing.assert_allclose(wide(fit, "difficulties", "difficulty"), expected)
    assert wide(fit, "difficulties", "guessing").shape == (9, 1)


def test_a_plugin_family_gets_difficulties_without_further_code():
    class Plain(Family):
        kind = "plain"

        def parameters(self, n_categories):
            return Graded().parameters(n_categories)

        def log_probs(self, eta, params, ops):
            return ops.cumulative(eta, params["intercept"])

    plain, graded = (at_truth(family, Unidimensional()) for family in (Plain(), Graded()))
    np.testing.assert_allclose(*(wide(f, "difficulties", "difficulty") for f in (plain, graded)))


def test_probit_thresholds_cut_a_standard_normal_into_the_expected_proportions():
    fit = at_truth(Graded(link="probit"), BIFACTOR)
    below = fit.proportions()["expected"].to_numpy().reshape(9, 4).cumsum(axis=1)[:, :-1]
    np.testing.assert_allclose(ndtr(wide(fit, "loadings", "threshold")), below)
    uniqueness = 1 - wide(fit, "loadings", "communality")
    slopes = wide(fit, "loadings", "loading") / np.sqrt(uniqueness)
    np.testing.assert_allclose(slopes, wide(fit, "slopes", "slope"))


def test_the_delta_method_agrees_with_draws_through_a_rotation():
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(8, 2)), 8, 3000, 3)
    fit = maximised(responses, Graded(), Exploratory(factors=2))
    sampled = with_draws(fit, fit.covariance)
    for read in (Fit.parameters, lambda f: f.item_parameters("loadings")):
        np.testing.assert_allclose(read(fit)["sd"], read(sampled)["sd"], rtol=0.12)
        np.testing.assert_allclose(read(fit)["estimate"], read(sampled)["estimate"], atol=0.02)
    last = sampled.parameters().iloc[-1]
    assert last["parameter"] == "correlation[F1, F2]"
    assert last["lower"] < 0.4 < last["upper"]
    assert last["half_width"] == pytest.approx(1.96 * last["sd"] / 1000**0.5, rel=0.2)


def test_expected_margins_match_a_large_simulation():
    structure = TwoTier(primaries=groups(8, 2, "p"), specifics=groups(8, 4))
    fit = at_truth(PartialCredit(), structure, n_items=8, n_persons=60_000, missing=0.1)
    assert fit.proportion_rmse < 0.003
    assert fit.residuals()["residual"].abs().max() < 0.015


def test_residuals_show_the_dependence_that_a_model_misses():
    _, responses, _ = simulated(Graded(), BIFACTOR, n_persons=3000)
    table = maximised(responses, Graded(), Unidimensional()).residuals()
    first, second = ((table[name].str[1:].astype(int) - 1) // 3 for name in ("first", "second"))
    assert table["residual"][first == second].min() > table["residual"][first != second].max()


def test_alpha_is_keyed_and_survives_missing_answers():
    fit = at_truth(Graded(), Unidimensional(), n_persons=2000)
    codes = fit.responses.codes.copy()
    textbook = 9 / 8 * (1 - codes.var(axis=0).sum() / codes.sum(axis=1).var())
    codes[:, :3] = 3 - codes[:, :3]
    assert replace(fit, responses=Responses.from_codes(codes)).alpha == pytest.approx(textbook)
    codes[:1000, :2] = codes[1000:, -2:] = -1
    booklets = replace(fit, responses=Responses.from_codes(codes))
    assert booklets.alpha == pytest.approx(textbook, abs=0.02)


def test_rotated_scores_match_brute_force():
    truth = at_truth(Graded(), Correlated(factors=groups(8, 2)), n_items=8, missing=0.1)
    fit = maximised(truth.responses, Graded(), Exploratory(factors=2, rotation="promax"))
    theta = np.array(list(product(np.linspace(-6, 6, 81), repeat=2)))
    log_density = -0.5 * (theta @ np.linalg.inv(fit.correlations()) * theta).sum(axis=1)
    for j, (slopes, y) in enumerate(zip(wide(fit, "slopes", "slope"), fit.y)):
        log_probs = fit.model.log_probs(j, theta @ slopes, fit.point).T
        log_density = log_density + log_probs[y] * (y >= 0)[:, None]
    posterior, scores = softmax(log_density, axis=1), fit.scores()
    mean = posterior @ theta
    np.testing.assert_allclose(scores[["F1", "F2"]], mean, atol=2e-3)
    sd = np.sqrt(posterior @ theta**2 - mean**2)
    np.testing.assert_allclose(scores[["F1_sd", "F2_sd"]], sd, atol=2e-3)


@pytest.mark.parametrize("structure", [BIFACTOR, Correlated(factors=groups(9, 3))])
def test_scores_are_the_same_in_slices_and_a_blank_row_gets_the_prior(structure):
    point = at_truth(PartialCredit(), structure, n_persons=100)
    fit = with_draws(point, 0.002 * np.eye(point.model.n_free), n=50)
    codes, _ = simulate(fit.model, fit.point, 30, np.random.default_rng(1))
    codes[4] = -1

    def scores(rows):
        return fit.scores(Responses.from_codes(rows, fit.model.items, fit.model.categories))

    whole = scores(codes)
    assert list(whole.index) == list(range(1, 31))
    parts = [scores(part) for part in np.split(codes, [1, 4, 5, 20])]
    np.testing.assert_allclose(np.vstack(parts), whole, atol=1e-9)
    np.testing.assert_allclose(whole.iloc[4, ::2], 0)
    np.testing.assert_allclose(whole.iloc[4, 1::2], fit.model.trait_sds(fit.point))


def test_item_uncertainty_widens_scores_and_an_unseen_code_is_named():
    point = at_truth(Graded(), Unidimensional(), n_categories=2)
    fit = with_draws(point, 0.05 * np.eye(point.model.n_free))
    assert (fit.scores() > with_values(fit, fit.point).scores())["general_sd"].all()
    with pytest.raises(InputError, match="item 'i1' has the code '2'"):
        fit.scores(Responses.from_codes([[2] + [0] * 8]))


def bifactor_with(general, specific):
    fit = at_truth(Graded(link="probit"), BIFACTOR)
    loadings = np.column_stack([np.broadcast_to(general, 9), *[np.broadcast_to(specific, 9)] * 3])
    loadings = loadings * fit.model.loads
    values = fit.point.copy()
    slopes = loadings / np.sqrt(1 - (loadings**2).sum(axis=1, keepdims=True))
    values[fit.model.slope_index[fit.model.loads]] = slopes[fit.model.loads]
    return with_values(fit, values)


@pytest.mark.parametrize("keys", [np.ones(9), np.array([1, -1, 1, 1, 1, -1, -1, 1, 1])])
def test_bifactor_statistics_by_hand(keys):
    fit = bifactor_with(0.6 * keys, 0.4 * keys)
    table = fit.dimensionality().set_index(["statistic", "factor"])["estimate"]
    total, subscale = 5.4**2 + 3 * 1.2**2 + 9 * 0.48, 1.8**2 + 1.2**2 + 3 * 0.48
    assert table["ecv", "general"] == pytest.approx(0.36 / 0.52)
    assert table["omega", "general"] == pytest.approx(1 - 9 * 0.48 / total)
    assert table["omega_h", "general"] == pytest.approx(5.4**2 / total)
    assert table["omega_h", "f2"] == pytest.approx(1.2**2 / subscale)
    assert table["puc", "general"] == pytest.approx(27 / 36)
    ecv = with_draws(fit, 0.001 * np.eye(fit.model.n_free)).dimensionality().iloc[0]
    assert ecv["lower"] < 0.36 / 0.52 < ecv["upper"]


def test_collapse_is_reported():
    assert bifactor_with(0.6, 0.3).collapse == ()
    (note,) = bifactor_with(0.6, [0.4] * 6 + [0.7, 0.01, 0.02]).collapse
    assert "all but vanished" in note and "f3 (0.0" in note and "f2" not in note
    _, responses, _ = simulated(Graded(), Unidimensional(), n_persons=1500)
    (note,) = maximised(responses, Graded(), Correlated(factors=groups(9, 2))).collapse
    assert "f1 and f2 correlate" in note
    (note,) = maximised(responses, Graded(), Correlated(factors=groups(9, 3))).collapse
    assert "f1, f2 and f3 correlate" in note


def test_ignoring_specifics_understates_the_error_of_scores():
    fit = at_truth(Graded(), BIFACTOR, n_persons=1000)
    simpler = maximised(fit.responses, Graded(), Unidimensional())
    (shift,) = fit.score_shift(simpler).itertuples()
    ours, theirs = fit.scores(), simpler.scores()
    assert shift.correlation == pytest.approx(ours["general"].corr(theirs["general"]), abs=1e-3)
    assert shift.sd_ratio > 1.05
    assert simpler.dimensionality().empty
    with pytest.raises(InputError, match="not a unidimensional fit"):
        simpler.score_shift(fit)


def test_names_stay_text_in_a_notebook():
    fit = at_truth(Graded(), Correlated(factors=groups(9, 2, "<b>")))
    assert "<b>1, <b>2" in repr(fit)
    assert "<b>" not in fit._repr_html_()
