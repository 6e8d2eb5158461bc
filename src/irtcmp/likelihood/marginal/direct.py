"""A cluster on several primaries. No table serves it, so its items are evaluated at each point.

The kernels run in float32, and the sums over items in float64.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.kernels import calls, vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.items import Items
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import Codes
from irtcmp.likelihood.marginal.reduction import Cluster
from irtcmp.likelihood.marginal.tables import normal_weights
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
    """`kernels` are the model's float32 items, and `nodes` those of the cluster's specific."""

    def __init__(self, at: Parameters, kernels: Items, cluster: Cluster, nodes: Floats) -> None:
        self.specific, self.nodes = cluster.specific, nodes
        items = cluster.items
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

    `weights` are always (row, point); `loglik` is shaped alike.
    """

    def __init__(self, cluster: Direct, y: Codes, theta: Floats) -> None:
        self.cluster, self.y = cluster, y
        n, n_primaries, n_points = theta.shape
        self.shape = n, len(cluster.nodes), n_points
        traits = np.empty((cluster.layout.slopes.shape[1], *self.shape), np.float32)
        traits[:n_primaries] = theta.swapaxes(0, 1)[:, :, None]
        traits[n_primaries:] = cluster.nodes[:, None]
        self.traits = traits.reshape(len(traits), -1)
        self.runs = _runs(y, cluster.layout.items, max(_RUN // traits[0, 0].size, 1))

    @cached_property
    def _integrated(self) -> tuple[Floats, Floats]:
        """The log-likelihood, and the specific's posterior at each point."""
        logs = np.zeros(self.shape)
        _add_logs(self.cluster.layout, self.runs, self.y, self.traits, logs.ravel())
        if self.cluster.specific is None:
            return logs[:, 0], np.ones(1)
        top = logs.max(axis=1)
        joint = np.exp(logs - top[:, None]) * normal_weights(self.cluster.nodes)[:, None]
        total = joint.sum(axis=1)
        return top + np.log(total), joint / total[:, None]

    @property
    def loglik(self) -> Floats:
        return self._integrated[0]

    def add_scores(self, weights: Floats, slots: Floats, d_theta: Floats) -> None:
        """Add the weighted gradient to `d_theta`, and to `slots`: by row, or to its one row."""
        layout, d_traits = self.cluster.layout, np.zeros_like(self.traits)
        runs = self.runs if len(slots) == 1 else _runs(self.y, layout.items, 1)
        joint = self._joint(weights).astype(np.float32).ravel()
        _add_scores(layout, runs, self.y, self.traits, joint, slots, d_traits)
        d_theta += d_traits[: d_theta.shape[1]].reshape(-1, *self.shape).sum(axis=2).swapaxes(0, 1)

    def add_inverses(self, weights: Floats, out: Floats) -> None:
        """Add each response's mean of 1 / probability to (row, item) `out`."""
        joint = self._joint(weights).reshape(len(out), -1)
        _add_inverses(self.cluster.layout, self.runs, self.y, self.traits, joint, out)

    def add_moments(self, weights: Floats, out: Floats) -> None:
        """Add the means of the specific q and of its square to columns 2q and 2q + 1."""
        if (q := self.cluster.specific) is not None:
            mass = self._joint(weights).sum(axis=2)
            out[:, 2 * q] += (mass * self.cluster.nodes).sum(axis=1)
            out[:, 2 * q + 1] += (mass * self.cluster.nodes**2).sum(axis=1)

    def _joint(self, weights: Floats) -> Floats:
        """(row, specific node, point) weights."""
        return weights[:, None] * (1.0 if self.cluster.specific is None else self._integrated[1])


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
    of: _Layout, run: Ints, y: Codes, traits: Singles, buffer: Singles, answers: Codes
) -> Singles:
    """The predictors of a run's points, in `buffer`; their responses go to `answers`."""
    k, begin, end, size = run[0], run[1], run[2], traits.shape[1] // len(y)
    eta = buffer[: (end - begin) * size]
    eta.fill(0.0)
    for i in range(begin, end):
        answers[(i - begin) * size : (i - begin + 1) * size].fill(y[i, of.items[k]])
    for q in range(len(traits)):
        slope, trait = of.slopes[k, q], traits[q, begin * size :]
        for m in range(len(eta)):
            eta[m] += slope * trait[m]
    return eta


@jit
def _scratch(size: int) -> tuple[Singles, Singles, Codes]:
    n = max(size, _RUN)
    return np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.int8)


@simd
def _add_logs(of: _Layout, runs: Ints, y: Codes, traits: Singles, out: Floats) -> None:
    size = len(out) // len(y)
    buffer, logs, answers = _scratch(size)
    for r in range(len(runs)):
        k, eta = runs[r, 0], _predict(of, runs[r], y, traits, buffer, answers)
        calls.value(of.value[k], eta, answers, of.flat[of.first[k] :], logs)
        total = out[runs[r, 1] * size :]
        for m in range(len(eta)):
            total[m] += logs[m]


@simd
def _add_inverses(
    of: _Layout, runs: Ints, y: Codes, traits: Singles, weights: Floats, out: Floats
) -> None:
    size = weights.shape[1]
    buffer, logs, answers = _scratch(size)
    for r in range(len(runs)):
        k, eta = runs[r, 0], _predict(of, runs[r], y, traits, buffer, answers)
        calls.value(of.value[k], eta, answers, of.flat[of.first[k] :], logs)
        _invert(logs[: len(eta)])
        for i in range(runs[r, 1], runs[r, 2]):
            inverses, mean = logs[(i - runs[r, 1]) * size :], 0.0
            for m in range(size):
                mean += weights[i, m] * inverses[m]
            out[i, of.items[k]] += mean


@jit
def _invert(logs: Singles) -> None:
    for m in range(len(logs)):
        logs[m] = vmath.exp(np.float32(80) if logs[m] < -80 else -logs[m])


@simd
def _add_scores(
    of: _Layout, runs: Ints, y: Codes, traits: Singles, weights: Singles,
    slots: Floats, d_traits: Singles,
) -> None:  # fmt: skip
    size = len(weights) // len(y)
    buffer, d_eta, answers = _scratch(size)
    for r in range(len(runs)):
        k, eta = runs[r, 0], _predict(of, runs[r], y, traits, buffer, answers)
        begin, own, first = runs[r, 1] * size, slots[min(runs[r, 1], len(slots) - 1)], of.first[k]
        p, d_p = of.flat[first:], own[first:]
        calls.gradient(of.gradient[k], eta, answers, weights[begin:], p, d_eta, d_p)
        for q in range(len(traits)):
            slope, d_slope = of.slopes[k, q], np.float32(0)
            trait, d_trait = traits[q, begin:], d_traits[q, begin:]
            for m in range(len(eta)):
                d_slope += d_eta[m] * trait[m]
                d_trait[m] += slope * d_eta[m]
            own[of.slope_slot[k, q]] += d_slope
