"""Averages of a log-likelihood over posterior draws, from which the predictive indices follow."""

from typing import Any, NamedTuple

import numpy as np

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import simd
from irtcmp.model.model import Floats


class Average(NamedTuple):
    """Per unit, a statistic of its draws; per draw, its first-order effect on their sum."""

    value: Floats
    influence: Floats


class Moments(NamedTuple):
    """With p a unit's likelihood: E log p, var log p, log E p and -log E (1 / p)."""

    mean: Average
    variance: Average
    log_mean: Average
    log_harmonic_mean: Average


def moments(log_lik: Any) -> Moments:
    """From (unit, draw), in float32 or float64."""
    values, influences = np.empty((4, len(log_lik))), np.zeros((4, log_lik.shape[1]))
    _moments(log_lik, values, influences, np.zeros((6, log_lik.shape[1]), log_lik.dtype))
    return Moments(*map(Average, values, influences))


@simd
def _moments(log_lik: Any, values: Floats, influences: Floats, work: Any) -> None:
    real, n = log_lik.dtype.type, log_lik.shape[1]
    up, down, few = work[4], work[5], min(n, 256)
    for u in range(len(log_lik)):
        row = log_lik[u]
        first, offset = row[0], real(0)
        for s in range(few):
            offset += row[s] - first
        centre = first + offset / real(few)  # Near enough to the mean to keep the digits.

        # One exponential serves both means, unless the draws lie so far apart that it overflows.
        drift = squares = ups = downs = real(0)
        for s in range(n):
            x = row[s] - centre
            up[s] = vmath.exp(x)
            down[s] = real(1) / up[s]
            drift += x
            squares += x * x
            ups += up[s]
            downs += down[s]
        high = low = centre
        if not ups + downs < real(1e30):
            for s in range(n):
                high, low = max(high, row[s]), min(low, row[s])
            ups = downs = real(0)
            for s in range(n):
                up[s], down[s] = vmath.exp(row[s] - high), vmath.exp(low - row[s])
                ups += up[s]
                downs += down[s]

        variance = (squares - drift * drift / n) / (n - 1)
        values[0, u] = mean = centre + drift / n
        values[1, u] = variance
        values[2, u] = high + np.log(ups / n)
        values[3, u] = low - np.log(downs / n)
        spread, per_up, per_down = real(variance), real(n / ups), real(n / downs)
        for s in range(n):
            x = row[s] - real(mean)
            work[0, s] += x
            work[1, s] += x * x - spread
        for s in range(n):
            work[2, s] += up[s] * per_up - real(1)
            work[3, s] += real(1) - down[s] * per_down
    for k in range(4):
        for s in range(n):
            influences[k, s] = work[k, s]
