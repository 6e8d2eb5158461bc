"""Adjacent-category families."""

from dataclasses import replace
from itertools import accumulate

from irtcmp.plugin import Family, Normal, Ops, Parameter, Params, Value


class GeneralizedPartialCredit(Family):
    """Generalized partial credit model: log(P(k) / P(k - 1)) = eta - location - step[k].

    The steps sum to zero, so the last one is not a parameter.
    """

    kind = "gpcm"

    def parameters(self, n_categories: int) -> list[Parameter]:
        return [Parameter("location"), Parameter("step", n_categories - 2, prior=Normal(sd=10))]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        return ops.adjacent(eta, self.boundaries(params))

    def boundaries(self, params: Params) -> list[Value]:
        """Where neighbouring categories are equally likely."""
        return [params["location"] + step for step in [*params["step"], -sum(params["step"])]]

    def intercept_form(self, params: Params) -> Params:
        """P(k) is proportional to exp(k eta + intercept[k])."""
        return {"intercept": [-total for total in accumulate(self.boundaries(params))]}


class PartialCredit(GeneralizedPartialCredit):
    """Masters' partial credit model: the GPCM with slopes of 1 and free trait variances."""

    kind = "pcm"
    slopes = "unit"


class RatingScale(PartialCredit):
    """Andrich's rating scale model: the partial credit model with steps that all items share."""

    kind = "rsm"

    def parameters(self, n_categories: int) -> list[Parameter]:
        location, step = super().parameters(n_categories)
        return [location, replace(step, shared=True)]
