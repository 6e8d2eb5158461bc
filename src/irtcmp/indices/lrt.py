"""The likelihood ratio test of nested models."""

from pydantic import Field

from irtcmp.indices.penalised import AtMaximum
from irtcmp.likelihood.nesting import Nesting, embed, nesting
from irtcmp.plugin import Fit, PairTest, Run, Test, difference

_BOUNDARY = (
    "Approximate: {smaller} lies on the boundary of {larger}, or leaves some of its parameters "
    "unidentified, so the statistic is not quite chi-square."
)
_LOWER = "{larger} ended below {smaller}, which it contains, so its fit is not at the maximum."


class LikelihoodRatio(AtMaximum, PairTest):
    """Likelihood ratio tests of all nested pairs. A model's own value is its deviance.

    Attributes:
        alpha: The larger model is favoured if p is below it; otherwise the smaller is.
    """

    kind = "lrt"
    alpha: float = Field(0.05, gt=0, lt=1)

    def penalty(self, n_persons: int) -> float:
        return 0.0

    def test(self, first: Fit, second: Fit, run: Run) -> Test | None:
        """The result names the smaller model first."""
        from scipy.special import chdtrc

        if (pair := nested_pair(first, second)) is None:
            return None
        smaller, larger, nested = pair
        gap = difference(self, self.compute(smaller, run), self.compute(larger, run))
        statistic, df = max(gap.value, 0.0), larger.n_parameters - smaller.n_parameters
        p_value = float(chdtrc(df, statistic))
        notes = [] if nested.regular else [_BOUNDARY]
        if gap.value < -0.1 - 2 * (gap.integration_error or 0.0):
            notes.append(_LOWER)
        names = {"smaller": smaller.model.name, "larger": larger.model.name}
        return Test(
            first=names["smaller"],
            second=names["larger"],
            statistic=statistic,
            p_value=p_value,
            df=df,
            favours=names["larger" if p_value < self.alpha else "smaller"],
            note=" ".join(note.format(**names) for note in notes) or None,
            details={"approximate": not nested.regular},
        )


def nested_pair(first: Fit, second: Fit) -> tuple[Fit, Fit, Nesting] | None:
    """The smaller and the larger, if one model nests the other, at its estimate too."""
    smaller, larger = sorted((first, second), key=lambda fit: fit.n_parameters)
    nested = nesting(smaller.model, larger.model)
    if nested is None or embed(smaller.model, smaller.point, larger.model) is None:
        return None
    return smaller, larger, nested
