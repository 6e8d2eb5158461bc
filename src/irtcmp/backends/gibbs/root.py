"""Which square root of the traits' covariance turns standard normal z into theta.

Any R with R R' = covariance gives the same posterior, but not the same sampler. With the Cholesky
factor, a change of correlation at fixed z shifts the later traits bodily, and the likelihood
resists. Near a correlation of 1 that makes it the slowest parameter by a factor of ten. So the
factorisation is taken in a basis that puts the best-measured combinations of traits first, where
they move least.
"""

import numpy as np

from irtcmp.kernels import tape
from irtcmp.kernels.graph import Graph
from irtcmp.kernels.ops import Ops
from irtcmp.model.model import FIXED, Floats, Model

_PRESENT = 0.7  # The sum of a factor's squared slopes, without the largest.


def record_root(model: Model, values: Floats) -> tuple[tape.Tape, np.ndarray]:
    """The tape from the Cholesky factor's lower triangle to R, and where R can be non-zero.

    `values` need only be roughly right: they choose the basis.
    """
    graph, lower = Graph(), np.tril_indices(model.n_factors)
    inputs = [graph.input(f"L[{q}, {k}]") for q, k in zip(*lower)]
    root = np.zeros((model.n_factors,) * 2, dtype=object)
    root[lower] = inputs
    root[~model.correlations.joined] = 0.0
    if model.correlations.pairs or (model.sd_index != FIXED).any():
        basis = _basis(model, values)
        turned = np.linalg.inv(basis) @ root
        root = basis @ _cholesky(turned @ turned.T, graph)
    outputs = [graph.lift(entry) for entry in root.ravel()]
    used = np.array([node.op != "constant" for node in outputs]).reshape(root.shape)
    return tape.record(inputs, outputs), used


def _basis(model: Model, values: Floats) -> Floats:
    """A root of the covariance at `values`, best measured first in each set of mixed factors."""
    basis = np.asarray(np.linalg.cholesky(model.covariance(values)), float)
    for group in np.unique(_mixed(model, values), axis=0):
        measured = model.slopes(values) @ basis[:, group]
        basis[:, group] = basis[:, group] @ np.linalg.eigh(measured.T @ measured)[1][:, ::-1]
    return basis


def _mixed(model: Model, values: Floats) -> np.ndarray:
    """(factor, factor). Specifics can make up for a change of correlation, so they are mixed in.

    One that has vanished is not: its slopes are noise, and would only cost time.
    """
    squares = (model.slopes(values) * model.trait_sds(values)) ** 2
    present = squares.sum(axis=0) - squares.max(axis=0) > _PRESENT
    links = np.outer(present, present) & bool(model.correlations.pairs)
    return np.linalg.matrix_power(model.correlations.joined | links, model.n_factors)


def _cholesky(matrix: np.ndarray, ops: Ops) -> np.ndarray:
    lower = np.zeros_like(matrix)
    for q in range(len(matrix)):
        for k in range(q + 1):
            rest = matrix[q, k] - sum(lower[q, :k] * lower[k, :k])
            lower[q, k] = ops.sqrt(rest) if k == q else rest * (1.0 / lower[k, k])
    return lower
