"""Cumulative families. F is the logistic or the normal distribution function."""

from itertools import accumulate

from irtcmp.families.link import Linked
from irtcmp.kernels.ops import NUMPY
from irtcmp.plugin import DECREASING, POSITIVE, LogNormal, Ops, Parameter, Params, Value


class Graded(Linked):
    """Samejima's graded response model: P(y >= k) = F(eta + intercept[k])."""

    kind = "grm"

    def parameters(self, n_categories: int) -> list[Parameter]:
        return [Parameter("intercept", n_categories - 1, DECREASING)]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        return ops.cumulative(eta, params["intercept"], self.link)


class GradedRatingScale(Linked):
    """Graded rating scale model: P(y >= k) = F(eta - location - threshold[k]).

    All items share the thresholds, which have mean zero and lie `gap` apart. With `scaled`, the
    slope multiplies location and thresholds as well, as in Muraki (1990).
    """

    kind = "grsm"
    scaled: bool = False

    @property
    def uses_slope(self) -> bool:
        return self.scaled

    def parameters(self, n_categories: int) -> list[Parameter]:
        gap = Parameter("gap", n_categories - 2, POSITIVE, LogNormal(sd=1.5), shared=True)
        return [Parameter("location"), gap]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        return ops.cumulative(eta, self._intercepts(params, ops), self.link)

    def intercept_form(self, params: Params) -> Params:
        return {"intercept": self._intercepts(params, NUMPY)}

    def _intercepts(self, params: Params, ops: Ops) -> list[Value]:
        thresholds = [0.0, *accumulate(params["gap"])]
        centre = sum(thresholds) / len(thresholds) - params["location"]
        scale = ops.abs(params["slope"]) if self.scaled else 1.0
        return [scale * (centre - t) for t in thresholds]
