"""The Hamiltonian block: all traits and item parameters in one trajectory."""

import math
from typing import NamedTuple

import numpy as np

from irtcmp.backends.gibbs.metric import Metric
from irtcmp.backends.gibbs.posterior import (
    Posterior,
    Singles,
    State,
    gradient,
    likelihood,
    log_prior,
    refresh,
    sum_of_squares,
)
from irtcmp.kernels.jit import jit, simd
from irtcmp.model.model import Floats

# One step of the fourth-order integrator of Omelyan, Mryglod & Folk (2002). With thousands of
# traits in a trajectory, it goes further per gradient than leapfrog does. It begins with a drift,
# so the other blocks need not leave a gradient behind.
_XI, _CHI, _LAMBDA = 0.1786178958448091, -0.06626458266981849, -0.2123418310626054
_DRIFTS = (_XI, _CHI, 1 - 2 * (_CHI + _XI), _CHI, _XI)
_KICKS = (0.5 - _LAMBDA, _LAMBDA, _LAMBDA, 0.5 - _LAMBDA)
_MOST_STEPS = 40


class Tuning(NamedTuple):
    """`step_size` and the trajectory's `length` are means: both are jittered in every move."""

    metric: Metric
    step_size: float
    length: float


@jit
def hamiltonian_move(
    posterior: Posterior, state: State, tuning: Tuning, loglik: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Move a refreshed state whose log-likelihood is `loglik`.

    Returns the new log-likelihood and the probability with which the proposal was accepted.
    """
    u, z = state.u.copy(), state.z.copy()
    p_u, p_z = np.empty_like(u), np.empty_like(z)
    energy = -loglik - log_prior(state)
    for k in range(len(u)):
        p_u[k] = rng.standard_normal()
    for q in range(len(z)):
        for i in range(z.shape[1]):
            p_z[q, i] = rng.standard_normal()
    energy += _kinetic(p_u, p_z)

    # A rare short step frees a chain from a corner where the usual one is always rejected.
    step = tuning.step_size * (0.85 + 0.3 * rng.random()) * (0.4 if rng.random() < 0.1 else 1.0)
    n_steps = int(tuning.length * (0.5 + rng.random()) / tuning.step_size + rng.random())
    owed = 0.0
    for _ in range(min(max(n_steps, 1), _MOST_STEPS)):
        for stage in range(len(_KICKS)):
            _drift(tuning.metric, state, p_u, p_z, owed + step * _DRIFTS[stage])
            gradient(posterior, state)
            _kick(tuning.metric, state, p_u, p_z, step * _KICKS[stage])
            owed = 0.0
        owed = step * _DRIFTS[-1]
    _drift(tuning.metric, state, p_u, p_z, owed)

    refresh(posterior, state)
    proposed = likelihood(posterior, state, np.bool_(False))
    gain = energy + proposed + log_prior(state) - _kinetic(p_u, p_z)
    acceptance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
    if rng.random() < acceptance:
        return proposed, acceptance
    for k in range(len(u)):
        state.u[k] = u[k]
    for q in range(len(z)):
        for i in range(z.shape[1]):
            state.z[q, i] = z[q, i]
    refresh(posterior, state)
    return loglik, acceptance


@jit
def _kinetic(p_u: Floats, p_z: Singles) -> float:
    total = sum_of_squares(p_z)
    for p in p_u:
        total += p * p
    return 0.5 * total


@simd
def _drift(metric: Metric, state: State, p_u: Floats, p_z: Singles, time: float) -> None:
    for e in range(len(metric.item_entries)):
        row, column = metric.item_entries[e, 0], metric.item_entries[e, 1]
        state.u[row] += time * metric.item_weights[e] * p_u[column]
    z, weights = state.z, metric.trait_weights
    for e in range(len(metric.trait_entries)):
        row, column = metric.trait_entries[e, 0], metric.trait_entries[e, 1]
        for i in range(z.shape[1]):
            z[row, i] += np.float32(time) * weights[e, i] * p_z[column, i]


@simd
def _kick(metric: Metric, state: State, p_u: Floats, p_z: Singles, time: float) -> None:
    for e in range(len(metric.item_entries)):
        row, column = metric.item_entries[e, 0], metric.item_entries[e, 1]
        p_u[column] += time * metric.item_weights[e] * state.d_u[row]
    d_z, weights = state.d_z, metric.trait_weights
    for e in range(len(metric.trait_entries)):
        row, column = metric.trait_entries[e, 0], metric.trait_entries[e, 1]
        for i in range(d_z.shape[1]):
            p_z[column, i] += np.float32(time) * weights[e, i] * d_z[row, i]
