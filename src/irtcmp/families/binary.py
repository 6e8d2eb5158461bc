"""Families for right-or-wrong items. F is the logistic or the normal distribution function."""

from irtcmp.families.link import Linked
from irtcmp.plugin import UNIT, Beta, Ops, Parameter, Params, Value


class TwoPL(Linked):
    """Two-parameter model: P(y = 1) = F(eta + intercept)."""

    kind = "2pl"

    def unsupported(self, n_categories: int) -> str | None:
        if n_categories != 2:
            return f"{self.kind} is for binary items; use grm, gpcm or pcm, or score it by a key"
        return None

    def parameters(self, n_categories: int) -> list[Parameter]:
        return [Parameter("intercept")]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        return ops.cumulative(eta, [params["intercept"]], self.link)

    def intercept_form(self, params: Params) -> Params:
        return {**params, "intercept": [params["intercept"]]}


class OnePL(TwoPL):
    """One-parameter model: the 2PL with one common slope per factor."""

    kind = "1pl"
    slopes = "equal"


class Rasch(TwoPL):
    """Rasch model: the 2PL with slopes of 1 and free trait variances."""

    kind = "rasch"
    slopes = "unit"


class ThreePL(TwoPL):
    """Three-parameter model: P(y = 1) = guessing + (1 - guessing) F(eta + intercept)."""

    kind = "3pl"

    def parameters(self, n_categories: int) -> list[Parameter]:
        guessing = Parameter("guessing", constraint=UNIT, prior=Beta(a=2, b=8), start=0.15)
        return [*super().parameters(n_categories), guessing]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        guessing, x = params["guessing"], eta + params["intercept"]
        right = guessing + (1.0 - guessing) * ops.cdf(x, self.link)
        return [ops.log1p(-guessing) + ops.log_cdf(-x, self.link), ops.log(right)]
