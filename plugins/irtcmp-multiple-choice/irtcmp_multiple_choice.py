"""Thissen and Steinberg's (1984) model for the options of multiple-choice items."""

from typing import Literal

from irtcmp.plugin import Family, Normal, Ops, Parameter, Params, Value


class MultipleChoice(Family):
    """A nominal model with a hidden "don't know" category, whose members guess.

    P(k) = (exp(z[k]) + d[k]) / (1 + sum(exp(z))), where z[k] = score[k] eta + intercept[k] and
    the last option's score is 1. The shares d of the guesses are the softmax of 0 and `lure`;
    with `guessing: equal`, they are all 1 / K, which is Samejima's form.
    """

    kind = "multiple_choice"
    guessing: Literal["free", "equal"] = "free"

    def unsupported(self, n_categories: int) -> str | None:
        return "multiple_choice needs three options or more; use 3pl" if n_categories < 3 else None

    def parameters(self, n_categories: int) -> list[Parameter]:
        top = n_categories - 1
        scores = [k / n_categories for k in range(1, n_categories)]
        return [
            Parameter("score", top, prior=Normal(mean=0.7, sd=1), start=scores),
            Parameter("intercept", n_categories, prior=Normal(sd=2)),
            Parameter("lure", top if self.guessing == "free" else 0, prior=Normal(sd=1)),
        ]

    def log_probs(self, eta: Value, params: Params, ops: Ops) -> list[Value]:
        logits = [a * eta + c for a, c in zip([*params["score"], 1.0], params["intercept"])]
        unknown, *known = ops.log_softmax([0.0, *logits])
        shares = ops.log_softmax([0.0, *(params["lure"] or [0.0] * len(params["score"]))])
        return [ops.logsumexp([chosen, unknown + share]) for chosen, share in zip(known, shares)]
