import numpy as np
import pytest
from builders import groups, simulated
from scipy import special, stats

from irtcmp import structures
from irtcmp.backends.gibbs import Gibbs, posterior
from irtcmp.backends.gibbs.chain import make_sampler
from irtcmp.backends.gibbs.draws import Draws
from irtcmp.backends.gibbs.hamiltonian import hamiltonian_move
from irtcmp.backends.gibbs.ridges import ridge_moves
from irtcmp.backends.gibbs.sampling import Sampling
from irtcmp.data import MISSING, Responses
from irtcmp.families import GeneralizedPartialCredit, Graded, RatingScale, TwoPL
from irtcmp.fits.convergence import convergence, mean_error
from irtcmp.fits.finish import finish
from irtcmp.kernels import tape
from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.build import build_model
from irtcmp.model.priors import Priors
from irtcmp.model.transform import Transform
from irtcmp.plugin import Run

GPCM, ONE = GeneralizedPartialCredit(), structures.Unidimensional()
TWO_TIER = structures.TwoTier(primaries=groups(12, 2, "p"), specifics=groups(12, 4))
CASES = [
    (Graded(), TWO_TIER, "default", 0.1),
    (GPCM, TWO_TIER, "fujimoto_falk", 0.75),
    (GPCM, structures.Testlet(specifics=groups(12, 3)), "default", 0.0),
    (RatingScale(), structures.Correlated(factors=groups(12, 3)), "default", 0.0),
]


def random_state(family, structure, preset, missing):
    model, responses, truth = simulated(
        family, structure, 12, 101, missing=missing, priors=Priors(preset=preset)
    )
    transform, rng, y = Transform(model), np.random.default_rng(0), model.encode(responses)
    sampler = make_sampler(transform, y, truth)
    z = rng.standard_normal((model.n_factors, y.shape[1]), np.float32)
    state = posterior.make_state(sampler.posterior, rng.normal(0, 0.4, transform.size), z)
    posterior.refresh(sampler.posterior, state)
    return transform, y, sampler, state


def plain_loglik(transform, y, sampler, u, z):
    model, point, recorded = transform.model, transform(u), sampler.posterior.root
    root, lower = np.empty_like(point.cholesky), point.cholesky[np.tril_indices(len(z))]
    tape.forward(recorded, recorded.memory.copy(), lower, root.ravel())
    np.testing.assert_allclose(root @ root.T, model.covariance(point.values), atol=1e-12)
    eta = model.slopes(point.values) @ root @ z
    return sum(
        model.log_probs(j, eta[j], point.values)[row >= 0, row[row >= 0]].sum()
        for j, row in enumerate(y)
    )


@pytest.mark.parametrize("case", CASES)
def test_the_compiled_posterior_and_gradient_equal_plain_numpy(case):
    transform, y, sampler, state = random_state(*case)
    u, z, rng = state.u, state.z.astype(float), np.random.default_rng(1)
    loglik = posterior.likelihood(sampler.posterior, state, False)
    assert loglik == pytest.approx(plain_loglik(transform, y, sampler, u, z), abs=1e-3)

    def density(u, z):
        return (
            plain_loglik(transform, y, sampler, u, z) + sum(transform(u)[-2:]) - 0.5 * (z**2).sum()
        )

    posterior.gradient(sampler.posterior, state)
    du, dz = rng.normal(0, 1e-6, u.shape), rng.normal(0, 1e-6, z.shape)
    change = (density(u + du, z + dz) - density(u - du, z - dz)) / 2
    assert state.d_u @ du + (state.d_z * dz).sum() == pytest.approx(change, rel=1e-4)


def test_booklets_cost_their_responses_and_each_person_gets_their_own_traits():
    _, whole, _ = simulated(GPCM, ONE, 20, 600)
    blocks = np.random.default_rng(0).random((600, 5)).argsort(axis=1)
    given = blocks[:, np.arange(20) % 5] < 2
    responses = Responses.from_codes(np.where(given, whole.codes, MISSING))
    model = build_model(responses, GPCM, ONE)
    answers = Sampling(model, responses, Run()).sampler.posterior.answers
    assert len(answers.y) < 1.3 * given.sum() and len(answers.runs) > 20
    fit = finish(model, responses, "gibbs", Gibbs(draws=200).fit(model, responses, Run()))
    expected = Marginal(model, fit.y, fit.point).traits(fit.point).mean[:, 0]
    np.testing.assert_allclose(fit.estimate.theta.mean(axis=(0, 1))[0], expected, atol=0.15)


@pytest.mark.parametrize("case", CASES)
def test_ridge_moves_move_and_leave_the_likelihood_as_it_is(case):
    transform, y, sampler, state = random_state(*case)
    before, u = plain_loglik(transform, y, sampler, state.u, state.z), state.u.copy()
    ridge_moves(sampler.posterior, state, sampler.symmetries, np.random.default_rng(0))
    assert np.mean(state.u != u) > 0.3
    assert plain_loglik(transform, y, sampler, state.u, state.z) == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize(
    ("structure", "preset"),
    [(structures.Bifactor(specifics=groups(12, 4)), "default"), (TWO_TIER, "fujimoto_falk")],
)
def test_a_coupled_trajectory_keeps_its_energy_as_the_step_shrinks(structure, preset):
    """It would not, if the kick were not the transpose of the drift."""
    model, responses, _ = simulated(GPCM, structure, 12, priors=Priors(preset=preset))
    sampling = Sampling(model, responses, Run())
    sampling.warm_up(1, 60)
    (chain,) = sampling.chains
    coupling, tuning = chain.tuning.coupling, chain.tuning._replace(step_size=0.04, length=1.0)
    assert len(coupling.entries) >= 6 and coupling.rates.any() == (preset == "fujimoto_falk")
    for _ in range(10):
        chain.loglik, acceptance = hamiltonian_move(
            sampling.sampler.posterior, chain.state, tuning, chain.loglik, chain.rng
        )
        assert acceptance > 0.99


