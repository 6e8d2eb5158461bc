"""Climb on a coarse integration rule, and go to finer ones only while they move the maximum.

An error in the rule costs the maximum only its square, so most steps can be cheap ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from irtcmp.backends.em.ascent import Ascent
from irtcmp.backends.em.metric import Metric
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.likelihood.objective import Objective
from irtcmp.model.model import Floats

_ROUND = 20  # Steps before the rule and the metric are laid out anew.
_FINEST_SEARCH, _FINEST = 3, 5


class Search:
    """The way from one start to its maximum.

    Attributes:
        converged: Whether the latest climb reached its top.
    """

    def __init__(self, objective: Objective, rule: Marginal, u: Floats, most_steps: int) -> None:
        self.objective, self.rule, self._most_steps = objective, rule, most_steps
        self.ascent = Ascent(u, partial(objective, rule), Metric(objective, rule, u))
        self.converged = False

    @property
    def values(self) -> Floats:
        return self.objective.values(self.ascent.u)

    def approach(self) -> None:
        """Come near the maximum, on the coarsest rule."""
        self.ascent.climb(1.0, min(_ROUND // 2, self._most_steps))
        self._lay_out(0)
        self._climb(0.01)

    def finish(self, tolerance: float) -> None:
        """Reach a point that the next finer rule would raise by less than about `tolerance`."""
        self._lay_out(0)
        self._climb(tolerance)
        while self.converged and self.rule.level < _FINEST_SEARCH:
            self._lay_out(self.rule.level + 1)
            if self.ascent.promise < 3 * tolerance:
                return
            self._climb(tolerance)

    def _climb(self, tolerance: float) -> None:
        ascent = self.ascent
        while True:
            before = ascent.steps
            self.converged = ascent.climb(tolerance, min(_ROUND, self._most_steps - before))
            if self.converged or ascent.steps < before + _ROUND:
                return
            self._lay_out(self.rule.level)
            ascent.metric = Metric(self.objective, self.rule, ascent.u)

    def _lay_out(self, level: int) -> None:
        self.rule = self.rule.moved(self.values, level)
        self.ascent.move_to(partial(self.objective, self.rule))


class Measured(NamedTuple):
    """A log-likelihood, a bound on its integration error, and the level of its rule."""

    loglik: float
    error: float
    level: int


def measure(rule: Marginal, values: Floats, accuracy: float) -> Measured:
    """Refine the rule until the last two agree within `accuracy`."""
    terms, error = rule.loglik(values), np.inf
    while error > accuracy and rule.level < _FINEST:
        rule = rule.moved(values, rule.level + 1)
        coarse, terms = terms, rule.loglik(values)
        error = 0.5 * integration_error(coarse, terms)
    return Measured(float(terms.sum()), error, rule.level)
