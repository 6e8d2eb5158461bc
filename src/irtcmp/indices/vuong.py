"""Vuong's (1989) tests of two maximum likelihood fits, neither of which nests the other."""

import math
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from irtcmp.indices.lrt import nested_pair
from irtcmp.indices.penalised import AIC, BIC, AtMaximum
from irtcmp.likelihood.information import covariance
from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.model import Floats
from irtcmp.plugin import Fit, PairTest, Run, Test, difference

_SAME = 1e-3  # An SD of the persons' log-likelihood ratios that is only numerical error.
_ALIKE = "The data cannot tell these models apart (distinguishability test, p = {:.3f})."


class _Persons(NamedTuple):
    """Their log-likelihoods, and their scores in coordinates where the information is I."""

    loglik: Floats
    scores: Floats


_KNOWN: WeakKeyDictionary[Fit, _Persons] = WeakKeyDictionary()


class Vuong(AtMaximum, PairTest):
    """Vuong's tests of all pairs that are not nested. A model's own value is its deviance.

    Attributes:
        alpha: A model is favoured if both tests' p-values are below it.
        correction: The penalty by which the log-likelihood ratio is adjusted for parameters.
    """

    kind = "vuong"
    alpha: float = Field(0.05, gt=0, lt=1)
    correction: Literal["aic", "bic", "none"] = "aic"

    @property
    def label(self) -> str:
        return "Vuong's test"

    def penalty(self, n_persons: int) -> float:
        return 0.0

    def test(self, first: Fit, second: Fit, run: Run) -> Test | None:
        """The statistic is z, positive if the first model is the closer to the truth."""
        if nested_pair(first, second):
            return None
        index = {"aic": AIC(), "bic": BIC(), "none": self}[self.correction]
        lead = difference(index, index.compute(first, run), index.compute(second, run)).advantage
        a, b = _persons(first, run), _persons(second, run)
        n, variance = len(a.loglik), float(np.var(a.loglik - b.loglik))
        z, p_alike = 0.0, 1.0
        if variance > _SAME**2:
            z, p_alike = (
                lead / 2 / math.sqrt(n * variance),
                _p_alike(n * variance, a.scores, b.scores),
            )
        p_value, names = math.erfc(abs(z) / math.sqrt(2)), (first.model.name, second.model.name)
        return Test(
            *names,
            statistic=z,
            p_value=p_value,
            favours=names[z < 0] if max(p_value, p_alike) < self.alpha else None,
            note=None if p_alike < self.alpha else _ALIKE.format(p_alike),
            details={"omega_squared": variance, "distinguishability_p": p_alike},
        )


def _persons(fit: Fit, run: Run) -> _Persons:
    """A parameter without a standard error, as on a boundary, is taken as fixed."""

    def tick() -> None:
        run.progress("Vuong's test", None)

    if fit not in _KNOWN:
        rule = Marginal(fit.model, fit.y, fit.point, 1, tick)
        spread = np.nan_to_num(
            covariance(fit.model, fit.responses, fit.estimate, tick, observed=True)
        )
        roots, axes = np.linalg.eigh(spread)
        whitened = rule.scores(fit.point) @ (axes * np.sqrt(roots.clip(min=0.0)))
        _KNOWN[fit] = _Persons(rule.loglik(fit.point), whitened)
    return _KNOWN[fit]


def _p_alike(statistic: float, first: Floats, second: Floats) -> float:
    """If both models give each person the same likelihood, n times the ratios' variance is a sum
    of chi-squares weighted by the squared eigenvalues of Vuong's W. A chi-square with the same
    first three moments (Pearson, 1959) gives its tail."""
    from scipy.special import chdtrc

    w = np.hstack([first, second]).T @ np.hstack([first, -second])
    weights = np.abs(np.linalg.eigvals(w)) ** 2
    mean, squares, cubes = (float(np.sum(weights**power)) for power in (1, 2, 3))
    df = squares**3 / cubes**2
    return float(chdtrc(df, max((statistic - mean) * math.sqrt(df / squares) + df, 0.0)))
