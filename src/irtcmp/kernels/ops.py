"""The operations in which families, priors and constraints are written.

A formula that uses only arithmetic and `Ops` runs unchanged on NumPy arrays, on PyTensor
tensors, and on the traced values from which the numba kernels are generated. An array library
supplies the primitives; the stable forms built from them are written here, once.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

Value: TypeAlias = Any
"""A number, an array or a traced value: whatever the `Ops` in use works on."""

Link: TypeAlias = Literal["logit", "probit"]

_FAR = 1e4  # An intercept beyond every predictor: the outer edge of the end categories.
_PEAK = 1.0 / math.sqrt(2.0 * math.pi)  # Of the standard normal density.
_MOST_FOR_ONE_EXP = 8  # With more categories, exp(sum of steps) could leave float32's range.


class Ops(ABC):
    """Elementwise operations, accurate in value and derivative far into the tails."""

    @abstractmethod
    def exp(self, x: Value) -> Value: ...

    @abstractmethod
    def expm1(self, x: Value) -> Value: ...

    @abstractmethod
    def log(self, x: Value) -> Value: ...

    @abstractmethod
    def log1p(self, x: Value) -> Value: ...

    @abstractmethod
    def sqrt(self, x: Value) -> Value: ...

    @abstractmethod
    def erfcx(self, x: Value) -> Value:
        """exp(x^2) erfc(x), for x >= 0."""

    @abstractmethod
    def where(self, condition: Value, a: Value, b: Value) -> Value:
        """`a` where a comparison such as `x < 0` holds, else `b`. Both must be finite."""

    @abstractmethod
    def detach(self, x: Value) -> Value:
        """`x`, treated as a constant in derivatives."""

    def with_slope(self, value: Value, x: Value, slope: Value) -> Value:
        """`value`, with `slope` added to its derivative by `x`. It spares a long chain rule."""
        return value + (x - self.detach(x)) * self.detach(slope)

    def maximum(self, a: Value, b: Value) -> Value:
        return self.where(a < b, b, a)

    def abs(self, x: Value) -> Value:
        return self.where(x < 0.0, -x, x)

    def softplus(self, x: Value) -> Value:
        """log(1 + exp(x))."""
        return self.maximum(x, 0.0) + self.log1p(self.exp(-self.abs(x)))

    def log_sigmoid(self, x: Value) -> Value:
        """log(1 / (1 + exp(-x)))."""
        return self.where(x < 0.0, x, 0.0) - self.log1p(self.exp(-self.abs(x)))

    def sigmoid(self, x: Value) -> Value:
        """1 / (1 + exp(-x))."""
        small = self.exp(-self.abs(x))
        return self.where(x < 0.0, small, 1.0) / (1.0 + small)

    def log1mexp(self, x: Value) -> Value:
        """log(1 - exp(x)), for x < 0."""
        return self.log(-self.expm1(x))

    def logsumexp(self, terms: Sequence[Value]) -> Value:
        """log(sum(exp(term)))."""
        top = self.detach(reduce(self.maximum, terms))
        return top + self.log(sum(self.exp(term - top) for term in terms))

    def log_softmax(self, logits: Sequence[Value]) -> list[Value]:
        """Log-probabilities proportional to exp(logit)."""
        total = self.logsumexp(logits)
        return [logit - total for logit in logits]

    def log_ndtr(self, x: Value) -> Value:
        """The log of the standard normal distribution function."""
        scaled, density, log_scale = self._scaled_ndtr(x)
        return self.with_slope(self.detach(self.log(scaled) + log_scale), x, density / scaled)

    def log_cdf(self, x: Value, link: Link) -> Value:
        """`log_sigmoid` or `log_ndtr`, by the link's name."""
        return self.log_sigmoid(x) if link == "logit" else self.log_ndtr(x)

    def cdf(self, x: Value, link: Link) -> Value:
        """The logistic or the standard normal distribution function."""
        if link == "logit":
            return self.sigmoid(x)
        tail, log_kernel = self._normal_tail(x)
        kernel = self.exp(log_kernel)
        value = self.where(x < 0.0, tail * kernel, 1.0 - tail * kernel)
        return self.with_slope(self.detach(value), x, _PEAK * kernel)

    def cumulative(
        self, eta: Value, intercepts: Sequence[Value], link: Link = "logit"
    ) -> list[Value]:
        """Log-probabilities with P(y >= k) = F(eta + intercepts[k - 1]); intercepts decrease."""
        if len(intercepts) == 1:
            return [self.log_cdf(sign * (eta + intercepts[0]), link) for sign in (-1.0, 1.0)]
        edges = pairwise([_FAR, *intercepts, -_FAR])
        if link == "probit":
            return [self._log_normal_mass(eta + low, eta + high) for high, low in edges]
        return [
            self.log_sigmoid(eta + high) + self.log_sigmoid(-eta - low) + self.log1mexp(low - high)
            for high, low in edges
        ]

    def adjacent(self, eta: Value, steps: Sequence[Value]) -> list[Value]:
        """Log-probabilities with log(P(k) / P(k - 1)) = eta - steps[k - 1]."""
        top = len(steps)
        centre = sum(steps) / top
        x = eta - centre
        offsets = [0.0, *accumulate(centre - step for step in steps[:-1]), 0.0]
        logits = [float(k) * x + offset for k, offset in enumerate(offsets)]
        if top + 1 > _MOST_FOR_ONE_EXP:
            return self.log_softmax(logits)
        # The normaliser is a polynomial in exp(x). Read from its far end when x > 0, it is one
        # in exp(-|x|), which needs a single exponential and cannot overflow.
        weights = [self.exp(offset) for offset in offsets]
        small, polynomial = self.exp(-self.abs(x)), 1.0
        for k in reversed(range(1, top)):
            polynomial = polynomial * small + self.where(x < 0.0, weights[k], weights[top - k])
        total = top * self.maximum(x, 0.0) + self.log1p(polynomial * small)
        return [logit - total for logit in logits]

    def _normal_tail(self, x: Value) -> tuple[Value, Value]:
        """Phi(-|x|) as a factor of order one and the log of the rest."""
        distance = self.abs(x)
        return 0.5 * self.erfcx(distance * math.sqrt(0.5)), -0.5 * distance * distance

    def _scaled_ndtr(self, x: Value) -> tuple[Value, Value, Value]:
        """Phi(x) and the density, both divided by one scale, and the log of that scale."""
        tail, log_kernel = self._normal_tail(x)
        kernel = self.exp(log_kernel)
        scaled = self.where(x < 0.0, tail, 1.0 - tail * kernel)
        density = self.where(x < 0.0, _PEAK, _PEAK * kernel)
        return scaled, density, self.where(x < 0.0, log_kernel, 0.0)

    def _log_normal_mass(self, low: Value, high: Value) -> Value:
        """log(Phi(high) - Phi(low)), mirrored if need be so that it is taken in the lower tail."""
        mirror = low + high > 0.0
        low, high = self.where(mirror, -high, low), self.where(mirror, -low, high)
        scaled, density, log_scale = self._scaled_ndtr(high)
        tail, log_kernel = self._normal_tail(low)
        kernel = self.exp(log_kernel - log_scale)
        mass = scaled - tail * kernel
        value = self.with_slope(self.detach(self.log(mass) + log_scale), high, density * (1 / mass))
        return self.with_slope(value, low, -_PEAK * kernel * (1 / mass))


class NumpyOps(Ops):
    """`Ops` on NumPy arrays."""

    def exp(self, x: Value) -> Value:
        return np.exp(x)

    def expm1(self, x: Value) -> Value:
        return np.expm1(x)

    def log(self, x: Value) -> Value:
        return np.log(x)

    def log1p(self, x: Value) -> Value:
        return np.log1p(x)

    def sqrt(self, x: Value) -> Value:
        return np.sqrt(x)

    def erfcx(self, x: Value) -> Value:
        from scipy.special import erfcx

        return erfcx(x)

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        return np.where(condition, a, b)

    def detach(self, x: Value) -> Value:
        return x

    def with_slope(self, value: Value, x: Value, slope: Value) -> Value:
        return value


NUMPY = NumpyOps()
