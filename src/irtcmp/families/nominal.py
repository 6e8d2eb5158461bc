"""The family for categories without a known order."""

from itertools import pairwise

from irtcmp.plugin import Family, Normal, Ops, Parameter, Params, Value


class Nominal(Family):
    """Bock's nominal model: P(k) is proportional to exp(score[k] eta + intercept[k]).

    The first category has score and intercept 0, and the last has score K - 1.
    """

    kind = "nominal"

    def parameters(self, n_categories: int) -> list[Parameter]:
        top = n_categories - 1
        score = Parameter("score", top - 1, prior=Normal(mean=top / 2, sd=top), start=range(1, top))
        return [score, Parameter("intercept", top)]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        return ops.log_softmax([score * eta + d for score, d in _lines(params)])

    def boundaries(self, params: Params) -> list[Value]:
        """Where neighbouring categories are equally likely."""
        return [(c - d) / (t - s) for (s, c), (t, d) in pairwise(_lines(params))]


def _lines(params: Params) -> list[tuple[Value, Value]]:
    """Each category's score and intercept."""
    intercepts = [0.0, *params["intercept"]]
    return list(zip([0.0, *params["score"], len(intercepts) - 1.0], intercepts))
