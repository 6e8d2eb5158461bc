"""Long clusters get a few points per person. Fine tables, checked by brute force, must agree."""

import numpy as np
import pytest
from builders import groups, item_names, simulated

import irtcmp
from irtcmp.backends.em import EM
from irtcmp.data import Responses
from irtcmp.families import GeneralizedPartialCredit, Graded, ThreePL
from irtcmp.likelihood import information
from irtcmp.likelihood.integrated import IntegratedLikelihood
from irtcmp.likelihood.marginal import Marginal, reduction, tables
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import build_model
from irtcmp.plugin import Run
from irtcmp.structures import Bifactor, Correlated, TwoTier, Unidimensional

ITEMS = item_names(90)
EVEN = Bifactor(specifics=groups(120, 3))
UNEVEN = Bifactor(specifics={"a": ITEMS[:40], "b": ITEMS[40:80], "c": ITEMS[80:86]})
CASES = {  # The last is what is taken from the intercepts, and a third of it added to the slopes.
    "even": (GeneralizedPartialCredit(), EVEN, 120, 0.0),
    "long and short": (Graded(link="probit"), UNEVEN, 90, 0.0),
    "a third at the floor": (Graded(), EVEN, 120, 4.5),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    family, structure, n_items, hardness = CASES[request.param]
    model, _, values = simulated(family, structure, n_items, n_categories=3)
    values[np.unique(np.concatenate(model.item_index))] -= hardness
    values[model.slope_index[:, 0]] += hardness / 3
    rng = np.random.default_rng(0)
    codes = simulate(model, values, 500, rng)[0]
    codes[:100][rng.random(codes[:100].shape) < 0.1] = -1
    codes[0], codes[1, 3:], codes[2] = -1, -1, 1  # A blank, an early quitter and a straight-liner.
    responses = Responses.from_codes(codes, model.items, model.categories)
    return build_model(responses, family, structure), responses, values


def on_tables(model, y, values, level):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reduction, "_LONG", np.inf)
        return Marginal(model, y, values, level)


def test_a_person_gets_what_the_tables_give(case):
    model, responses, values = case
    y = model.encode(responses)[:, :40].copy()
    points, grids = Marginal(model, y, values, 6), on_tables(model, y, values, 3)
    assert points.on_lines and not grids.on_lines
    for ours, theirs in zip(points.pointwise(values), grids.pointwise(values)):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)
    np.testing.assert_allclose(points.traits(values), grids.traits(values), atol=2e-3)
    np.testing.assert_allclose(points.scores(values), grids.scores(values), atol=5e-3)


def test_the_maximum_and_its_errors_are_those_of_the_tables(case, monkeypatch):
    model, responses, _ = case

    def fitted():
        estimate = EM(method="map").fit(model, responses, Run())
        return estimate.values[0, 0], information.covariance(model, responses, estimate).diagonal()

    values, variances = fitted()
    monkeypatch.setattr(reduction, "_LONG", np.inf)
    monkeypatch.setattr(information, "_first_rule", lambda *at: on_tables(*at[:3], 1))
    expected, expected_variances = fitted()
    assert np.abs((values - expected) / np.sqrt(expected_variances)).max() < 0.05
    np.testing.assert_allclose(np.sqrt(variances), np.sqrt(expected_variances), rtol=0.01)


def test_booklets_of_a_long_test_are_short_clusters():
    model, responses, values = simulated(Graded(), EVEN, 120, missing=0.8)
    y = model.encode(responses)
    pooled, each = Marginal(model, y, values, pooled=True), Marginal(model, y, values)
    assert each.on_lines and not pooled.on_lines
    np.testing.assert_allclose(each.loglik(values), pooled.loglik(values), atol=2e-3)


