"""Estimates and intervals for any function of the parameters, from draws or from a maximum."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from irtcmp.fits.fit import Fit
from irtcmp.fits.solution import Solution, solve
from irtcmp.model.model import Floats

Quantities: TypeAlias = Callable[[Floats, Solution], Floats]
"""(..., free parameter) values and their solution -> (..., quantity)."""

Z95 = 1.959963984540054
_STEP = 1e-4
_AT_ONCE = 256  # Parameters, in differences.


def summarise(
    fit: Fit, quantities: Quantities, errors: bool, median: bool = False
) -> dict[str, Floats]:
    """The columns `estimate`, `sd`, `lower` and `upper`. A maximum's are by the delta method."""
    draws = quantities(fit.estimate.values, fit.solution)
    draws = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    if fit.sampled:
        lower, middle, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
        estimate = middle if median else draws.mean(axis=0)
        sd = (draws - draws[0]).std(axis=0, ddof=1)  # Exactly zero for a fixed quantity.
    else:
        estimate = draws[0]
        sd = _standard_errors(fit, quantities) if errors else np.full(len(estimate), np.nan)
        lower, upper = estimate - Z95 * sd, estimate + Z95 * sd
    return {"estimate": estimate, "sd": sd, "lower": lower, "upper": upper}


def _standard_errors(fit: Fit, quantities: Quantities) -> Floats:
    """NaN for a quantity that depends on a parameter without one."""
    model, columns = fit.model, []
    for first in range(0, model.n_free, _AT_ONCE):
        steps = _STEP * np.eye(min(_AT_ONCE, model.n_free - first), model.n_free, first)
        values = fit.point + np.stack([steps, -steps])
        above, below = quantities(values, solve(model, values))
        columns.append((above - below) / (2 * _STEP))
    jacobian = np.concatenate(columns)
    variance = (np.nan_to_num(fit.covariance) @ jacobian * jacobian).sum(axis=0)
    unknown = (jacobian[np.isnan(fit.covariance.diagonal())] != 0).any(axis=0)
    return np.where(unknown, np.nan, np.sqrt(variance.clip(min=0)))
