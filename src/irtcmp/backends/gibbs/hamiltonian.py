"""The Hamiltonian block: all traits and item parameters in one trajectory."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from irtcmp.backends.gibbs.coupling import Coupling, follow, pass_on, release
from irtcmp.backends.gibbs.metric import Metric, whiten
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

# One step of the three-stage integrator of Blanes, Casas & Sanz-Serna (2014). With thousands of
# traits in a trajectory, it goes further per gradient than leapfrog does, and is nearly as stable.
# It begins with a drift, so the other blocks need not leave a gradient behind.
_DRIFT, _KICK = 0.11888010966548, 0.29619504261126
_DRIFTS = (_DRIFT, 0.5 - _DRIFT, 0.5 - _DRIFT, _DRIFT)
_KICKS = (_KICK, 1 - 2 * _KICK, _KICK)
_MOST_STEPS = 40
ITEM_SPEED = 1.5  # Item parameters have further to go than their curvature suggests.

_Pair: TypeAlias = tuple[Floats, Singles]  # Shaped as u and z.


class Tuning(NamedTuple):
    """`step_size` and the trajectory's `length` are means: both are jittered in every move."""

    metric: Metric
    coupling: Coupling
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
    momenta, scratch = (p_u, p_z), (np.empty_like(u), np.empty_like(z))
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
            _drift(tuning, state, momenta, scratch, owed + step * _DRIFTS[stage])
            gradient(posterior, state)
            _kick(tuning, state, momenta, scratch, step * _KICKS[stage])
            owed = 0.0
        owed = step * _DRIFTS[-1]
    _drift(tuning, state, momenta, scratch, owed)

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
def _drift(tuning: Tuning, state: State, momenta: _Pair, step: _Pair, time: float) -> None:
    """Move with the momenta. `step` is scratch space."""
    metric, (p_u, p_z), (step_u, step_z) = tuning.metric, momenta, step
    release(tuning.coupling, p_u, time * ITEM_SPEED, step_u)
    for q in range(len(p_z)):
        for i in range(p_z.shape[1]):
            step_z[q, i] = np.float32(time) * p_z[q, i]
    follow(tuning.coupling, state.u, step_u, step_z)
    for e in range(len(metric.item_entries)):
        row, column = metric.item_entries[e, 0], metric.item_entries[e, 1]
        state.u[row] += metric.item_weights[e] * step_u[column]
    for e in range(len(metric.trait_entries)):
        row, column = metric.trait_entries[e, 0], metric.trait_entries[e, 1]
        for i in range(p_z.shape[1]):
            state.z[row, i] += metric.trait_weights[e, i] * step_z[column, i]


@simd
def _kick(tuning: Tuning, state: State, momenta: _Pair, force: _Pair, time: float) -> None:
    """Add the gradient by the transpose of `_drift`'s map. `force` and `d_u` are overwritten."""
    metric, (p_u, p_z), (force_u, force_z) = tuning.metric, momenta, force
    force_u.fill(0.0)
    for e in range(len(metric.item_entries)):
        row, column = metric.item_entries[e, 0], metric.item_entries[e, 1]
        force_u[column] += metric.item_weights[e] * state.d_u[row]
    whiten(metric, state.d_z, force_z)
    pass_on(tuning.coupling, state.u, force_u, force_z)
    release(tuning.coupling, force_u, time * ITEM_SPEED, state.d_u)
    for k in range(len(p_u)):
        p_u[k] += state.d_u[k]
    for q in range(len(p_z)):
        for i in range(p_z.shape[1]):
            p_z[q, i] += np.float32(time) * force_z[q, i]
