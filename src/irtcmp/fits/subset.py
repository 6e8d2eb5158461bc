"""Average something costly over a few of the draws, nearly as well as over all of them.

Most of the variation in a predictive index comes from how far a draw lies from the posterior
mean. Measures of that distance are cheap for every draw, so they serve as control variates.
"""

import math
from typing import NamedTuple

import numpy as np

from irtcmp.fits.convergence import mean_error
from irtcmp.model.model import Floats, Ints


class Subset(NamedTuple):
    """The `positions` taken from every chain, and (chain, draw, control) values at all draws."""

    positions: Ints
    controls: Floats

    @property
    def shortfall(self) -> float:
        """1 / (draws taken) - 1 / (all draws)."""
        n_chains, length, _ = self.controls.shape
        return (1 / len(self.positions) - 1 / length) / n_chains

    def extrapolate(self, series: Floats) -> tuple[float, float, float]:
        """What to add to the mean of `series` to stand for all draws, and two Monte Carlo errors.

        The first is that of the result; the second is the part that using all draws would leave.
        """
        centred = self.controls - self.controls.mean(axis=(0, 1))
        own = centred[:, self.positions].reshape(len(series), -1)
        slopes, _, rank, _ = np.linalg.lstsq(own - own.mean(axis=0), series - series.mean())
        residuals = (series - own @ slopes).reshape(len(centred), -1, 1)
        # Fitting the slopes makes the residuals smaller, and the estimate less sure.
        inflation = len(own) / (len(own) - int(rank))
        floor = float(mean_error((centred @ slopes)[..., None])[0])
        error = math.hypot(floor, inflation * mean_error(residuals)[0])
        return float(-own.mean(axis=0) @ slopes), error, floor


def spread_positions(n_draws: int, count: int) -> Ints:
    """`count` of a chain's draws, well apart. A larger count includes those of a smaller one."""
    bits = np.arange(max(n_draws - 1, 1).bit_length())
    fractions = (np.arange(2 ** len(bits))[:, None] >> bits & 1) @ 0.5 ** (bits + 1)
    positions = (fractions * n_draws).astype(np.intp)
    firsts = np.sort(np.unique(positions, return_index=True)[1])
    return np.sort(positions[firsts[:count]])


def precision(offsets: Floats) -> Floats:
    """The inverse covariance of centred (draw, parameter) `offsets`, with correlations shrunk."""
    n, size = offsets.shape
    sds = offsets.std(axis=0).clip(min=1e-100)
    standard = offsets / sds
    return np.linalg.inv(standard.T @ standard / n + size / n * np.eye(size)) / np.outer(sds, sds)
