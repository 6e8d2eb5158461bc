"""Maps from free real numbers to the values that a parameter may take.

Each works on a parameter's elements in a list, and each element may be a whole array.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from irtcmp.kernels.ops import Ops, Value


@dataclass(frozen=True)
class Constraint:
    """No constraint, and the base of the others."""

    def constrain(self, free: Sequence[Value], ops: Ops) -> tuple[list[Value], Value]:
        """The values, and the log of the Jacobian's determinant."""
        return list(free), 0.0

    def free(self, values: Sequence[Value]) -> list[Value]:
        """The inverse of `constrain`, in NumPy."""
        return list(values)

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf


class Positive(Constraint):
    def constrain(self, free: Sequence[Value], ops: Ops) -> tuple[list[Value], Value]:
        return [ops.exp(u) for u in free], sum(free)

    def free(self, values: Sequence[Value]) -> list[Value]:
        return [np.log(x) for x in values]

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, math.inf


@dataclass(frozen=True)
class Interval(Constraint):
    lower: float
    upper: float

    def constrain(self, free: Sequence[Value], ops: Ops) -> tuple[list[Value], Value]:
        width = self.upper - self.lower
        log_jacobian = sum(math.log(width) + 2.0 * ops.log_sigmoid(u) - u for u in free)
        return [self.lower + width * ops.sigmoid(u) for u in free], log_jacobian

    def free(self, values: Sequence[Value]) -> list[Value]:
        return [np.log((x - self.lower) / (self.upper - x)) for x in values]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.lower, self.upper


class Decreasing(Constraint):
    """The first value, then the logs of the gaps."""

    def constrain(self, free: Sequence[Value], ops: Ops) -> tuple[list[Value], Value]:
        first, *log_gaps = free
        return list(accumulate(log_gaps, lambda x, u: x - ops.exp(u), initial=first)), sum(log_gaps)

    def free(self, values: Sequence[Value]) -> list[Value]:
        return [values[0], *(np.log(high - low) for high, low in pairwise(values))]


REAL, POSITIVE, UNIT, DECREASING = Constraint(), Positive(), Interval(0.0, 1.0), Decreasing()