@pytest.mark.parametrize("kind", ["normal", "lognormal"])
def test_the_posterior_equals_brute_force_integration(kind):
    """Few persons, so that every prior and Jacobian matters: weigh prior draws by likelihood."""
    codes = np.array([[0, 0, 1], [1, 1, 1], [0, 1, 0], [0, 0, 0], [1, 1, 0], [1, 1, 1], [1, -1, 1]])
    responses, rng, n = Responses.from_codes(codes), np.random.default_rng(0), 100_000
    mean = {"kind": "normal", "mean": 0.3, "sd": 0.5}
    priors = {"slope": {"kind": kind, "mean": mean, "sd": 0.6}, "intercept": {"kind": "normal"}}
    structure = structures.Bifactor(specifics={"pair": ["i1", "i2"]})
    model = build_model(responses, TwoPL(), structure, Priors.model_validate(priors))

    slopes = rng.normal(0.3, 0.5, (n, 1, 2)) + rng.normal(0, 0.6, (n, 3, 2))
    slopes = (np.exp(slopes) if kind == "lognormal" else slopes) * model.loads
    intercepts = rng.normal(size=(n, 3))
    nodes, weights = np.polynomial.hermite_e.hermegauss(11)
    grid = np.array(np.meshgrid(nodes, nodes)).reshape(2, -1)
    right = special.expit((slopes @ grid + intercepts[..., None]).astype(np.float32))
    likelihood = np.ones(n)
    for row in codes:
        terms = [right[:, j] if y else 1 - right[:, j] for j, y in enumerate(row) if y >= 0]
        likelihood *= np.prod(terms, axis=0) @ np.outer(weights, weights).ravel()
    likelihood /= likelihood.sum()
    draws = np.arcsinh(np.column_stack([slopes[:, model.loads], intercepts]))
    expected = likelihood @ draws
    expected_error = np.sqrt(likelihood**2 @ (draws - expected) ** 2)

    values = Gibbs(draws=4000).fit(model, responses, Run(1)).values
    ours = np.arcsinh(values[..., [*model.slope_index[model.loads], *np.ravel(model.item_index)]])
    z = (ours.mean(axis=(0, 1)) - expected) / np.hypot(mean_error(ours), expected_error)
    assert np.abs(z).max() < stats.norm.isf(1e-4)


def test_at_its_defaults_it_converges_and_threads_change_nothing():
    model, responses, _ = simulated(Graded(), structures.Bifactor(specifics=groups(9, 3)))
    one, two = (Gibbs().fit(model, responses, Run(3, jobs)) for jobs in (1, 2))
    np.testing.assert_array_equal(one.values, two.values)
    np.testing.assert_array_equal(one.theta, two.theta)
    checks = convergence(finish(model, responses, "gibbs", one).estimate.values)
    assert checks.rhat.max() <= 1.01 and checks.ess.min() >= 400


def test_a_run_that_reaches_its_cap_is_unreliable():
    model, responses, _ = simulated(GPCM, ONE)
    estimate = Gibbs(min_draws=10, max_sweeps=30).fit(model, responses, Run())
    fit = finish(model, responses, "gibbs", estimate)
    assert estimate.values.shape[:2] == (4, 30)
    assert fit.status == "unreliable" and "effective sample size" in fit.reason


def test_reverse_keyed_items_give_the_mirrored_posterior():
    _, responses, _ = simulated(Graded(), ONE)
    flipped = responses.codes.copy()
    flipped[:, :3] = 3 - flipped[:, :3]
    slopes = []
    for data in (responses, Responses.from_codes(flipped)):
        model = build_model(data, Graded(), ONE)
        estimate = finish(model, data, "gibbs", Gibbs().fit(model, data, Run())).estimate
        slopes.append(model.slopes(estimate.values)[..., 0])
    assert "i1, i2, i3" in model.notes[0]
    gap = slopes[0].mean(axis=(0, 1)) - slopes[1].mean(axis=(0, 1)) * model.keys[:, 0]
    assert (np.abs(gap) < 4 * np.hypot(*map(mean_error, slopes))).all()


def test_halved_draws_keep_their_traits():
    draws = Draws(3, 6, 1, (1, 2), thin=1)
    numbers = np.arange(18.0).reshape(3, 6, 1)
    draws.values[:], draws.theta[:], draws.count = numbers, numbers[..., None], 6
    draws.halve()
    values, theta = draws.take()
    np.testing.assert_array_equal(values, numbers[:, 1::2])
    np.testing.assert_array_equal(theta[..., 0], values)
    assert draws.thin == 2 and theta.flags.c_contiguous


def test_a_needless_second_primary_does_not_slow_its_correlation():
    specifics = groups(30, 6)
    _, responses, _ = simulated(GPCM, structures.Bifactor(specifics=specifics), 30, 500)
    two_tier = structures.TwoTier(primaries=groups(30, 2, "p"), specifics=specifics)
    model = build_model(responses, GPCM, two_tier)
    estimate = Gibbs(chains=2, draws=500).fit(model, responses, Run())
    draws = finish(model, responses, "gibbs", estimate).estimate.values
    assert convergence(draws[..., model.correlation_index]).ess.item() > 150
