"""The index and the rule of the plugin tutorial."""

import math

from irtcmp.plugin import Index, IndexValue, Rule, Verdict


class CAIC(Index):
    """Bozdogan's consistent AIC: the deviance, plus 1 + log N for each parameter."""

    kind = "caic"
    needs = frozenset({"maximum"})

    def compute(self, fit, run):
        cost = 1 + math.log(fit.responses.n_persons)
        return IndexValue(-2 * fit.loglik + cost * fit.n_parameters)


class Margin(Rule):
    """The best model wins only if it leads by `lead` on the deviance scale."""

    kind = "margin"
    lead: float = 10.0

    def decide(self, index, candidates):
        to_deviance = -2 if index.scale == "log" else 1
        best, *others = sorted((to_deviance * c.result.value, c.name) for c in candidates)
        if others and others[0][0] - best[0] < self.lead:
            return Verdict(None, f"No model leads on {index.label} by {self.lead:g}.")
        return Verdict(best[1], f"{best[1]} leads on {index.label} by {self.lead:g} or more.")
