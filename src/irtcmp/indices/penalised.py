"""The maximum of the marginal likelihood, with a penalty per parameter."""

import math
from abc import abstractmethod

from irtcmp.plugin import Fit, Index, IndexValue, InputError, Product, Run


class AtMaximum(Index):
    """An index of a maximum likelihood fit."""

    @property
    def needs(self) -> frozenset[Product]:
        return frozenset({"maximum"})

    def compute(self, fit: Fit, run: Run) -> IndexValue:
        """The deviance, -2 log L, plus the penalty."""
        if fit.loglik is None:
            raise InputError(f"{self.kind} needs a maximum likelihood; {fit.backend} gave none")
        error = fit.estimate.loglik_error
        return IndexValue(
            value=-2 * fit.loglik + fit.n_parameters * self.penalty(fit.responses.n_persons),
            integration_error=None if error is None else 2 * error,
            digest=fit.responses.digest,
        )

    @abstractmethod
    def penalty(self, n_persons: int) -> float:
        """What one parameter costs."""


class AIC(AtMaximum):
    """Akaike's information criterion: 2 per parameter."""

    kind = "aic"

    @property
    def priority(self) -> int:
        return 2  # In small samples, BIC too often takes a simpler model than the true one.

    def penalty(self, n_persons: int) -> float:
        return 2.0


class BIC(AtMaximum):
    """Schwarz's Bayesian information criterion: log N per parameter."""

    kind = "bic"

    def penalty(self, n_persons: int) -> float:
        return math.log(n_persons)


class SABIC(AtMaximum):
    """Sclove's sample-size adjusted BIC: log((N + 2) / 24) per parameter."""

    kind = "sabic"

    def penalty(self, n_persons: int) -> float:
        return math.log((n_persons + 2) / 24)


class HQ(AtMaximum):
    """Hannan and Quinn's criterion: 2 log log N per parameter."""

    kind = "hq"

    def penalty(self, n_persons: int) -> float:
        return 2 * math.log(math.log(n_persons))
