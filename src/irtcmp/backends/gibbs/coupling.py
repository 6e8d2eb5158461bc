"""Let a poorly measured trait follow the parameters that it would otherwise hold back.

Given its trait, a specific slope is known several times better than it is in the posterior, so a
trajectory has to drag the trait along. In the coordinates of a `Metric`, the posterior's curvature
is [[I, G'], [G, I]], with parameters first. If the traits move by -G for each unit of a parameter,
they stay in equilibrium, and the parameters meet only the curvature I - G'G. Few parts of G are
large, and only those are kept. This is a shear, so any G leaves the posterior as it is.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from irtcmp.backends.gibbs.metric import Metric, Mirror, whiten
from irtcmp.backends.gibbs.posterior import Posterior, Singles, State, gradient
from irtcmp.data import MISSING
from irtcmp.kernels.jit import simd
from irtcmp.model.model import FIXED, Floats, Ints, Model

_NUDGE = 0.2
_LEAST_SHARE = 0.2  # Of a parameter's curvature, that one trait must explain.
_LOOSE = 0.15  # The share of a trait's variance that a person's answers leave.
_LEAST_LEFT = 0.1  # Of the curvature in any direction.
_PER_ITEM = 2.5  # Parts of G for each item that a person answers: more would cost too much.


class Coupling(NamedTuple):
    """The parts of G as (entry, person) `weights`, at (coordinate, trait) `entries`.

    A trait follows a slope, not its logarithm. Where a coordinate moves a logarithm, the entry's
    `rates` say how fast, and `centres` where G was taken; elsewhere the rate is 0.
    `root` is the inverse square root of I - G'G, over the `coordinates` that are coupled.
    """

    entries: Ints
    weights: Singles
    rates: Floats
    centres: Floats
    coordinates: Ints
    root: Floats


UNCOUPLED = Coupling(
    np.empty((0, 2), np.intp),
    np.empty((0, 0), np.float32),
    np.empty(0),
    np.empty(0),
    np.empty(0, np.intp),
    np.empty((0, 0)),
)


@simd
def release(coupling: Coupling, x: Floats, scale: float, out: Floats) -> None:
    """out = scale root x, which speeds up the coupled coordinates."""
    for k in range(len(x)):
        out[k] = scale * x[k]
    for row, k in enumerate(coupling.coordinates):
        total = 0.0
        for column, m in enumerate(coupling.coordinates):
            total += coupling.root[row, column] * x[m]
        out[k] = scale * total


@simd
def follow(coupling: Coupling, u: Floats, step_u: Floats, step_z: Singles) -> None:
    """Add to the traits' step what keeps them in equilibrium as the parameters leave `u`."""
    for e in range(len(coupling.entries)):
        k, q, rate = coupling.entries[e, 0], coupling.entries[e, 1], coupling.rates[e]
        step = step_u[k]
        if rate:
            step = math.exp(u[k] - coupling.centres[e]) * math.expm1(rate * step) / rate
        for i in range(step_z.shape[1]):
            step_z[q, i] -= np.float32(step) * coupling.weights[e, i]


@simd
def pass_on(coupling: Coupling, u: Floats, force_u: Floats, force_z: Singles) -> None:
    """The transpose of `follow`: a parameter feels the force on the traits that follow it."""
    for e in range(len(coupling.entries)):
        k, q, total = coupling.entries[e, 0], coupling.entries[e, 1], np.float32(0)
        for i in range(force_z.shape[1]):
            total += coupling.weights[e, i] * force_z[q, i]
        force_u[k] -= total * (math.exp(u[k] - coupling.centres[e]) if coupling.rates[e] else 1.0)


def couple(
    model: Model,
    posterior: Posterior,
    centre: State,
    metric: Metric,
    mirrors: Sequence[Mirror],
    logged: np.ndarray,
) -> Coupling:
    """The coupling at `centre`. `logged` marks the positions in `u` that hold a slope's log."""
    gradient(posterior, centre)
    affordable = _PER_ITEM * (posterior.answers.y != MISSING).sum() / centre.z.shape[1]
    candidates = _candidates(model, centre, metric)
    if len(candidates) > affordable:
        return UNCOUPLED
    parts = dict(_large_parts(posterior, centre, metric, mirrors, candidates))
    if not 0 < len(parts) <= affordable:
        return UNCOUPLED
    entries, g = np.array([*parts]), np.array([*parts.values()])
    coupled, traits = entries.T
    coordinates, places = np.unique(coupled, return_inverse=True)
    owners = np.eye(len(coordinates))[places]
    explained, axes = np.linalg.eigh(owners.T @ (g @ g.T * (traits == traits[:, None])) @ owners)
    root = axes / np.sqrt((1 - explained).clip(min=_LEAST_LEFT)) @ axes.T
    rows = metric.item_entries[:, 0]
    alone = np.bincount(rows) == 1  # Moved by no coordinate but its own.
    rates = np.bincount(rows, metric.item_weights)[coupled] * (alone[coupled] & logged[coupled])
    return Coupling(entries, g, rates, centre.u[coupled], coordinates, root)


def _candidates(model: Model, centre: State, metric: Metric) -> Ints:
    """The slopes and correlations, on traits whose answers leave much of their variance."""
    n = model.n_factors
    spread = np.zeros((n, n))
    spread[tuple(metric.trait_entries.T)] = metric.trait_weights.mean(axis=1)
    root = centre.root.reshape(n, n)
    loose = ((root @ spread) ** 2).sum(axis=1) > _LOOSE * (root**2).sum(axis=1)
    pairs = np.array(model.correlations.pairs, np.intp).reshape(-1, 2)
    correlations = model.correlation_index[loose[pairs].any(axis=1)]
    return np.setdiff1d(np.append(model.slope_index[:, loose], correlations), [FIXED])


def _large_parts(
    posterior: Posterior, centre: State, metric: Metric, mirrors: Sequence[Mirror], candidates: Ints
) -> Iterator[tuple[tuple[int, int], Singles]]:
    """By (coordinate, trait), from the change in the traits' gradient as a coordinate is nudged."""
    u, d_z = centre.u.copy(), centre.d_z.copy()
    rows, columns = metric.item_entries.T
    for k in candidates:
        centre.u[rows[columns == k]] += _NUDGE * metric.item_weights[columns == k]
        gradient(posterior, centre)
        centre.u[:] = u
        change = (d_z - centre.d_z) / np.float32(_NUDGE)
        for normal, slopes in mirrors:  # Keep what a change of sign leaves as it is.
            along = np.outer(normal, normal @ change).astype(np.float32)
            change = along if k in slopes else change - along
        parts = np.empty_like(change)
        whiten(metric, change, parts)
        for q in np.flatnonzero((parts**2).sum(axis=1) > _LEAST_SHARE):
            yield (int(k), int(q)), parts[q].copy()
