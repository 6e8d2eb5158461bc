"""Log-likelihoods at posterior draws with the traits integrated out, by person or by response."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.likelihood.expansion import Expansion
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.model.model import Floats, Model

# With fewer responses than each of these, the rule is a level finer: the posterior is then wide,
# so a rule's error differs more between draws, and a level costs little.
_CHEAP = 10_000, 1_000
_PROBES = 4  # Draws at which finer rules are tried.
_FINEST = 3
# Draws shift the traits' scale by about 1 / sqrt(persons). Unless the posteriors' variance is this
# many times that shift's, each person's points must follow the draws.
_STEADY = 20
_TOLERANCE = 0.25  # On the total of 1,000 persons.


class Refinement(NamedTuple):
    """What finer rules add to each unit's term, and the error of the total that then remains."""

    offset: Floats
    error: float


class IntegratedLikelihood:
    """For (item, person) `y` and (draw, parameter) `values` from a fit to `n_persons`.

    A coarse rule errs by nearly the same amount at every draw. So it is used for all of them,
    and a few draws measure what finer rules would add. `share` is a `map` that may use threads,
    and threads may share an instance.
    """

    def __init__(
        self,
        model: Model,
        y: NDArray[np.int8],
        values: Floats,
        n_persons: int,
        tick: Callable[[], None],
        share: Callable[..., list[dict[str, Floats]]],
    ) -> None:
        self.values, self._answered, point = values, y.T != MISSING, values.mean(axis=0)
        level = sum(bool(self._answered.sum() <= limit) for limit in _CHEAP)
        self.rule = Marginal(model, y, point, level, tick)
        self._follows = self.rule.on_lines or n_persons * self.rule.width**2 < _STEADY
        self.expansion = Expansion(self.rule, y, point, tick)
        self._rules, self._share = [self.rule], share
        self._probed: dict[tuple[int, str], Floats] = {}
        self._refinements: dict[str, Refinement] = {}

    def terms(self, draw: int, units: Collection[str]) -> dict[str, Floats]:
        """By "person", and by "response" if that is among the `units`, before refinement."""
        return self._terms(self.rule, draw, units)

    def refinement(self, unit: str) -> Refinement:
        if unit not in self._refinements:
            self._refinements[unit] = self._refine(unit)
        return self._refinements[unit]

    def _refine(self, unit: str) -> Refinement:
        tolerance = _TOLERANCE * math.sqrt(len(self._answered) / 1000)
        step, gap = 0, math.inf
        latest = coarse = self._probe(step, unit)
        while gap > tolerance and self.rule.level + step < _FINEST:
            step, earlier = step + 1, latest
            latest = self._probe(step, unit)
            gap = integration_error(earlier.mean(axis=0), latest.mean(axis=0))
        unsure = (latest - coarse).sum(axis=1).std(ddof=1) / math.sqrt(_PROBES)
        return Refinement((latest - coarse).mean(axis=0), math.hypot(gap, unsure))

    def _probe(self, step: int, unit: str) -> Floats:
        """(probe, unit) terms by a rule `step` levels finer. Responses give the persons' too."""
        if (step, unit) not in self._probed:
            if step == len(self._rules):
                self._rules.append(self._rules[-1].finer())
            draws = [k * len(self.values) // _PROBES for k in range(_PROBES)]
            found = self._share(lambda draw: self._terms(self._rules[step], draw, [unit]), draws)
            for each in found[0]:
                self._probed[step, each] = np.array([terms[each] for terms in found])
        return self._probed.pop((step, unit))

    def _terms(self, rule: Marginal, draw: int, units: Collection[str]) -> dict[str, Floats]:
        if self._follows:
            rule = rule.following(self.values[draw])
        if "response" not in units:
            return {"person": rule.loglik(self.values[draw])}
        person, response = rule.pointwise(self.values[draw])
        return {"person": person, "response": response[self._answered]}
