"""Read tabulated log-likelihood curves between their nodes, by Everett's six-point formula.

`curves` is (primary, person, node), and `theta` is (row, primary, point) for the persons in
`rows`. Beyond the nodes a curve is flat.
"""

import numpy as np
from numpy.typing import NDArray

from irtcmp.kernels.jit import simd
from irtcmp.model.model import Floats, Ints

Places = NDArray[np.uint32]
Six = tuple[float, float, float, float, float, float]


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
def _stencils(nodes: Floats, theta: Floats, slopes: bool, first: Places, w: Floats) -> None:
    """Per point, the first of the six nodes around it, and their weights for a value or slope."""
    low, density, last = nodes[0], 1.0 / (nodes[1] - nodes[0]), len(nodes) - 5.001
    for m in range(len(theta)):
        x = (theta[m] - low) * density - 2.0
        x = x if x > 0.0 else 0.0
        x = x if x < last else last
        first[m] = np.int32(np.floor(x))
        six = _slope_weights(x - np.floor(x)) if slopes else _weights(x - np.floor(x))
        w[0, m], w[1, m], w[2, m], w[3, m], w[4, m], w[5, m] = six


@simd
def read(curves: Floats, nodes: Floats, rows: Ints, theta: Floats, slopes: bool) -> Floats:
    """The curves' values at `theta`, or their slopes."""
    out, unit = np.empty(theta.shape), 1.0 / (nodes[1] - nodes[0]) if slopes else 1.0
    first, w = np.empty(theta.shape[2], np.uint32), np.empty((6, theta.shape[2]))
    for r, i in enumerate(rows):
        for q in range(len(curves)):
            _stencils(nodes, theta[r, q], slopes, first, w)
            for m in range(len(first)):
                total = 0.0
                for k in range(6):
                    total += w[k, m] * curves[q, i, first[m] + k]
                out[r, q, m] = unit * total
    return out


@simd
def add_node_weights(
    nodes: Floats, rows: Ints, theta: Floats, weights: Floats, out: Floats
) -> None:
    """Share each point's weight among its nodes; `out` is shaped as the curves are."""
    first, w = np.empty(theta.shape[2], np.uint32), np.empty((6, theta.shape[2]))
    for r, i in enumerate(rows):
        for q in range(len(out)):
            _stencils(nodes, theta[r, q], np.bool_(False), first, w)
            for m in range(len(first)):
                weight, start = weights[r, m], first[m]
                for k in range(6):
                    out[q, i, start + k] += weight * w[k, m]
