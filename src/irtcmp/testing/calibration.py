"""Simulation-based calibration (Talts et al., 2018).

Draw parameters from the prior and data from them. If a sampler is right, the rank of the true
value of any quantity among its posterior draws is uniform. The prior is drawn here without the
samplers' transforms, so that a wrong Jacobian cannot cancel out.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from irtcmp.kernels.ops import NUMPY
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.distributions import LKJ
from irtcmp.model.model import Floats
from irtcmp.plugin import DECREASING, Backend, Estimate, Model, Responses, Run

_KEPT = 19  # Draws per fit, evenly spaced so that they are all but independent.


def calibration_scores(
    backend: Backend, model: Model, n_persons: int, replications: int, seed: int = 0
) -> dict[str, float]:
    """z-scores that are standard normal if `backend` samples the posterior of `model`.

    There are two for each group of quantities: "centre" is positive if the draws lie too low, and
    "spread" if they are too narrow. Make `model` with `assemble_model`, so that its priors do not
    depend on data. Few persons make the sharpest test, since the prior then matters.
    """
    scores = defaultdict(list)
    for rng in np.random.default_rng(seed).spawn(replications):
        values, hyper = draw_prior(model, rng)
        codes, theta = simulate(model, values, n_persons, rng)
        responses = Responses.from_codes(codes, model.items, model.categories)
        fitted = backend.fit(model, responses, Run(seed=int(rng.integers(2**31))))
        quantities = _quantities(model, codes, *_after_truth(values, hyper, theta.T, fitted))
        for name, x in quantities.items():
            tied = (x == x[0]).sum(axis=0)  # Uncorrelated items have a covariance of exactly 0.
            ranks = ((x < x[0]).sum(axis=0) + tied * rng.random(x.shape[1:])) / len(x)
            scores[f"{name}: centre"].append((ranks - 0.5).mean())
            scores[f"{name}: spread"].append((np.abs(ranks - 0.5) - 0.25).mean())
    return {k: np.mean(x) / np.std(x, ddof=1) * math.sqrt(replications) for k, x in scores.items()}


def draw_prior(model: Model, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The free parameters and the hyperparameters."""
    hyper = np.array([h.prior.draw(rng, 1, {})[0] for h in model.hypers])
    values = np.empty(model.n_free)
    for block in model.blocks:
        given = {argument: hyper[k] for argument, k in block.hyper.items()}
        lower, upper = block.support.bounds
        for row, sign in zip(block.index, block.sign):
            x = sign * block.prior.draw(rng, len(row), given)
            while ((x <= lower) | (x >= upper)).any():
                x = sign * block.prior.draw(rng, len(row), given)
            values[row] = np.sort(x)[::-1] if block.support == DECREASING else x
    values[model.correlation_index] = _draw_correlations(model, rng)
    return values, hyper


def _draw_correlations(model: Model, rng: np.random.Generator) -> Floats:
    """By rejection from the cube."""
    prior = model.priors.choose("correlation")
    while True:
        free = rng.uniform(-1, 1, len(model.correlation_index))
        spectrum = np.linalg.eigvalsh(model.correlations.matrix(free))
        if spectrum[0] > 0:
            if isinstance(prior, LKJ):
                log_chance = (prior.eta - 1) * np.log(spectrum).sum()
            else:
                highest = prior.log_density(np.linspace(-1, 1, 2001), {}, NUMPY).max()
                log_chance = (prior.log_density(free, {}, NUMPY) - highest).sum()
            if rng.random() < math.exp(log_chance):
                return free


def _after_truth(values: Floats, hyper: Floats, theta: Floats, fitted: Estimate) -> list[Any]:
    """Each of the three, followed by its thinned draws if the backend has any."""
    n_chains, n_draws = fitted.values.shape[:2]
    kept = np.divmod(np.linspace(0, n_chains * n_draws - 1, _KEPT).astype(int), n_draws)
    pairs = [(values, fitted.values), (hyper, fitted.hyper), (theta, fitted.theta)]
    return [None if x is None else np.concatenate([[true], x[kept]]) for true, x in pairs]


def _quantities(
    model: Model, codes: np.ndarray, values: Floats, hyper: Floats | None, theta: Floats | None
) -> dict[str, Floats]:
    """Groups of (draw, ...) quantities that no reflection or rotation of the factors changes.

    A group of one kind of parameter is named after its first member.
    """
    common = model.predictor_covariance(values)
    found = {
        "common variance": np.diagonal(common, axis1=1, axis2=2),
        "common covariance": common[:, *np.tril_indices(model.n_items, -1)],
    }
    for block in model.blocks:
        if block.name != "slope":
            for column in block.index.T:
                found[model.labels[column[0]]] = values[:, column]
        elif not model.rotation:
            found[f"size of {model.labels[block.index[0, 0]]}"] = np.abs(values[:, block.index])
    for k in model.correlation_index:
        found[f"size of {model.labels[k]}"] = np.abs(values[:, [k]])
    if hyper is not None:
        found |= {f"size of {h.name}": np.abs(hyper[:, [k]]) for k, h in enumerate(model.hypers)}
    if theta is not None:
        eta, persons = model.slopes(values) @ theta, np.arange(len(codes))
        found["mean predictor"] = eta.mean(axis=2)
        found["squared trait"] = (theta**2).mean(axis=(1, 2))
        found["log-likelihood"] = np.sum(
            [
                model.log_probs(j, eta[:, j], values[:, None])[:, persons, y].sum(axis=1)
                for j, y in enumerate(codes.T)
            ],
            axis=0,
        )
    return found
