"""Rank-normalised R-hat and effective sample sizes (Vehtari et al., 2021), for many parameters.

A sampler asks for these between stretches of draws, so all parameters are handled at once.
"""

from typing import NamedTuple

import numpy as np

from irtcmp.model.model import Floats, Model

MOST_RHAT = 1.01
LEAST_ESS = 400


class Convergence(NamedTuple):
    """Per parameter, R-hat (the larger of bulk and tail) and the bulk effective sample size."""

    rhat: Floats
    ess: Floats

    @property
    def passed(self) -> bool:
        return bool(self.rhat.max() <= MOST_RHAT and self.ess.min() >= LEAST_ESS)

    def problem(self, model: Model) -> str | None:
        worst, slowest = np.argmax(self.rhat), np.argmin(self.ess)
        faults = []
        if not self.rhat[worst] <= MOST_RHAT:
            faults.append(f"R-hat is {self.rhat[worst]:.3f} for {model.labels[worst]}")
        if not self.ess[slowest] >= LEAST_ESS:
            faults.append(
                f"the effective sample size is {self.ess[slowest]:.0f} for {model.labels[slowest]}"
            )
        return f"The chains have not converged: {', and '.join(faults)}." if faults else None


def convergence(draws: Floats) -> Convergence:
    """From (chain, draw, parameter). Too few draws, or draws that never move, fail both tests."""
    if draws.shape[1] < 8:
        return Convergence(np.full(draws.shape[2], np.inf), np.zeros(draws.shape[2]))
    halves = _halves(draws)
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    with np.errstate(invalid="ignore", divide="ignore"):
        rhat, ess = np.maximum(_rhat(bulk), _rhat(tails)), _ess(bulk)
    moved = (np.ptp(halves, axis=2) > 0).all(axis=1)
    return Convergence(np.where(moved, rhat, np.inf), np.where(moved, ess, 0.0))


def mean_error(draws: Floats) -> Floats:
    """The Monte Carlo standard error of each parameter's mean, from (chain, draw, parameter)."""
    if draws.shape[1] < 8:
        return np.full(draws.shape[2], np.nan)
    sd = draws.std(axis=(0, 1), ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(sd > 0, sd / np.sqrt(_ess(_halves(draws))), 0.0)


def _halves(draws: Floats) -> Floats:
    """(parameter, half of a chain, draw)."""
    n = draws.shape[1] // 2
    return np.ascontiguousarray(np.concatenate([draws[:, :n], draws[:, -n:]]).transpose(2, 0, 1))


def _normal_scores(x: Floats) -> np.ndarray:
    from scipy.special import ndtri

    flat = x.reshape(len(x), -1)
    n = flat.shape[1]
    scores = np.empty(flat.shape, np.float32)
    quantiles = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    np.put_along_axis(scores, flat.argsort(axis=1), quantiles, axis=1)
    return scores.reshape(x.shape)


def _variances(x: Floats) -> tuple[Floats, Floats]:
    """The mean variance within chains, and the pooled estimate that adds that between them."""
    n, within = x.shape[2], x.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (n - 1) / n + x.mean(axis=2).var(axis=1, ddof=1)


def _rhat(x: Floats) -> Floats:
    within, pooled = _variances(x)
    return np.sqrt(pooled / within)


def _ess(x: Floats) -> Floats:
    """By Geyer's initial monotone sequence of summed pairs of autocorrelations."""
    from scipy import fft

    n, total = x.shape[2], x[0].size
    size = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft((x - x.mean(axis=2, keepdims=True)).astype(np.float32), size)
    autocovariance = fft.irfft((np.abs(spectrum) ** 2).mean(axis=1), size)[:, : n - n % 2] / n
    within, pooled = _variances(x)
    rho = 1 - (within[:, None] - autocovariance) / pooled[:, None]
    rho[:, 0] = 1.0
    pairs = np.minimum.accumulate(rho[:, 0::2] + rho[:, 1::2], axis=1)
    ended = (pairs > 0).sum(axis=1).clip(max=pairs.shape[1] - 1)
    last = rho[np.arange(len(rho)), 2 * ended].clip(min=0)
    time = 2 * pairs.clip(min=0).sum(axis=1) - 1 + last
    return total / time.clip(min=1 / np.log10(total))
