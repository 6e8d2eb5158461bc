"""Log-likelihoods at posterior draws with the traits integrated out, by person or by response."""

import math
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.likelihood.marginal import Marginal, integration_error
from irtcmp.model.directions import item_owners
from irtcmp.model.model import Floats, Model

# With fewer responses than each of these, the rule is a level finer: the posterior is then wide,
# so a rule's error differs more between draws, and a level costs little.
_CHEAP = 10_000, 1_000
_PROBES = 4  # Draws at which finer rules are tried.
_FINEST = 3
_FOLDS = 5  # Sets of items, left out in turn to stand for leaving out each response.
_TOLERANCE = 0.25  # On the total of 1,000 persons.


class Refinement(NamedTuple):
    """What finer rules add to each unit's term, and the error of the total that then remains."""

    offset: Floats
    error: float


class Expansion(NamedTuple):
    """Vectors and matrices whose forms in a draw's offset from the mean explain most of a total."""

    linear: list[Floats]
    quadratic: list[Floats]

    def plus(self, other: "Expansion") -> "Expansion":
        """For both sets of persons."""
        return Expansion(*([a + b for a, b in zip(*pair)] for pair in zip(self, other)))


class IntegratedLikelihood:
    """For (item, person) `y` and (draw, parameter) `values`. Threads may share an instance.

    A coarse rule errs by nearly the same amount at every draw. So it is used for all of them,
    and a few draws measure what finer rules would add.
    """

    def __init__(
        self, model: Model, y: NDArray[np.int8], values: Floats, tick: Callable[[], None]
    ) -> None:
        self.values, self._y, self._tick = values, y, tick
        self._point, self._answered = values.mean(axis=0), y.T != MISSING
        level = sum(bool(self._answered.sum() <= limit) for limit in _CHEAP)
        self.rule = Marginal(model, y, self._point, level, tick)
        self._rules = [self.rule]
        self._probed: dict[tuple[int, str], Floats] = {}
        self._refinements: dict[str, Refinement] = {}

    def terms(self, draw: int, units: Collection[str]) -> dict[str, Floats]:
        """By "person", and by "response" if that is among the `units`, before refinement."""
        return self._terms(self.rule, draw, units)

    def refinement(self, unit: str) -> Refinement:
        if unit not in self._refinements:
            self._refinements[unit] = self._refine(unit)
        return self._refinements[unit]

    def expansion(self, unit: str, hessian: bool) -> Expansion:
        """The gradient and the cross-product of the persons' scores come first.

        With few persons that product is far from the Hessian, and `hessian` adds what tells them
        apart. Responses add the same two for the scores of each fold, given the other folds.
        """
        scores, model = self.rule.scores(self._point), self.rule.model
        linear, quadratic = [scores.sum(axis=0)], [scores.T @ scores]
        if hessian:
            quadratic.append(self._between_items)
        if unit == "response":
            linear.append(np.zeros(model.n_free))
            quadratic.append(np.zeros((model.n_free,) * 2))
            places = np.arange(model.n_items)
            folds = (places + places // _FOLDS) % _FOLDS  # Scales may be in blocks or interleaved.
            for fold in np.unique(folds):
                others = self._y.copy()
                others[folds == fold] = MISSING
                rule = Marginal(model, others, self._point, 0, self._tick)
                own = scores - rule.scores(self._point)
                linear[-1] += own.sum(axis=0)
                quadratic[-1] += own.T @ own
        return Expansion(linear, quadratic)

    @cached_property
    def _between_items(self) -> Floats:
        owners = item_owners(self.rule.model)
        coarsest = self.rule.moved(self._point, 0, np.inf)
        return coarsest.missing_information(self._point) * (owners[:, None] != owners)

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
            found = [self._terms(self._rules[step], draw, [unit]) for draw in draws]
            for each in found[0]:
                self._probed[step, each] = np.array([terms[each] for terms in found])
        return self._probed.pop((step, unit))

    def _terms(self, rule: Marginal, draw: int, units: Collection[str]) -> dict[str, Floats]:
        if "response" not in units:
            return {"person": rule.loglik(self.values[draw])}
        person, response = rule.pointwise(self.values[draw])
        return {"person": person, "response": response[self._answered]}
