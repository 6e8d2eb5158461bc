"""A cluster that no table serves, so its items are evaluated at each person's own points.

The kernels run in float32, and the sums over items in float64.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data import MISSING
from irtcmp.kernels import calls, vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.kernels.lanes import BYTES, fill_bytes
from irtcmp.likelihood.items import Items
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.reduction import Cluster, Codes
from irtcmp.likelihood.marginal.specifics import Nodes
from irtcmp.likelihood.marginal.weights import normalise
from irtcmp.model.model import Floats, Ints

Singles = NDArray[np.float32]

_RUN = 768  # Points per kernel call, unless one person has more.


class _Layout(NamedTuple):
    """Per item of the cluster: its column in `y`, kernels, first parameter, and loadings."""

    items: Ints
    value: Ints
    gradient: Ints
    first: Ints
    flat: Floats
    slopes: Singles
    slope_slot: Ints


class Direct:
    """`kernels` are the model's float32 items, and `grid` is the specific's, as in `Grids`."""

    def __init__(
        self, at: Parameters, kernels: Items, cluster: Cluster, grid: Floats | None
    ) -> None:
        self.specific, self.grid, items = cluster.specific, grid, cluster.items
        cells = np.ix_(items, cluster.with_specific(at.primaries))
        self.layout = _Layout(
            items,
            kernels.value[items],
            kernels.gradient[items],
            kernels.parameter_start[items],
            at.flat,
            at.slopes[cells].astype(np.float32),
            at.slope_slot[cells],
        )


class Evaluation:
    """A direct cluster for some (row, item) answers at their (row, primary, point) traits.

    `nodes` are its specific's, if it has one. `weights` and `loglik` are always (row, point).
    """

    def __init__(self, cluster: Direct, y: Codes, theta: Floats, nodes: Nodes | None) -> None:
        self.cluster, self.y, self.nodes = cluster, y, nodes
        n, n_primaries, n_points = theta.shape
        self.shape = n, n_points, nodes.values.shape[2] if nodes else 1
        traits = np.empty((cluster.layout.slopes.shape[1], *self.shape), np.float32)
        traits[:n_primaries] = theta.swapaxes(0, 1)[..., None]
        if nodes:
            traits[n_primaries] = nodes.values
        self.traits = traits.reshape(len(traits), -1)
        self.runs = _runs(y, cluster.layout.items, max(_RUN // traits[0, 0].size, 1))

    @cached_property
    def _integrated(self) -> tuple[Floats, Floats]:
        """The log-likelihood, and the specific's posterior at each point."""
        logs = np.full(self.shape, self.nodes.log_masses if self.nodes else 0.0)
        _add_logs(self.cluster.layout, self.runs, self.y, self.traits, logs.ravel())
        if not self.nodes:
            return logs[..., 0], np.ones(1)
        totals = normalise(logs.reshape(-1, self.shape[2]), np.zeros(self.shape[2]))
        return totals.reshape(self.shape[:2]), logs

    @property
    def loglik(self) -> Floats:
        return self._integrated[0]

    def add_scores(self, weights: Floats, slots: Floats, d_theta: Floats) -> None:
        """Add the weighted gradient to `d_theta`, and to `slots`: by row, or to its one row."""
        d_traits = self.differentiate(self._joint(weights), slots)[: d_theta.shape[1]]
        d_theta += (d_traits @ np.ones(self.shape[2], np.float32)).swapaxes(0, 1)

    def differentiate(self, joint: Singles, slots: Floats) -> Singles:
        """By the traits, as (factor, row, point, node). `joint` weighs (row, point, node)."""
        layout, d_traits = self.cluster.layout, np.zeros_like(self.traits)
        runs = self.runs if len(slots) == 1 else _runs(self.y, layout.items, 1)
        _add_scores(layout, runs, self.y, self.traits, joint.ravel(), slots, d_traits)
        return d_traits.reshape(-1, *self.shape)

    def add_inverses(self, weights: Floats, out: Floats) -> None:
        """Add each response's mean of 1 / probability to (row, item) `out`."""
        joint = self._joint(weights).ravel()
        _add_inverses(self.cluster.layout, self.runs, self.y, self.traits, joint, out)

    def add_moments(self, weights: Floats, out: Floats) -> None:
        """Add the means of the specific q and of its square to columns 2q and 2q + 1."""
        if self.nodes and (q := self.cluster.specific) is not None:
            moments = weights[..., None] * self._integrated[1] * self.nodes.values
            out[:, 2 * q] += moments.sum(axis=(1, 2))
            out[:, 2 * q + 1] += (moments * self.nodes.values).sum(axis=(1, 2))

    def _joint(self, weights: Floats) -> Singles:
        """(row, point, node) weights."""
        return (weights[..., None] * (self._integrated[1] if self.nodes else 1)).astype(np.float32)


