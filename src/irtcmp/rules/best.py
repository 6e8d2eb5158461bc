"""The rule that asks for no margin."""

from collections.abc import Sequence

from irtcmp.plugin import Candidate, Index, Rule, Verdict, difference, to_deviance
from irtcmp.rules.wording import described, trivial_verdict


class Best(Rule):
    """The model with the best value, however small its lead."""

    kind = "best"

    def decide(self, index: Index, candidates: Sequence[Candidate]) -> Verdict:
        if verdict := trivial_verdict(index, candidates):
            return verdict
        sign = to_deviance(index.scale)
        first, second, *_ = sorted(candidates, key=lambda c: (sign * c.result.value, c.name))
        gap = difference(index, first.result, second.result)
        if gap.value == 0:
            return Verdict(None, f"{index.label} is the same for {first.name} and {second.name}.")
        reason = (
            f"{index.label} is best for {first.name}: it leads {second.name} by {described(gap)}."
        )
        if abs(gap.value) <= 2 * (gap.mcse or 0.0):
            reason += " Another seed could reverse that."
        return Verdict(first.name, reason)