def test_guessing_keeps_specifics_on_grids():
    model, responses, values = simulated(ThreePL(), EVEN, 120, 20, 2)
    assert not Marginal(model, model.encode(responses), values).on_lines

    items = item_names(120)
    straddling = TwoTier(primaries=groups(120, 2), specifics={"a": items[::2], "b": items[1::2]})
    model, _, values = simulated(ThreePL(), straddling, 120, 20, 2)
    values[model.slope_index[:, :2][model.loads[:, :2]]] *= 2
    codes, theta = simulate(model, values, 60, np.random.default_rng(0))
    mean, sd = Marginal(model, codes.T.copy(), values).traits(values)
    assert np.abs((mean - theta) / sd).max() < 4


@pytest.mark.parametrize("family", [ThreePL(), Graded(link="probit")], ids=lambda f: f.kind)
def test_nodes_that_are_ruled_out_would_add_nothing(family, monkeypatch):
    model, _, values = simulated(family, Unidimensional(), 400, 20, 2)
    values[model.slope_index[:, 0]] *= 2
    rng = np.random.default_rng(0)
    y = simulate(model, values, 300, rng)[0].T.copy()
    y[:200, :100] = y[:200, 100:200]  # Half of one person and half of another.
    y[:, 100:150] = rng.integers(2, size=(400, 50))
    y[:, 0], y[:, 1], y[:, 2], y[5:, 3] = 0, 1, -1, -1
    rule = Marginal(model, y, values)

    def results():
        return *rule.pointwise(values), *rule.traits(values), rule.gradient(values)[1]

    skipping = results()
    with monkeypatch.context() as patch:
        patch.setattr(tables, "_FAR_BELOW", 1.0)
        assert np.abs(rule.loglik(values) - skipping[0]).max() > 0.01
    monkeypatch.setattr(tables, "_MANY_NODES", np.inf)
    for ours, theirs in zip(skipping, results()):
        np.testing.assert_allclose(ours, theirs, atol=1e-7)


@pytest.fixture(
    scope="module", params=[EVEN, Correlated(factors=groups(120, 2))], ids=lambda s: s.kind
)
def few_persons(request):
    model, _, values = simulated(Graded(), request.param, 120, n_categories=5)
    values[model.slope_index[model.loads]] *= 1.5
    codes = simulate(model, values, 40, np.random.default_rng(0))[0]
    spec = {"family": "grm", "structure": request.param}
    return irtcmp.fit(codes, spec, {"kind": "gibbs", "draws": 50, "chains": 2})


def test_points_follow_draws_that_move_far(few_persons):
    model, y = few_persons.model, few_persons.y
    draws = few_persons.estimate.values.reshape(-1, model.n_free)
    likelihood = IntegratedLikelihood(model, y, draws, y.shape[1], lambda: None, Run().map)
    for k in range(3, len(draws), 20):
        terms = likelihood.terms(k, ["response"])
        exact = on_tables(model, y, draws[k], 3).pointwise(draws[k])
        for unit, expected in zip(("person", "response"), exact):
            found = terms[unit] + likelihood.refinement(unit).offset
            assert found.sum() == pytest.approx(expected.sum(), abs=0.1)


def test_the_errors_of_sharp_items_are_those_of_a_fine_rule(monkeypatch):
    structure = Bifactor(specifics=groups(24, 4))
    model, _, values = simulated(Graded(), structure, 24, n_categories=5)
    values[model.slope_index[:, 1:][model.loads[:, 1:]]] = 2.5
    values[np.unique(np.concatenate(model.item_index))] *= 1.5
    codes = simulate(model, values, 400, np.random.default_rng(0))[0]
    responses = Responses.from_codes(codes, model.items, model.categories)
    estimate = EM().fit(model, responses, Run())
    found = information.covariance(model, responses, estimate).diagonal()
    monkeypatch.setattr(information, "_first_rule", lambda *at: Marginal(*at[:3], 3))
    expected = information.covariance(model, responses, estimate).diagonal()
    np.testing.assert_allclose(np.sqrt(found), np.sqrt(expected), rtol=0.01, equal_nan=False)
