"""Climb on a coarse integration rule, and go to finer ones only while they move the maximum.

An error in the rule costs the maximum only its square, so most steps can be cheap ones.
"""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from irtcmp.backends.em.ascent import Ascent
from irtcmp.backends.em.diagnosis import runaway_slopes
from irtcmp.backends.em.metric import Metric
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.likelihood.objective import Objective
from irtcmp.model.model import Floats

_ROUND = 20  # Steps before the rule and the metric are laid out anew.
_SLACK = 0.25  # How far a value may move from where the rule was laid out.
_FINEST_SEARCH, _FINEST = 3, 5


class Measured(NamedTuple):
    """A log-likelihood, its integration error, and the level of its rule."""

    loglik: float
    error: float
    level: int


class Search:
    """The way from one start to its maximum.

    Attributes:
        converged: Whether the latest climb reached its top.
    """

    def __init__(self, objective: Objective, rule: Marginal, u: Floats, most_steps: int) -> None:
        self.objective, self.rule, self._most_steps = objective, rule, most_steps
        self.metric = Metric(objective, rule, u)
        self.ascent = Ascent(u, self._following, self.metric)
        self.converged = False

    @property
    def values(self) -> Floats:
        return self.objective.values(self.ascent.u)

    def approach(self, tolerance: float) -> None:
        """Climb on the coarsest rule. It follows the long first steps, and then holds still."""
        self.ascent.climb(1.0, min(_ROUND // 2, self._most_steps))
        self._lay_out(0)
        self.climb(tolerance)

    def rival(self, u: Floats, tolerance: float) -> Floats:
        """Where another search, from `u`, comes to rest."""
        rule = self.rule.moved(self.objective.values(u), 0)
        other = Search(self.objective, rule, u, min(2 * _ROUND, self._most_steps))
        other.approach(tolerance)
        return other.ascent.u

    def height_at(self, u: Floats) -> float:
        return self.objective(self.rule.moved(self.objective.values(u), 0, _SLACK), u)[0]

    def jump(self, u: Floats) -> None:
        """Go on from `u`."""
        self.ascent.u = u
        self._lay_out(0)

    def refine(self, tolerance: float) -> None:
        """Reach a point that the next finer rule would raise by less than about `tolerance`."""
        while self.converged and self.rule.level < _FINEST_SEARCH:
            self._lay_out(self.rule.level + 1)
            if (promise := self.ascent.promise) > 3 * tolerance:
                self.climb(tolerance)
            if promise < 30 * tolerance:  # A level does away with nine tenths of it, or more.
                return

    def measure(self, accuracy: float) -> Measured:
        """Refine the rule until the error, taken as half of the last change, is small enough."""
        values, level = self.values, max(self.rule.level - 1, 0)
        terms, error = self.rule.moved(values, level, _SLACK).loglik(values), np.inf
        while error > accuracy and level < _FINEST:
            level += 1
            coarse, terms = terms, self.rule.moved(values, level, _SLACK).loglik(values)
            error = 0.5 * integration_error(coarse, terms)
        return Measured(float(terms.sum()), error, level)

    def climb(self, tolerance: float) -> None:
        """Go to the top of the present rule."""
        ascent = self.ascent
        while True:
            before = ascent.steps
            self.converged = ascent.climb(tolerance, min(_ROUND, self._most_steps - before))
            if self.converged or not before + _ROUND <= ascent.steps < self._most_steps:
                return
            if runaway_slopes(self.objective.model, self.values):
                tolerance = max(tolerance, 0.003)  # There is no top to be exact about.
            self._lay_out(self.rule.level)
            ascent.metric = self.metric = Metric(self.objective, self.rule, ascent.u)

    def _following(self, u: Floats) -> tuple[float, Floats]:
        with suppress(np.linalg.LinAlgError):
            self.rule = self.rule.moved(self.objective.values(u), 0, _SLACK)
        return self.objective(self.rule, u)

    def _lay_out(self, level: int) -> None:
        self.rule = self.rule.moved(self.values, level, _SLACK)
        self.ascent.move_to(partial(self.objective, self.rule))
