"""Read tabulated log-likelihood curves between their nodes, by Everett's six-point formula.

`curves` is (primary, person, node), and `theta` is (row, primary, point) for the persons in
`rows`. Beyond the nodes a curve is flat.
"""

import numpy as np

from irtcmp.kernels.jit import simd
from irtcmp.model.model import Floats, Ints

Six = tuple[float, float, float, float, float, float]


@simd
def _locate(t: float, low: float, density: float, n: int) -> tuple[np.uint32, float]:
    """The first of the six nodes around t, and how far t lies from the third to the fourth."""
    x = (t - low) * density - 2.0
    x = x if x > 0.0 else 0.0
    x = x if x < n - 5.001 else n - 5.001
    first = np.floor(x)
    return np.uint32(np.int32(first)), x - first


@simd
def _spread(g: float, f: float, g2: float, f2: float, g4: float, f4: float) -> Six:
    """The nodes' weights, from those of the middle two's values, 2nd and 4th differences."""
    third, fourth = g - 2 * g2 + f2 + 6 * g4 - 4 * f4, f - 2 * f2 + g2 + 6 * f4 - 4 * g4
    return g4, g2 - 4 * g4 + f4, third, fourth, f2 - 4 * f4 + g4, f4


@simd
def _weights(f: float) -> Six:
    g = 1.0 - f
    g2, f2 = g * (g * g - 1) / 6, f * (f * f - 1) / 6
    return _spread(g, f, g2, f2, g2 * (g * g - 4) / 20, f2 * (f * f - 4) / 20)


@simd
def _slope_weights(f: float) -> Six:
    gg, ff = (1.0 - f) * (1.0 - f), f * f
    g4, f4 = (5 * gg * (gg - 3) + 4) / 120, (5 * ff * (ff - 3) + 4) / 120
    return _spread(-1.0, 1.0, 1 / 6 - gg / 2, ff / 2 - 1 / 6, -g4, f4)


@simd
def add_values(curves: Floats, nodes: Floats, rows: Ints, theta: Floats, out: Floats) -> None:
    """Add the curves' sum to the (row, point) array `out`."""
    low, density, n = nodes[0], 1.0 / (nodes[1] - nodes[0]), len(nodes)
    first, w = np.empty(theta.shape[2], np.uint32), np.empty((6, theta.shape[2]))
    for r, i in enumerate(rows):
        for q in range(len(curves)):
            for m in range(len(first)):
                first[m], f = _locate(theta[r, q, m], low, density, n)
                w[0, m], w[1, m], w[2, m], w[3, m], w[4, m], w[5, m] = _weights(f)
            for m in range(len(first)):
                total = 0.0
                for k in range(6):
                    total += w[k, m] * curves[q, i, first[m] + k]
                out[r, m] += total


@simd
def add_slopes(
    curves: Floats, nodes: Floats, rows: Ints, theta: Floats, weights: Floats, d_theta: Floats
) -> None:
    """Add the curves' slopes, times the (row, point) weights, to `d_theta`."""
    low, density, n = nodes[0], 1.0 / (nodes[1] - nodes[0]), len(nodes)
    first, w = np.empty(theta.shape[2], np.uint32), np.empty((6, theta.shape[2]))
    for r, i in enumerate(rows):
        for q in range(len(curves)):
            for m in range(len(first)):
                first[m], f = _locate(theta[r, q, m], low, density, n)
                w[0, m], w[1, m], w[2, m], w[3, m], w[4, m], w[5, m] = _slope_weights(f)
            for m in range(len(first)):
                total = 0.0
                for k in range(6):
                    total += w[k, m] * curves[q, i, first[m] + k]
                d_theta[r, q, m] += density * weights[r, m] * total


@simd
def add_node_weights(
    nodes: Floats, rows: Ints, theta: Floats, weights: Floats, out: Floats
) -> None:
    """Share each point's weight among its nodes; `out` is shaped as the curves are."""
    low, density, n = nodes[0], 1.0 / (nodes[1] - nodes[0]), len(nodes)
    first, w = np.empty(theta.shape[2], np.uint32), np.empty((6, theta.shape[2]))
    for r, i in enumerate(rows):
        for q in range(len(out)):
            for m in range(len(first)):
                first[m], f = _locate(theta[r, q, m], low, density, n)
                w[0, m], w[1, m], w[2, m], w[3, m], w[4, m], w[5, m] = _weights(f)
            for m in range(len(first)):
                weight, start = weights[r, m], first[m]
                for k in range(6):
                    out[q, i, start + k] += weight * w[k, m]
