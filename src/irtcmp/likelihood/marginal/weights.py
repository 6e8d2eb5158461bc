"""Turn a density at some points into their weights."""

import numpy as np

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.model.model import Floats

_AT_ONCE = 2048  # Numbers. Short rows share a loop of exponentials, so that it fills the lanes.


def normal_weights(nodes: Floats) -> Floats:
    density = np.exp(-0.5 * nodes**2)
    return density / density.sum()


@simd
def normalise(logs: Floats, offsets: Floats) -> Floats:
    """Turn each row, plus `offsets`, into weights that sum to 1; return its log-sum-exp."""
    n, flat = len(offsets), logs.ravel()
    tops, totals, step = np.empty(len(logs)), np.empty(len(logs)), max(_AT_ONCE // n, 1)
    for first in range(0, len(logs), step):
        rows = range(np.uintp(first), np.uintp(min(first + step, len(logs))))
        for i in rows:
            top = -np.inf
            for m in range(n):
                logs[i, m] += offsets[m]
                top = logs[i, m] if logs[i, m] > top else top
            for m in range(n):
                logs[i, m] -= top
            tops[i] = top
        _exponentiate(flat[first * n : (first + step) * n])
        for i in rows:
            total = 0.0
            for m in range(n):
                total += logs[i, m]
            for m in range(n):
                logs[i, m] /= total
            totals[i] = total
    for i in range(len(logs)):
        tops[i] += vmath.log(totals[i])
    return tops


@jit
def _exponentiate(logs: Floats) -> None:
    for m in range(len(logs)):
        logs[m] = vmath.exp(-300.0 if logs[m] < -300.0 else logs[m])
