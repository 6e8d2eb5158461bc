"""Log-likelihoods at posterior draws with the traits integrated out, by person or by response."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.model.model import Floats, Model

_CHEAP = 10_000  # With so few responses the posterior is wide, and a finer rule costs little.
_PROBES = 4  # Draws at which finer rules are tried.
_FINEST = 3
_TOLERANCE = 0.25  # On the total of 1,000 persons.


class Refinement(NamedTuple):
    """What finer rules add to each unit's term, and the error of the total that then remains."""

    offset: Floats
    error: float


class IntegratedLikelihood:
    """For (item, person) `y` and (draw, parameter) `values`. Threads may share an instance.

    A coarse rule errs by nearly the same amount at every draw. So it is used for all of them,
    and a few draws measure what finer rules would add.
    """

    def __init__(
        self, model: Model, y: NDArray[np.int8], values: Floats, tick: Callable[[], None]
    ) -> None:
        self.values, self._answered = values, y.T != MISSING
        level = 1 if self._answered.sum() <= _CHEAP else 0
        self.rule = Marginal(model, y, values.mean(axis=0), level, tick)
        self._refinements: dict[str, Refinement] = {}

    def terms(self, draw: int, units: Collection[str]) -> dict[str, Floats]:
        """By "person", and by "response" if that is among the `units`, before refinement."""
        return self._terms(self.rule, draw, units)

    def refinement(self, unit: str) -> Refinement:
        if unit not in self._refinements:
            self._refinements[unit] = self._refine(unit)
        return self._refinements[unit]

    def _refine(self, unit: str) -> Refinement:
        probes = [k * len(self.values) // _PROBES for k in range(_PROBES)]
        tolerance = _TOLERANCE * math.sqrt(len(self._answered) / 1000)
        rule, gap = self.rule, math.inf
        latest = coarse = np.array([self._terms(rule, draw, [unit])[unit] for draw in probes])
        while gap > tolerance and rule.level < _FINEST:
            rule, earlier = rule.finer(), latest
            latest = np.array([self._terms(rule, draw, [unit])[unit] for draw in probes])
            gap = integration_error(earlier.mean(axis=0), latest.mean(axis=0))
        unsure = (latest - coarse).sum(axis=1).std(ddof=1) / math.sqrt(_PROBES)
        return Refinement((latest - coarse).mean(axis=0), math.hypot(gap, unsure))

    def _terms(self, rule: Marginal, draw: int, units: Collection[str]) -> dict[str, Floats]:
        if "response" not in units:
            return {"person": rule.loglik(self.values[draw])}
        person, response = rule.pointwise(self.values[draw])
        return {"person": person, "response": response[self._answered]}
