"""Integrate over the primaries, once the clusters have been reduced to functions of them.

One primary is summed over its grid. For more, each person has points of their own, in the
uncorrelated coordinates z of theta = L z: those stay good as a correlation approaches 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.marginal import curves
from irtcmp.likelihood.marginal.direct import Direct, Evaluation
from irtcmp.likelihood.marginal.patterns import Codes
from irtcmp.model.model import Floats, Ints

_BATCH = 2**15  # Coordinates at a time, so that a batch stays in the processor's cache.
_ADAPTATIONS = 16


class Integrand(NamedTuple):
    """One chunk's log-likelihood as a function of the primaries.

    `curves` (primary, person, node) sums the tabulated clusters, if `tabulated` says there are any.
    `node_weights` are zeros of that shape, for the posterior.
    """

    y: Codes
    nodes: Floats
    curves: Floats
    node_weights: Floats
    tabulated: bool
    direct: list[Direct]
    cholesky: Floats

    def batches(self, rows: Ints, n_points: int) -> Iterator[Ints]:
        nested = max((len(cluster.nodes) for cluster in self.direct), default=1)
        size = max(_BATCH // (n_points * len(self.cholesky) * nested), 1)
        return (rows[first : first + size] for first in range(0, len(rows), size))


class Proposal(NamedTuple):
    """Per person, z = centre + root x for standard normal points x."""

    centre: Floats
    root: Floats


class Points:
    """The integrand for some persons, at their images of the (dimension, point) array `unit`."""

    def __init__(self, f: Integrand, proposal: Proposal, rows: Ints, unit: Floats) -> None:
        self.f, self.rows = f, rows
        self.z = proposal.root[rows] @ unit
        self.z += proposal.centre[rows, :, None]
        self.theta = f.cholesky @ self.z
        self.direct = [Evaluation(cluster, f.y[rows], self.theta) for cluster in f.direct]

    def log_joint(self) -> Floats:
        """(row, point) log-likelihood plus log prior, without the prior's constant."""
        logs = -0.5 * np.einsum("iqm,iqm->im", self.z, self.z)
        if self.f.tabulated:
            logs += self._read(slopes=False).sum(axis=1)
        for cluster in self.direct:
            logs += cluster.loglik
        return logs

    def differentiate(self, weights: Floats, slots: Floats) -> Floats:
        """The weighted log-likelihood's gradient by theta. Direct clusters add to `slots`."""
        d_theta = self._read(slopes=True) if self.f.tabulated else np.zeros_like(self.theta)
        d_theta *= weights[:, None]
        for cluster in self.direct:
            cluster.add_scores(weights, slots, d_theta)
        return d_theta

    def _read(self, slopes: bool) -> Floats:
        return curves.read(self.f.curves, self.f.nodes, self.rows, self.theta, slopes)


def prior_proposal(n_persons: int, n_dims: int) -> Proposal:
    return Proposal(np.zeros((n_persons, n_dims)), np.tile(np.eye(n_dims), (n_persons, 1, 1)))


def adapt(f: Integrand, n_slots: int, start: Proposal) -> Proposal:
    """Normal approximations to the posteriors, by Newton's method.

    The gradient and curvature are averaged over the current approximation, which makes this a
    variational fit and steadier than Laplace's. Each person stops when they have converged.
    """
    n, identity = len(f.y), np.eye(len(f.cholesky))
    proposal = Proposal(start.centre.copy(), start.root.copy())
    radius = min(len(identity), 3) ** 0.5
    unit = radius * np.hstack([identity, -identity])
    moving = np.ones(n, dtype=bool)
    for iteration in range(_ADAPTATIONS):
        for rows in f.batches(np.flatnonzero(moving), unit.shape[1]):
            weights, unused = np.ones((len(rows), unit.shape[1])), np.zeros((1, n_slots))
            d_z = f.cholesky.T @ Points(f, proposal, rows, unit).differentiate(weights, unused)
            centre, root = proposal.centre[rows], proposal.root[rows]
            slope = root.mT @ (d_z.mean(axis=2) - centre)[..., None]
            above, below = np.split(d_z, 2, axis=2)
            precision = root.mT @ (root - (above - below) / (2 * radius))
            _newton(precision, slope[..., 0], rows, 2.0 * 0.85**iteration, *proposal, moving)
    return proposal


@jit
def _newton(
    precision: Floats, slope: Floats, rows: Ints, longest: float,
    centre: Floats, root: Floats, moving: np.ndarray,
) -> None:  # fmt: skip
    """One step, from derivatives by x. Cholesky's pivots are kept positive as they are found."""
    n = slope.shape[1]
    lower, step = np.empty((n, n)), np.empty(n)
    for r, i in enumerate(rows):
        change, length = 0.0, 1e-30
        for a in range(n):
            for b in range(a + 1):
                rest = 0.5 * (precision[r, a, b] + precision[r, b, a])
                for k in range(b):
                    rest -= lower[a, k] * lower[b, k]
                lower[a, b] = rest / lower[b, b] if b < a else np.sqrt(max(rest, 0.3))
                change = max(change, abs(lower[a, b] - (a == b)))
            for b in range(a):
                slope[r, a] -= lower[a, b] * slope[r, b]
                for k in range(n):
                    root[i, k, a] -= lower[a, b] * root[i, k, b]
            slope[r, a] /= lower[a, a]
            change = max(change, abs(slope[r, a]))
            for k in range(n):
                root[i, k, a] /= lower[a, a]
        for k in range(n):
            step[k] = 0.0
            for a in range(n):
                step[k] += root[i, k, a] * slope[r, a]
            length += step[k] * step[k]
        for k in range(n):
            centre[i, k] += step[k] * min(1.0, longest / np.sqrt(length))
        moving[i] = change > 0.2


@simd
def normalise(logs: Floats, offsets: Floats) -> Floats:
    """Turn each row, plus `offsets`, into weights that sum to 1; return its log-sum-exp."""
    totals = np.empty(len(logs))
    for i in range(len(logs)):
        top, total = -np.inf, 0.0
        for m in range(len(offsets)):
            logs[i, m] += offsets[m]
            top = logs[i, m] if logs[i, m] > top else top
        _exponentiate(logs[i], top)
        for m in range(len(offsets)):
            total += logs[i, m]
        for m in range(len(offsets)):
            logs[i, m] /= total
        totals[i] = top + np.log(total)
    return totals


@jit
def _exponentiate(logs: Floats, top: float) -> None:
    for m in range(len(logs)):
        logs[m] = vmath.exp(-300.0 if logs[m] < top - 300.0 else logs[m] - top)
