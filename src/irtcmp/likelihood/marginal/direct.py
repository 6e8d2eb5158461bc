"""A cluster on several primaries. No table serves it, so its items are evaluated at each point.

The kernels run in float32, and the sums over items in float64.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.kernels import calls, vmath
from irtcmp.kernels.jit import simd
from irtcmp.likelihood.items import Items
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import Codes
from irtcmp.likelihood.marginal.reduction import Cluster
from irtcmp.likelihood.marginal.tables import normal_weights
from irtcmp.model.model import Floats, Ints

Singles = NDArray[np.float32]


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
        cells = np.ix_(items, [*at.primaries, *([] if self.specific is None else [self.specific])])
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
        shape = n, len(cluster.nodes), n_points
        traits = np.empty((n, cluster.layout.slopes.shape[1], *shape[1:]), np.float32)
        traits[:, :n_primaries], traits[:, n_primaries:] = theta[:, :, None], cluster.nodes[:, None]
        self.traits = traits.reshape(n, traits.shape[1], -1)
        logs = np.zeros(shape)
        _add_logs(cluster.layout, y, self.traits, logs.reshape(n, -1))
        self.loglik, self.conditional = logs[:, 0], np.ones(1)
        if cluster.specific is not None:
            top = logs.max(axis=1)
            joint = np.exp(logs - top[:, None]) * normal_weights(cluster.nodes)[:, None]
            total = joint.sum(axis=1)
            self.loglik, self.conditional = top + np.log(total), joint / total[:, None]

    def add_scores(self, weights: Floats, slots: Floats, d_theta: Floats) -> None:
        """Add the weighted gradient to (row, slot) `slots`, and to `d_theta`."""
        d_traits = np.zeros_like(self.traits)
        _add_scores(self.cluster.layout, self.y, self.traits, self._joint(weights), slots, d_traits)
        by_node = d_traits.reshape(*d_traits.shape[:2], -1, d_theta.shape[2])
        d_theta += by_node[:, : d_theta.shape[1]].sum(axis=2)

    def add_inverses(self, weights: Floats, out: Floats) -> None:
        """Add each response's mean of 1 / probability to (row, item) `out`."""
        _add_inverses(self.cluster.layout, self.y, self.traits, self._joint(weights), out)

    def add_moments(self, weights: Floats, out: Floats) -> None:
        """Add the means of the specific q and of its square to columns 2q and 2q + 1."""
        if (q := self.cluster.specific) is not None:
            mass = (self.conditional * weights[:, None]).sum(axis=2)
            out[:, 2 * q] += (mass * self.cluster.nodes).sum(axis=1)
            out[:, 2 * q + 1] += (mass * self.cluster.nodes**2).sum(axis=1)

    def _joint(self, weights: Floats) -> Singles:
        joint = self.conditional * weights[:, None]
        return joint.astype(np.float32).reshape(len(joint), -1)


@simd
def _predict(slopes: Singles, traits: Singles, category: int, eta: Singles, y: Codes) -> None:
    for m in range(len(eta)):
        eta[m], y[m] = 0.0, category
    for q, slope in enumerate(slopes):
        if slope != 0:
            for m in range(len(eta)):
                eta[m] += slope * traits[q, m]


@simd
def _add_logs(of: _Layout, y: Codes, traits: Singles, out: Floats) -> None:
    n = traits.shape[2]
    eta, logs, same = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.int8)
    for i in range(len(y)):
        for k, j in enumerate(of.items):
            if y[i, j] != MISSING:
                _predict(of.slopes[k], traits[i], y[i, j], eta, same)
                calls.value(of.value[k], eta, same, of.flat[of.first[k] :], logs)
                for m in range(n):
                    out[i, m] += logs[m]


@simd
def _add_inverses(of: _Layout, y: Codes, traits: Singles, weights: Singles, out: Floats) -> None:
    n = traits.shape[2]
    eta, logs, same = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.int8)
    for i in range(len(y)):
        for k, j in enumerate(of.items):
            if y[i, j] != MISSING:
                _predict(of.slopes[k], traits[i], y[i, j], eta, same)
                calls.value(of.value[k], eta, same, of.flat[of.first[k] :], logs)
                for m in range(n):
                    logs[m] = vmath.exp(vmath.where(logs[m] > -80, -logs[m], np.float32(80)))
                mean = 0.0
                for m in range(n):
                    mean += weights[i, m] * logs[m]
                out[i, j] += mean


@simd
def _add_scores(
    of: _Layout, y: Codes, traits: Singles, weights: Singles, slots: Floats, d_traits: Singles
) -> None:
    n = traits.shape[2]
    eta, d_eta, same = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.int8)
    for i in range(len(y)):
        for k, j in enumerate(of.items):
            if y[i, j] != MISSING:
                _predict(of.slopes[k], traits[i], y[i, j], eta, same)
                p, d_p = of.flat[of.first[k] :], slots[i, of.first[k] :]
                calls.gradient(of.gradient[k], eta, same, weights[i], p, d_eta, d_p)
                for q in range(traits.shape[1]):
                    slope, d_slope = of.slopes[k, q], np.float32(0)
                    for m in range(n):
                        d_slope += d_eta[m] * traits[i, q, m]
                        d_traits[i, q, m] += slope * d_eta[m]
                    slots[i, of.slope_slot[k, q]] += d_slope