@jit
def _runs(y: Codes, items: Ints, longest: int) -> Ints:
    """Rows of (item's place, first person, end): neighbours who answered share a kernel call."""
    runs, n = np.empty((len(y) * len(items), 3), np.intp), 0
    for tile in range(0, len(y), longest):
        for k, j in enumerate(items):
            for i in range(tile, min(tile + longest, len(y))):
                if y[i, j] != MISSING:
                    if i == tile or y[i - 1, j] == MISSING:
                        runs[n, 0], runs[n, 1] = k, i
                        n += 1
                    runs[n - 1, 2] = i + 1
    return runs[:n]


@simd
def _predict(
    of: _Layout, k: int, begin: int, end: int, y: Codes, traits: Singles, eta: Singles,
    answers: Codes,
) -> None:  # fmt: skip
    """Item k's predictors at the points of the persons from `begin` to `end`, and their answers."""
    size, j = traits.shape[1] // len(y), of.items[k]
    for i in range(begin, end):
        for m in range(0, size, BYTES):
            fill_bytes(answers, (i - begin) * size + m, y[np.uintp(i), j])
    first, n = np.uintp(begin * size), np.uintp((end - begin) * size)
    slope = of.slopes[k, 0]
    for m in range(n):
        eta[m] = slope * traits[0, first + m]
    for q in range(1, len(traits)):
        slope = of.slopes[k, q]
        for m in range(n):
            eta[m] += slope * traits[q, first + m]


@jit
def _scratch(size: int) -> tuple[Singles, Singles, Codes]:
    n = max(size, _RUN)
    return np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n + BYTES, np.int8)


@simd
def _add_logs(of: _Layout, runs: Ints, y: Codes, traits: Singles, out: Floats) -> None:
    size = len(out) // len(y)
    eta, logs, answers = _scratch(size)
    for r in range(len(runs)):
        k, begin, end = runs[r, 0], runs[r, 1], runs[r, 2]
        first, n = np.uintp(begin * size), np.uintp((end - begin) * size)
        _predict(of, k, begin, end, y, traits, eta, answers)
        calls.value(of.value[k], eta[:n], answers, of.flat[of.first[k] :], logs)
        for m in range(n):
            out[first + m] += logs[m]


@simd
def _add_inverses(
    of: _Layout, runs: Ints, y: Codes, traits: Singles, weights: Singles, out: Floats
) -> None:
    size = len(weights) // len(y)
    eta, logs, answers = _scratch(size)
    for r in range(len(runs)):
        k, begin, end = runs[r, 0], runs[r, 1], runs[r, 2]
        n = (end - begin) * size
        _predict(of, k, begin, end, y, traits, eta, answers)
        calls.value(of.value[k], eta[:n], answers, of.flat[of.first[k] :], logs)
        _weigh_inverses(logs[:n], weights[begin * size :])
        for i in range(begin, end):
            first, mean = np.uintp((i - begin) * size), 0.0
            for m in range(np.uintp(size)):
                mean += logs[first + m]
            out[i, of.items[k]] += mean


@jit
def _weigh_inverses(logs: Singles, weights: Singles) -> None:
    for m in range(len(logs)):
        logs[m] = weights[m] * vmath.exp(np.float32(80) if logs[m] < -80 else -logs[m])


@simd
def _add_scores(
    of: _Layout, runs: Ints, y: Codes, traits: Singles, weights: Singles,
    slots: Floats, d_traits: Singles,
) -> None:  # fmt: skip
    size = len(weights) // len(y)
    eta, d_eta, answers = _scratch(size)
    for r in range(len(runs)):
        k, begin, end = runs[r, 0], runs[r, 1], runs[r, 2]
        first, n = np.uintp(begin * size), np.uintp((end - begin) * size)
        row = min(begin, len(slots) - 1)
        _predict(of, k, begin, end, y, traits, eta, answers)
        p, d_p = of.flat[of.first[k] :], slots[row, of.first[k] :]
        calls.gradient(of.gradient[k], eta[:n], answers, weights[first:], p, d_eta, d_p)
        for q in range(len(traits)):
            slope, d_slope = of.slopes[k, q], np.float32(0)
            for m in range(n):
                d_slope += d_eta[m] * traits[q, first + m]
                d_traits[q, first + m] += slope * d_eta[m]
            slots[row, of.slope_slot[k, q]] += d_slope
