"""The family for categories without a known order."""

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
        intercepts = [0.0, *params["intercept"]]
        scores = [0.0, *params["score"], len(intercepts) - 1.0]
        return ops.log_softmax([score * eta + d for score, d in zip(scores, intercepts)])
