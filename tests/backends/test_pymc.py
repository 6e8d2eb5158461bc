"""The PyMC model is the model that every other backend fits; and both samplers run it."""

import subprocess
import sys

import numpy as np
import pytest
from builders import groups, simulated

from irtcmp.backends.pymc import PyMC, pymc_model
from irtcmp.model.priors import Priors
from irtcmp.model.transform import Transform
from irtcmp.plugin import MISSING, Run
from irtcmp.registry import load_registry
from irtcmp.testing.backends import example

pytestmark = pytest.mark.pymc

REGISTRY = load_registry()
HALVES, THIRDS = groups(6, 2, "p"), groups(6, 3)
CUSTOM = {
    "factors": {"a": {"i1": 1.0, "i2": "x", "i3": "x"}, "b": ["i3", "i4"], "c": ["i5", "i6"]},
    "correlated": [("a", "b"), ("b", "c", 0.3)],
    "free_variances": ["a"],
}
CASES = [  # Every family and every structure, at least once.
    ("rasch", {}, "correlated", {"factors": THIRDS}, 2),
    ("1pl", {"link": "probit"}, "unidimensional", {}, 2),
    ("2pl", {}, "exploratory", {"factors": 2}, 2),
    ("3pl", {}, "custom", CUSTOM, 2),
    ("grm", {"link": "probit"}, "testlet", {"specifics": HALVES}, 3),
    ("grsm", {"scaled": True}, "unidimensional", {}, 4),
    ("gpcm", {}, "two_tier", {"primaries": HALVES, "specifics": THIRDS}, 4),
    ("pcm", {}, "unidimensional", {}, [2, 3] * 3),
    ("rsm", {}, "unidimensional", {}, 3),
    ("nominal", {}, "bifactor", {"specifics": HALVES}, 3),
]


def log_posterior(model, y, u, z):
    point = Transform(model)(u)
    eta = model.slopes(point.values) @ point.cholesky @ z
    total = point.log_prior + point.log_jacobian - 0.5 * (z**2 + np.log(2 * np.pi)).sum()
    for j, row in enumerate(y):
        seen = np.flatnonzero(row != MISSING)
        total += model.log_probs(j, eta[j], point.values)[seen, row[seen]].sum()
    return total


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_density_and_gradient_match_numpy(case):
    import pytensor

    family = REGISTRY.lookup("family", case[0])(**case[1])
    structure = REGISTRY.lookup("structure", case[2])(**case[3])
    priors = Priors(preset="fujimoto_falk" if case[0] == "gpcm" else "default")
    model, responses, _ = simulated(family, structure, 6, 40, case[4], missing=0.1, priors=priors)
    built = pymc_model(model, responses)
    (u,), density = built.replace_rvs_by_values([built["unconstrained"]]), built.logp()
    outputs = [u, density, *pytensor.grad(density, built.value_vars)]
    plain = pytensor.compile.Mode(linker="py", optimizer=None)
    with pytensor.config.change_flags(cxx=""):
        evaluate = pytensor.function(built.value_vars, outputs, mode=plain)

    rng, y = np.random.default_rng(0), model.encode(responses)
    point = [rng.normal(size=x.type.shape) for x in built.value_vars]
    u, value, *gradients = evaluate(*point)
    assert value == pytest.approx(log_posterior(model, y, u, point[1]), rel=1e-10)
    steps = [1e-6 * rng.normal(size=x.shape) for x in point]
    moved = log_posterior(model, y, evaluate(*map(np.add, point, steps))[0], point[1] + steps[1])
    assert moved - value == pytest.approx(sum(map(np.vdot, gradients, steps)), rel=1e-3)


def test_pymc_is_imported_only_when_used():
    code = "import sys, irtcmp.registry as r; r.load_registry(); assert 'pymc' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_divergences_make_a_fit_unreliable(sampler):
    backend = PyMC(sampler=sampler, chains=1, draws=30, warmup=40, target_accept=0.01)
    assert "diverged" in backend.fit(*example(), Run()).problems[0]


def test_pymcs_own_sampler_is_repeatable():
    backend = PyMC(sampler="pymc", chains=2, draws=5, warmup=10, target_accept=0.6)
    first, second = (backend.fit(*example(), Run(seed=1, jobs=jobs)) for jobs in (1, 2))
    np.testing.assert_array_equal(first.values, second.values)
    assert not np.allclose(*first.values)


@pytest.mark.parametrize("warmup", [1, 1000])
def test_an_interrupt_that_pymc_swallows_is_raised_again(warmup):
    calls = iter(range(1))

    def stop_at_second_call(message, fraction):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    backend = PyMC(sampler="pymc", chains=1, draws=20_000, warmup=warmup)
    with pytest.raises(KeyboardInterrupt):
        backend.fit(*example(), Run(progress=stop_at_second_call))
