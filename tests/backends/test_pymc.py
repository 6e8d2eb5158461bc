"""The PyMC model is the model that every other backend fits; and both samplers run it."""

import subprocess
import sys

import numpy as np
import pytest
from builders import groups, simulated

from irtcmp.backends.pymc import PyMC, pymc_model
from irtcmp.model.build import build_model
from irtcmp.model.priors import Priors
from irtcmp.model.transform import Transform
from irtcmp.plugin import MISSING, Run
from irtcmp.registry import load_registry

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


@pytest.fixture(scope="module")
def tiny():
    family = REGISTRY.lookup("family", "rasch")()
    structure = REGISTRY.lookup("structure", "unidimensional")()
    responses = simulated(family, structure, 4, 30, 2)[1]
    return build_model(responses, family, structure), responses


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_sampling_is_repeatable_stoppable_and_reports_divergences(tiny, sampler):
    backend = PyMC(sampler=sampler, chains=2, draws=20, warmup=30)
    first, second = (backend.fit(*tiny, Run(seed=1, jobs=jobs)) for jobs in (1, 2))
    assert first.theta.shape == (2, 20, 1, tiny[1].n_persons)
    np.testing.assert_array_equal(first.values, second.values)
    assert not np.allclose(*first.values)

    reckless = backend.model_copy(update={"target_accept": 0.01, "chains": 1})
    assert "diverged" in reckless.fit(*tiny, Run()).problems[0]

    def stop(message, fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        backend.model_copy(update={"warmup": 20_000}).fit(*tiny, Run(progress=stop))
