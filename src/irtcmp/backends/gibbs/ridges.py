"""Metropolis moves that leave every predictor as it is, so that only the priors judge them.

The traits enter only through their moments. The moves compose one affine map of them, which is
applied at the end. Each proposal is the Gaussian that the traits' prior implies along its ridge,
so nearly all are accepted (Liu & Sabatti, 2000). Correlations and SDs move with theta held still,
which complements the Hamiltonian block, where z is (Yu & Meng, 2011).

A last, constant trait of 1 makes the map linear, and a shift a shear from that trait.
"""

import math

import numpy as np

from irtcmp.backends.gibbs.posterior import Posterior, Singles, State, slope_of
from irtcmp.backends.gibbs.symmetries import COVARIANCE, SCALE, SHEAR, SHIFT, Symmetries
from irtcmp.kernels import tape
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.items import Items
from irtcmp.model.model import FIXED, Floats


@jit
def ridge_moves(
    posterior: Posterior, state: State, moves: Symmetries, rng: np.random.Generator
) -> None:
    """Try each move once, from a refreshed state. The state needs refreshing afterwards."""
    (n_factors, n_persons), size = state.z.shape, len(state.u)
    u, point = state.u.copy(), state.point.copy()
    new_u, new_point = u.copy(), point.copy()
    moments = _moments(state.theta)
    affine = np.zeros((n_factors + 1, n_factors + 1))
    for q in range(n_factors + 1):
        affine[q, q] = 1.0
    new_affine, velocity, work = (
        affine.copy(),
        affine.copy(),
        np.zeros((2, n_factors + 1, n_factors + 1)),
    )
    weights = np.zeros(n_factors)
    density = _log_density(point, size, affine, moments, work)

    for m in range(len(moves.kind)):
        kind, subject = moves.kind[m], moves.subject[m]
        for q in range(n_factors):
            weights[q] = moves.factors[m, q]
            if kind == SHIFT:
                weights[q] = point[_cholesky_place(size, q, subject)] if q >= subject else 0.0
        for k in range(size):
            new_u[k] = u[k]

        mean, sd = 0.0, 2.4 / math.sqrt(n_persons)
        if kind != COVARIANCE:
            _velocity(kind, subject, weights, affine, velocity)
            mean, sd = _proposal(kind, weights, point, size, affine, velocity, moments, work)
        noise = rng.standard_normal()
        t = mean + sd * noise
        travel = 0.0 if kind == COVARIANCE else math.expm1(t) if kind == SCALE else t
        for q in range(n_factors):
            for k in range(n_factors + 1):
                new_affine[q, k] = affine[q, k] + travel * velocity[q, k]
        gain = _undo(posterior.items, moves, kind, subject, weights, t, point, new_u, n_persons)
        tape.forward(posterior.tape, state.memory, new_u, new_point)
        new_density = _log_density(new_point, size, new_affine, moments, work)
        gain += new_density - density
        if kind != COVARIANCE:
            _velocity(kind, subject, weights, new_affine, velocity)
            back, back_sd = _proposal(
                kind, weights, new_point, size, new_affine, velocity, moments, work
            )
            gain += 0.5 * (noise**2 - ((t + back) / back_sd) ** 2) + math.log(sd / back_sd)
        if math.isfinite(gain) and rng.random() < math.exp(min(gain, 0.0)):
            u, new_u, point, new_point = new_u, u, new_point, point
            affine, new_affine, density = new_affine, affine, new_density

    for k in range(size):
        state.u[k] = u[k]
    tape.forward(posterior.root, state.root_memory, point[size:-2], state.root)
    _to_z(point, size, state.root, affine, work, new_affine)
    _apply(new_affine, state.theta, state.z)


@jit
def _undo(
    items: Items,
    moves: Symmetries,
    kind: int,
    subject: int,
    weights: Floats,
    t: float,
    point: Floats,
    u: Floats,
    n_persons: int,
) -> float:
    """Change `u` to make up for a move of `t`. Returns the log Jacobian of the whole move."""
    if kind == COVARIANCE:
        u[subject] += t
        return 0.0
    log_jacobian = 0.0
    if kind == SCALE:
        for q in range(len(weights)):
            if weights[q]:
                log_jacobian += n_persons * t
                if moves.sd_index[q] != FIXED:
                    u[moves.sd_index[q]] += t
        for position in range(len(u)):
            if moves.factor_of[position] != FIXED and weights[moves.factor_of[position]]:
                if moves.logged[position]:
                    u[position] -= t
                else:
                    u[position] *= math.exp(-t)
                    log_jacobian -= t
        return log_jacobian
    for j in range(len(items.value)):
        change = 0.0
        for loading in range(items.loading_start[j], items.loading_start[j + 1]):
            change += t * weights[items.factor[loading]] * slope_of(items, point, loading)
        if change and kind == SHIFT:
            for k in range(items.parameter_start[j], items.parameter_start[j + 1]):
                u[items.parameter_index[k]] += change * moves.offset[k]
        elif change:
            position = moves.slope_index[j, subject]
            if moves.logged[position]:
                change = -np.log1p(-change / point[position])
                log_jacobian += change
            u[position] -= change
    return log_jacobian


