"""M2 and its forms for polytomous items, with the fit indices that follow from them."""

from typing import Literal

import numpy as np

from irtcmp.indices.m2.covariance import overlap, person_covariance, trait_rules
from irtcmp.indices.m2.moments import Moments
from irtcmp.likelihood.margins import observed_pairs
from irtcmp.model.model import Floats
from irtcmp.plugin import Fit, Index, IndexValue, InputError, Model, Product, Run

MOST_ITEMS = 120  # The covariance matrix grows as the fourth power of the number of items.


class M2(Index):
    """A chi-square test of the model against the margins of items and item pairs.

    With residuals e, their covariance X and the Jacobian D of the expected margins, it is the
    smallest (e - D b)' inv(X) (e - D b) over b. Both forms take one product moment per pair.
    `C2` (Cai & Monroe, 2014) adds each item's proportions, and `M2*` (Cai & Hansen, 2013) only
    its mean. On binary items both are the M2 of Maydeu-Olivares & Joe (2005).
    """

    kind = "m2"
    scale = "absolute"
    statistic: Literal["C2", "M2*"] = "C2"

    @property
    def needs(self) -> frozenset[Product]:
        return frozenset({"maximum"})

    def unsupported(self, model: Model) -> str | None:
        n = model.n_items
        if n > MOST_ITEMS:
            return f"m2 takes up to {MOST_ITEMS} items, not {n}; read the fit's residuals instead"
        singles = n if self.statistic == "M2*" else sum(len(c) - 1 for c in model.categories)
        return self._saturated(singles + n * (n - 1) // 2, model)

    def compute(self, fit: Fit, run: Run) -> IndexValue:
        moments = Moments(fit.model, fit.point, fit.y, collapsed=self.statistic == "M2*")
        if reason := self._saturated(moments.size, fit.model):
            raise InputError(reason)
        residual, shared = moments.observed - moments.expected, overlap(moments, run)
        # An exploratory model has more columns than directions: turning it moves no margin.
        directions = np.linalg.svd(moments.jacobian(), full_matrices=False)[0][
            :, : fit.n_parameters
        ]
        covariances = [
            person_covariance(moments, *rule, run) * shared
            for rule in trait_rules(fit.model, fit.point)
        ]
        value = _quadratic_form(residual, directions, (covariances[0] + covariances[-1]) / 2)
        error = None
        if len(covariances) > 1:
            run.progress("the error of integration", None)
            error = abs(_quadratic_form(residual, directions, covariances[0]) - value)

        df = moments.size - fit.n_parameters
        figures = {name: float(x) for name, x in _fit_indices(moments, value, df).items()}
        details = {"statistic": self.statistic, "df": df, **figures}
        return IndexValue(value, integration_error=error, details=details)

    def _saturated(self, n_moments: int, model: Model) -> str | None:
        if n_moments > model.n_parameters:
            return None
        return (
            f"{self.statistic} has no degrees of freedom: the model has {model.n_parameters} "
            f"parameters, and the items give {n_moments} margins"
        )


def _quadratic_form(residual: Floats, directions: Floats, covariance: Floats) -> float:
    from scipy.linalg import solve_triangular

    lower = np.linalg.cholesky(covariance)
    white = solve_triangular(lower, np.column_stack([directions, residual]), lower=True)
    return float(np.linalg.qr(white).R[-1, -1] ** 2)


def _fit_indices(moments: Moments, value: float, df: int) -> dict[str, float]:
    """The sample size is that of the average pair. RMSEA's interval is a 90% one."""
    from scipy.special import chdtr, chdtrc, chndtrinc

    pairs, counted = observed_pairs(moments.y), (moments.first, moments.second)
    n, observed = pairs.n[counted], pairs.correlation[counted]
    sd = np.sqrt([item.variance for item in moments.series])
    expected = moments.expected[moments.pairs] / np.outer(sd, sd)[counted]
    excess = max(value - df, 0.0)
    lower, upper = (chndtrinc(value, df, p) if chdtr(df, value) > p else 0 for p in (0.95, 0.05))
    # For independent items only the pairs misfit, and their residuals are uncorrelated.
    null_excess = np.nansum(n * observed**2 - 1)
    return {
        "p_value": chdtrc(df, value),
        "rmsea": np.sqrt(excess / (df * (n.mean() - 1))),
        "rmsea_lower": np.sqrt(lower / (df * n.mean())),
        "rmsea_upper": np.sqrt(upper / (df * n.mean())),
        "srmsr": np.sqrt(np.nanmean((observed - expected) ** 2)),
        "cfi": 1 - excess / max(null_excess, excess) if excess else 1.0,
    }
