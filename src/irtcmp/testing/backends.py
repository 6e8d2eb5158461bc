"""A backend's estimate, against its own promises and against a known answer."""

import json
from functools import cache

import numpy as np

from irtcmp.families.graded import Graded
from irtcmp.fits.convergence import mean_error
from irtcmp.fits.finish import finish
from irtcmp.model.model import Floats
from irtcmp.model.transform import Transform
from irtcmp.plugin import MISSING, Backend, Estimate, Model, Responses, Run
from irtcmp.structures.simple import Unidimensional
from irtcmp.testing.common import check_options, require
from irtcmp.testing.examples import simulated

_NODES = np.linspace(-6, 6, 61)


@cache
def example() -> tuple[Model, Responses]:
    """Always the same objects, so that a backend may keep what it compiled for them."""
    return simulated(Graded(), Unidimensional(), 5, 400, 3, missing=0.1)[:2]


def check_backend(backend: Backend) -> None:
    """Fit a graded model of 5 items and 400 persons, with missing cells.

    The estimate must hold what `provides` says, in the right shapes, and be the same at any number
    of jobs. A maximum must be one, by a plain quadrature; draws must have about the centre and
    the spread that the likelihood implies. Stopping the run must stop the fit.
    """
    check_options(backend)
    model, responses = example()
    reason = backend.unsupported(model, responses)
    require(reason is None, backend, f"it refuses a one-factor graded model: {reason}")
    backend.prepare(model, responses, Run())
    estimate = backend.fit(model, responses, Run(seed=1))
    _check_contents(backend, estimate, model, responses)
    again = backend.fit(model, responses, Run(seed=1, jobs=2))
    same = np.array_equal(estimate.values, again.values)
    require(same, backend, "one seed gave two results; draw from default_rng(run.seed) only")
    _check_answer(
        backend, finish(model, responses, backend.kind, estimate).estimate, model, responses
    )

    def stop(message: str, fraction: float | None) -> None:
        raise KeyboardInterrupt

    try:
        backend.fit(model, responses, Run(progress=stop))
    except KeyboardInterrupt:
        return
    require(False, backend, "it cannot be stopped; call run.progress, and let it raise")


def _check_contents(
    backend: Backend, estimate: Estimate, model: Model, responses: Responses
) -> None:
    require(isinstance(estimate, Estimate), backend, "fit must return an Estimate")
    values, provides = estimate.values, backend.provides
    require(
        values.ndim == 3 and values.shape[2] == model.n_free and np.isfinite(values).all(),
        backend,
        "values must be finite, with the shape (chain, draw, model.n_free)",
    )
    held = {
        "draws": estimate.method == "posterior",
        "traits": estimate.theta is not None,
        "maximum": estimate.loglik is not None,
    }
    for product in provides:
        require(held.get(product), backend, f"it lists {product!r} in provides, but gave none")
    if estimate.theta is not None:
        shape = (*values.shape[:2], model.n_factors, responses.n_persons)
        require(estimate.theta.shape == shape, backend, "theta is (chain, draw, factor, person)")
    if estimate.hyper is not None:
        shape = (*values.shape[:2], len(model.hypers))
        require(estimate.hyper.shape == shape, backend, "hyper is (chain, draw, hyperparameter)")
    json.dumps(dict(estimate.info))


def _check_answer(backend: Backend, estimate: Estimate, model: Model, responses: Responses) -> None:
    """Compare with the likelihood's curvature and a Newton step, on the unconstrained scale."""
    y, transform = model.encode(responses), Transform(model, priors=False)
    chains = np.array([[transform.free(draw) for draw in chain] for chain in estimate.values])
    centre = chains.mean(axis=(0, 1))

    def per_person(u: Floats) -> Floats:
        return _log_likelihood(model, y, transform(u).values)

    steps = 1e-5 * np.eye(model.n_free)
    scores = np.array([(per_person(centre + h) - per_person(centre - h)) / 2e-5 for h in steps])
    covariance = np.linalg.inv(scores @ scores.T)
    errors = np.sqrt(np.diag(covariance))
    allowed = (0.05 if estimate.method == "ml" else 1.5) * errors  # A prior moves an estimate.
    if estimate.method == "posterior":
        allowed += 4 * mean_error(chains)
        ratio = np.median(chains.std(axis=(0, 1)) / errors)
        require(0.7 < ratio < 1.3, backend, f"its draws have {ratio:.2f} times the due spread")
    worst = np.argmax(gaps := np.abs(covariance @ scores.sum(axis=1)) / allowed)
    require(gaps[worst] < 1, backend, f"{model.labels[worst]} is far from what the data imply")
    if estimate.loglik is not None:
        true = per_person(centre).sum()
        close = abs(estimate.loglik - true) < 0.01
        require(close, backend, f"loglik is {estimate.loglik:.3f}, but should be {true:.3f}")


def _log_likelihood(model: Model, y: np.ndarray, values: Floats) -> Floats:
    """Per person, for one factor, by the rectangle rule."""
    joint = np.tile(-0.5 * _NODES**2, (y.shape[1], 1))
    for j, (slope,) in enumerate(model.slopes(values)):
        seen = y[j] != MISSING
        joint[seen] += model.log_probs(j, slope * _NODES, values).T[y[j, seen]]
    return np.log(np.exp(joint).sum(axis=1) / np.exp(-0.5 * _NODES**2).sum())