@jit
def _cholesky_place(n_unconstrained: int, row: int, column: int) -> int:
    """Where an entry of L lies in `State.point`."""
    return n_unconstrained + row * (row + 1) // 2 + column


@jit
def _velocity(kind: int, subject: int, weights: Floats, affine: Floats, out: Floats) -> None:
    """The rate at which the move changes the map."""
    for q in range(len(weights)):
        source = q if kind == SCALE else subject if kind == SHEAR else len(weights)
        for k in range(len(affine)):
            out[q, k] = weights[q] * affine[source, k]


@jit
def _proposal(
    kind: int,
    weights: Floats,
    point: Floats,
    size: int,
    affine: Floats,
    velocity: Floats,
    moments: Floats,
    work: Floats,
) -> tuple[float, float]:
    """The mean and SD of one Newton step on the traits' prior along the ridge."""
    _standardise(point, size, affine, work[0])
    _standardise(point, size, velocity, work[1])
    slope, curvature = -_inner(work[0], work[1], moments), _inner(work[1], work[1], moments)
    if kind == SCALE:
        for weight in weights:
            slope += weight * moments[-1, -1]
            curvature += weight * moments[-1, -1]
    return slope / curvature, curvature**-0.5


@jit
def _log_density(point: Floats, size: int, affine: Floats, moments: Floats, work: Floats) -> float:
    """The log prior of the item parameters and of theta."""
    _standardise(point, size, affine, work[0])
    total = point[-2] + point[-1] - 0.5 * _inner(work[0], work[0], moments)
    for q in range(len(affine) - 1):
        total -= moments[-1, -1] * np.log(point[_cholesky_place(size, q, q)])
    return total


@jit
def _standardise(point: Floats, size: int, affine: Floats, out: Floats) -> None:
    """out = inverse(L) affine."""
    for q in range(len(affine) - 1):
        inverse = 1.0 / point[_cholesky_place(size, q, q)]
        for k in range(len(affine)):
            out[q, k] = affine[q, k] * inverse
        for m in range(q):
            weight = point[_cholesky_place(size, q, m)] * inverse
            for k in range(len(affine) if weight else 0):
                out[q, k] -= weight * out[m, k]


@jit
def _to_z(
    point: Floats, size: int, root: Floats, affine: Floats, work: Floats, out: Floats
) -> None:
    """out = inverse(R) affine, using that inverse(L) R is orthogonal."""
    n = len(affine) - 1
    for q in range(n):
        for k in range(n):
            out[q, k] = root[q * n + k]
    _standardise(point, size, out, work[0])
    _standardise(point, size, affine, work[1])
    for q in range(n):
        for k in range(n + 1):
            out[q, k] = 0.0
            for m in range(n):
                out[q, k] += work[0, m, q] * work[1, m, k]


@simd
def _inner(a: Floats, b: Floats, moments: Floats) -> float:
    """The sum over persons of (a theta) . (b theta)."""
    total = 0.0
    for q in range(len(a) - 1):
        for k in range(len(a)):
            if b[q, k]:
                for m in range(len(a)):
                    total += a[q, m] * moments[k, m] * b[q, k]
    return total


@simd
def _moments(theta: Singles) -> Floats:
    n = len(theta)
    moments = np.empty((n + 1, n + 1))
    for q in range(n):
        for k in range(q + 1):
            product, total = 0.0, 0.0
            for i in range(theta.shape[1]):
                product += np.float64(theta[q, i]) * theta[k, i]
                total += theta[q, i]
            moments[q, k] = moments[k, q] = product
            moments[q, n] = moments[n, q] = total
    moments[n, n] = theta.shape[1]
    return moments


@simd
def _apply(affine: Floats, theta: Singles, out: Singles) -> None:
    for q in range(len(theta)):
        for i in range(theta.shape[1]):
            out[q, i] = affine[q, -1]
        for k in range(len(theta)):
            weight = np.float32(affine[q, k])
            if weight:
                for i in range(theta.shape[1]):
                    out[q, i] += weight * theta[k, i]
