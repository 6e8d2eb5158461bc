import numpy as np
import pytest
from builders import groups, item_names
from scipy import stats

from irtcmp.errors import InputError
from irtcmp.families import GeneralizedPartialCredit, Graded, RatingScale, ThreePL
from irtcmp.kernels.ops import NUMPY
from irtcmp.model import distributions as d
from irtcmp.model.build import assemble_model
from irtcmp.model.priors import Priors
from irtcmp.model.transform import Transform
from irtcmp.structures import Correlated, Custom, TwoTier, Unidimensional

CHAIN = Custom(
    factors=groups(8, 4), correlated=[("f1", "f2"), ("f2", "f3", 0.3), ("f2", "f4"), ("f3", "f4")]
)


def model_of(family, structure, n_categories=4, priors=None):
    scales = dict.fromkeys(item_names(8), "0123456"[:n_categories])
    return assemble_model(scales, [family] * 8, structure, Priors.model_validate(priors or {}))


@pytest.mark.parametrize(
    "model",
    [
        model_of(Graded(), Correlated(factors=groups(8, 4))),
        model_of(ThreePL(), CHAIN, 2, "fujimoto_falk"),
        model_of(RatingScale(), Correlated(factors=groups(8, 2))),
    ],
)
def test_the_jacobian_and_gradient_equal_finite_differences(model):
    transform, rng = Transform(model), np.random.default_rng(1)
    u = rng.normal(0, 0.3, transform.size)
    ups, downs = ([transform(u + h) for h in s * 1e-6 * np.eye(len(u))] for s in (1, -1))
    change = lambda f: np.array([f(a) - f(b) for a, b in zip(ups, downs)]) / 2e-6  # noqa: E731
    point = transform(u)

    jacobian = change(lambda p: np.concatenate([p.values, p.hyper]))
    assert point.log_jacobian == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-6)
    weights = rng.normal(size=point.cholesky.shape)
    np.testing.assert_allclose(
        transform.pull_back(np.ones(model.n_free), weights, prior=1, jacobian=1),
        change(lambda p: p.values.sum() + (p.cholesky * weights).sum() + sum(p[-2:])),
        atol=1e-6,
    )
    np.testing.assert_allclose(
        point.cholesky @ point.cholesky.T, model.covariance(point.values), 0, 1e-12
    )
    np.testing.assert_allclose(transform.free(point.values, point.hyper), u, atol=1e-10)


def test_the_fujimoto_falk_preset_is_their_equations_13_to_18():
    structure = TwoTier(primaries=groups(8, 2, "p"), specifics=groups(8, 2))
    model = model_of(GeneralizedPartialCredit(), structure, priors="fujimoto_falk")
    transform = Transform(model)
    point = transform(np.random.default_rng(2).normal(size=transform.size))
    means = dict(zip((h.group for h in model.hypers), point.hyper))
    slopes, items = model.slopes(point.values), point.values[np.array(model.item_index)]

    expected = stats.norm(0, 2).logpdf(model.correlation(point.values)[0, 1])
    for q, factor in enumerate(model.factors):
        mean = means[f"slope[{factor}]"]
        expected += (
            stats.lognorm(0.5, scale=np.exp(mean)).logpdf(slopes[model.loads[:, q], q]).sum()
        )
        expected += stats.norm(0 if factor.startswith("p") else -0.41, 1).logpdf(mean)
    expected += stats.norm(means["location"], 5).logpdf(items[:, 0]).sum()
    expected += stats.norm(0, 2).logpdf(means["location"])
    expected += stats.multivariate_normal(cov=100 * np.eye(2)).logpdf(items[:, 1:]).sum()
    assert point.log_prior == pytest.approx(expected)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (d.Normal(mean=1, sd=2), stats.norm(1, 2)),
        (d.LogNormal(mean=0.5, sd=2), stats.lognorm(2, scale=np.exp(0.5))),
        (d.HalfNormal(sd=2), stats.halfnorm(scale=2)),
        (d.StudentT(df=3, mean=1, scale=2), stats.t(3, 1, 2)),
        (d.Gamma(shape=2, rate=3), stats.gamma(2, scale=1 / 3)),
        (d.Beta(a=2, b=5), stats.beta(2, 5)),
        (d.Uniform(lower=-1, upper=3), stats.uniform(-1, 4)),
    ],
)
def test_distributions_equal_scipy(prior, law):
    x = prior.draw(np.random.default_rng(0), 2000, {})
    assert stats.kstest(x, law.cdf).pvalue > 0.001
    np.testing.assert_allclose(prior.log_density(x, {}, NUMPY), law.logpdf(x), atol=1e-10)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"slop": {"kind": "normal"}}, "did you mean 'slope'"),
        ({"correlation": {"kind": "lkj"}}, "free parameters are intercept, slope"),
        ({"intercept": {"kind": "lognormal"}}, "does not suit 'intercept'"),
        ({"slope": {"kind": "lkj"}}, "a prior for 'correlation'"),
    ],
)
def test_a_prior_is_never_dropped_silently(priors, message):
    with pytest.raises(InputError, match=message):
        model_of(Graded(), Unidimensional(), priors=priors)
