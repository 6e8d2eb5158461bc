"""Correlation matrices with any pattern of free and fixed entries, by their Cholesky factor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irtcmp.kernels.ops import Ops, Value


@dataclass(frozen=True)
class Correlations:
    """`pairs` are free and `fixed` have a value; the rest are zero. A pair is (row, column < row).

    A free number sets one partial correlation, which is the share that its entry takes of what
    is left of the row's unit length. Every positive-definite matrix of the pattern is reached
    exactly once. Where fixed entries leave no such matrix, the result is NaN.
    """

    n_factors: int
    pairs: tuple[tuple[int, int], ...]
    fixed: Mapping[tuple[int, int], float]

    @property
    def joined(self) -> NDArray[np.bool_]:
        """(factor, factor). Whether a path of free or non-zero correlations leads between them."""
        return np.linalg.matrix_power(self.matrix(np.ones(len(self.pairs))) != 0, self.n_factors)

    def constrain(
        self, free: Sequence[Value], ops: Ops
    ) -> tuple[list[Value], list[list[Value]], Value]:
        """The free correlations, the rows of the lower Cholesky factor, and the log Jacobian."""
        numbers = dict(zip(self.pairs, free))
        values: list[Value] = []
        rows: list[list[Value]] = []
        log_jacobian: Value = 0.0
        for i in range(self.n_factors):
            row: list[Value] = []
            length: Value = 1.0
            for k, above in enumerate(rows):
                so_far = sum(a * b for a, b in zip(row, above))
                if (i, k) in numbers:
                    # tanh and sech through exp, so that a correlation near 1 keeps its digits.
                    grown = ops.exp(numbers[i, k])
                    sech = 2.0 / (grown + 1.0 / grown)
                    row.append(length * (grown * sech - 1.0))
                    values.append(so_far + row[k] * above[k])
                    log_jacobian = log_jacobian + ops.log(above[k] * length * sech * sech)
                    length = length * sech
                else:
                    row.append((self.fixed.get((i, k), 0.0) - so_far) / above[k])
                    length = ops.sqrt(length * length - row[k] * row[k])
            rows.append([*row, length])
        return values, rows, log_jacobian

    def matrix(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """(..., factor, factor) from the free correlations, (..., pair)."""
        result = np.tile(np.eye(self.n_factors), (*values.shape[:-1], 1, 1))
        for (i, k), value in [*self.fixed.items(), *zip(self.pairs, np.moveaxis(values, -1, 0))]:
            result[..., i, k] = result[..., k, i] = value
        return result

    def free(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The inverse of `constrain`."""
        lower = np.linalg.cholesky(self.matrix(values))
        return np.array(
            [np.arcsinh(lower[i, k] / np.linalg.norm(lower[i, k + 1 :])) for i, k in self.pairs]
        )
