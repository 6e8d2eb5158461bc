import numpy as np
import pytest
from scipy.special import logsumexp

from irtcmp import InputError, criteria
from irtcmp.indices import stacking_weights


def normal_model(n_draws, n_units=12, seed=0, shift=0.0):
    """A normal likelihood whose units run from typical to far out, so that k does too."""
    rng = np.random.default_rng(seed)
    mean, log_sd = rng.normal(0, 0.3, (2, 2, n_draws // 2, 1))
    y = np.linspace(-1, 5, n_units) - shift
    return -0.5 * ((y - mean) / np.exp(log_sd)) ** 2 - log_sd


# From R's loo 2.9: (draws, r_eff) -> elpd_loo, its SE, p_loo, WAIC, its SE, p_waic, the elpd of
# is_method = "sis", and Pareto k of every fourth unit.
R_LOO = {
    (40, 1.0): [-90.56525509, 31.66971390, 62.70871210, 406.02687438, 181.19823116,
        175.15689420, -132.23611255, 0.65001810, 1.14971265, 3.05403395],
    (250, 1.0): [-188.75783944, 64.90924550, 157.92321940, 901.22669433, 409.77768625,
        419.77872712, -447.24928278, 0.47650251, 3.66610014, 8.65901564],
    (1000, 0.4): [-221.41202106, 78.88066982, 191.31283550, 565.72906948, 249.65978746,
        252.76534918, -280.14777180, 0.63239864, 3.05708686, 8.12149219],
    (4000, 1.0): [-295.79556495, 103.38655034, 265.74394175, 534.65069968, 235.17413344,
        237.27372664, -395.78137984, 0.68947212, 4.14919683, 9.76982370],
    (1500, None): [-217.34182288, 76.26011861, 186.63703887, 503.47938619, 220.41458133,
        221.03490909, -262.66640230, 0.61536519, 2.92518241, 6.76923590],
}  # fmt: skip


@pytest.mark.parametrize(("n_draws", "r_eff"), R_LOO)
def test_criteria_equal_r_loo(n_draws, r_eff):
    efficiency = np.linspace(0.2, 1.5, 12) if r_eff is None else r_eff
    found = criteria(normal_model(n_draws), efficiency)
    loo, waic = found["loo"], found["waic"]
    figures = [loo.value, loo.se, loo.n_effective, waic.value, waic.se, waic.n_effective]
    figures += [found["lpml"].value, *loo.pareto_k[3::4]]
    np.testing.assert_allclose(figures, R_LOO[n_draws, r_eff], rtol=0, atol=1e-7)
    assert loo.pointwise.sum() == pytest.approx(loo.value)


def test_a_shift_moves_the_elpd_and_nothing_else():
    log_lik = normal_model(600)
    near, far = criteria(log_lik), criteria(log_lik - 1500)
    for kind, factor in {"loo": 1, "lpml": 1, "waic": -2}.items():
        expected = near[kind].pointwise - 1500 * factor
        np.testing.assert_allclose(far[kind].pointwise, expected, rtol=0, atol=1e-7)
    np.testing.assert_allclose(far["loo"].pareto_k, near["loo"].pareto_k, atol=1e-7)


def test_a_constant_unit_is_exact():
    log_lik = normal_model(400)[..., :3]
    log_lik[..., 1] = -0.7
    found = criteria(log_lik)
    assert [found[kind].pointwise[1] for kind in ("loo", "lpml", "waic")] == [-0.7, -0.7, 1.4]
    assert found["loo"].pareto_k[1] == 0


def test_a_tied_tail_is_flagged_and_the_rest_completes():
    log_lik = normal_model(400)[..., :3]
    before = criteria(log_lik)["loo"]
    log_lik[..., 1] = log_lik[..., 1].clip(min=np.median(log_lik[..., 1]))
    found = criteria(log_lik)
    assert found["loo"].pareto_k[1] == np.inf
    assert "unit 1" in found["loo"].problem
    assert found["loo"].pointwise[1] == found["lpml"].pointwise[1]
    np.testing.assert_array_equal(found["loo"].pointwise[::2], before.pointwise[::2])


@pytest.mark.parametrize("n_draws", [2, 10, 400])
def test_draws_that_lie_far_apart_stay_finite(n_draws):
    log_lik = np.random.default_rng(0).normal(-3000, 900, (1, n_draws, 5))
    found = criteria(log_lik)
    expected = np.log(n_draws) - logsumexp(-log_lik, axis=(0, 1))
    np.testing.assert_allclose(found["lpml"].pointwise, expected, rtol=1e-12)
    assert np.isfinite([result.value for result in found.values()]).all()
    assert found["loo"].problem


@pytest.mark.parametrize("bad", [-np.inf, np.inf, np.nan])
def test_a_cell_that_is_not_finite_is_named(bad):
    log_lik = normal_model(40)
    log_lik[1, 7, 5] = bad
    with pytest.raises(InputError, match="chain 1, draw 7, unit 5"):
        criteria(log_lik)


@pytest.mark.parametrize(
    ("log_lik", "r_eff", "message"),
    [
        (np.zeros((40, 3)), 1.0, "chain, draw, unit"),
        (np.zeros((1, 1, 3)), 1.0, "two draws"),
        (np.zeros((2, 9, 0)), 1.0, "a unit"),
        ([[["a"]]], 1.0, "real numbers"),
        (np.zeros((2, 9, 3)), 0.0, "r_eff"),
        (np.zeros((2, 9, 3)), [1.0, 1.0], "r_eff"),
    ],
)
def test_bad_arguments(log_lik, r_eff, message):
    with pytest.raises(InputError, match=message):
        criteria(log_lik, r_eff)


def test_stacking_weights_are_the_maximum():
    y = np.random.default_rng(0).normal(0.3, 1.3, 300)
    models = [np.tile(-0.5 * (y - mean) ** 2, (1, 30, 1)) for mean in (-0.5, 1.0, 1.0, 9.0)]
    results = [criteria(log_lik)["loo"] for log_lik in models]
    weights = stacking_weights(results)
    shares = np.linspace(0, 1, 10_001)[:, None]
    first, second = (np.exp(result.pointwise) for result in results[:2])
    best = shares[np.log(shares * first + (1 - shares) * second).sum(axis=1).argmax(), 0]
    np.testing.assert_allclose(weights, [best, (1 - best) / 2, (1 - best) / 2, 0], atol=1e-4)
    with pytest.raises(InputError, match="log density"):
        stacking_weights([criteria(log_lik)["waic"] for log_lik in models])
