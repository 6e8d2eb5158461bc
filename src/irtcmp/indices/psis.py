"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao & Gabry, 2024)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import simd
from irtcmp.kernels.lanes import WORD, bits_below, count_bits
from irtcmp.model.model import Floats, Ints
from irtcmp.plugin import Block

_SHORTEST_TAIL = 5


def k_threshold(n_draws: int) -> float:
    """The Pareto shape above which that many draws give no reliable estimate."""
    return min(1 - 1 / math.log10(n_draws), 0.7)


def leave_one_out(block: Block, r_eff: ArrayLike = 1.0) -> tuple[Floats, Floats]:
    """Each unit's elpd and Pareto k. Where no tail can be fitted, k is infinite."""
    n_units, n = block.log_lik.shape
    lengths = np.ceil(np.minimum(n / 5, 3 * np.sqrt(n / np.full(n_units, r_eff)))).astype(np.intp)
    elpd, k = block.moments.log_harmonic_mean.value.copy(), np.full(n_units, np.inf)
    _smooth(block.log_lik, _lowest(block, lengths.max() + 1), lengths, elpd, k)
    return elpd, k


def _lowest(block: Block, count: int) -> Any:
    """Per unit, at least its `count` lowest values, in order."""
    log_lik, moments = block.log_lik, block.moments
    lowest = np.full((len(log_lik), count + count // 3), np.inf, log_lik.dtype)
    _sieve(log_lik, moments.mean.value, np.sqrt(moments.variance.value), count, lowest)
    tied = np.isinf(lowest[:, 0])
    lowest[tied, :count] = np.partition(log_lik[tied], count - 1, axis=1)[:, :count]
    lowest.sort(axis=1)
    return lowest


@simd
def _sieve(log_lik: Any, means: Floats, sds: Floats, count: int, kept: Any) -> None:
    """Copy what lies below a bar that `count` values or a few more pass, unless ties allow none.

    Counting is so much faster than selecting that it pays to find the bar by trial.
    """
    real, n, room = log_lik.dtype.type, log_lik.shape[1], kept.shape[1]
    aim, words, one = (count + room) / 2, np.empty(n // WORD, np.uint64), np.uint64(1)
    for u in range(len(log_lik)):
        row, out = log_lik[u], kept[u]
        z, too_low, too_high = -1.8, -math.inf, math.inf
        for _ in range(20):
            bar, passed = real(means[u] + z * sds[u]), 0
            for w in range(len(words)):
                words[w] = bits_below(row, w * WORD, bar)
                passed += count_bits(words[w])
            for s in range(n - n % WORD, n):
                passed += row[s] < bar
            if count <= passed <= room:
                at = 0
                for w in range(len(words)):
                    word = words[w]
                    while word:
                        out[at] = row[w * WORD + count_bits(~word & (word - one))]
                        word, at = word & (word - one), at + 1
                for s in range(n - n % WORD, n):
                    if row[s] < bar:
                        out[at], at = row[s], at + 1
                break
            too_low, too_high = (z, too_high) if passed < count else (too_low, z)
            z += 0.7 * math.log(aim / (passed + 1))  # As if the tail were exponential.
            if not too_low < z < too_high:
                z = (too_low + too_high) / 2


@simd
def _smooth(log_lik: Any, lowest: Any, lengths: Ints, elpd: Floats, shapes: Floats) -> None:
    """The largest ratios 1 / p, scaled to end at 1, give way to quantiles of the fitted tail."""
    n = log_lik.shape[1]
    ratios, excess = np.empty(lowest.shape[1]), np.empty(lowest.shape[1])
    exponentials, m = np.empty(lowest.shape[1]), 0
    for u in range(len(lowest)):
        row, tail = log_lik[u], lowest[u]
        if m != lengths[u]:
            m = lengths[u]
            for i in range(m):
                exponentials[i] = -math.log((i + 0.5) / m)
        low, edge = tail[0], tail[m]
        if tail[m - 1] == low:
            n_equal = 0
            for s in range(n):
                n_equal += row[s] == low
            if n_equal == n:  # A constant: its estimate is exact.
                shapes[u] = 0.0
            continue
        if m < _SHORTEST_TAIL:
            continue
        cutoff = math.exp(np.float64(low) - edge)
        for i in range(m):
            ratios[i] = vmath.exp(np.float64(low) - tail[i])
            excess[i] = ratios[i] - cutoff
        k, sigma = _fit_pareto(excess[:m])

        weights, gains, raw = 0.0, float(n - m), 0.0
        for i in range(m):
            weight = cutoff + sigma / k * (vmath.exp(k * exponentials[i]) - 1.0)
            weight = min(weight, 1.0)
            weights += weight
            gains += weight / ratios[i]
            raw += ratios[i]
        everything = n * math.exp(low - elpd[u])
        body = everything - raw
        if body + weights < 0.1 * everything:  # That difference has lost too many digits.
            body = (n - m) * cutoff
            for s in range(n):
                body += math.exp(np.float64(low) - max(row[s], edge)) - cutoff
        smoothed = low + math.log(gains / (body + weights))
        if math.isfinite(smoothed) and math.isfinite(k):
            elpd[u], shapes[u] = smoothed, k


@simd
def _fit_pareto(x: Floats) -> tuple[float, float]:
    """Shape and scale by Zhang & Stephens (2009), for decreasing x; the shape is shrunk to 0.5."""
    n = len(x)
    size, quartile = 30 + int(math.sqrt(n)), x[n - int(n / 4 + 0.5)]
    if not quartile > 1e-290:
        return math.inf, math.nan
    work = np.zeros((3, size))
    grid, profile, product = work[0], work[1], work[2]
    for g in range(size):
        grid[g] = 1 / x[0] + (1 - np.sqrt(size / (g + 0.5))) / (3 * quartile)

    # A sum of logs is the log of a product: take as many factors at a time as cannot overflow.
    step = min(max(1, int(700 / math.log(max(1 - grid[0] * x[0], 10.0)))), 96)
    for start in range(0, n, step):
        some = x[start : start + step]
        for g in range(size):
            factors, theta = 1.0, grid[g]
            for i in range(len(some)):
                factors *= 1 - theta * some[i]
            product[g] = factors
        for g in range(size):
            profile[g] += vmath.log(product[g]) / n
    for g in range(size):
        profile[g] = n * (vmath.log(-grid[g] / profile[g]) - profile[g])
    best = -math.inf
    for g in range(size):
        best = max(best, profile[g])
    theta = total = k = 0.0
    for g in range(size):
        weight = vmath.exp(profile[g] - best)
        theta += weight * grid[g]
        total += weight
    theta /= total
    for i in range(n):
        k += vmath.log(1 - theta * x[i]) / n
    return (n * k + 5) / (n + 10), -k / theta
