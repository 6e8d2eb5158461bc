"""Indices of a posterior's predictive accuracy. Equations are those of Fujimoto & Falk (2024)."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from irtcmp.indices.psis import k_threshold, leave_one_out
from irtcmp.plugin import Block, Focus, IndexValue, PointwiseIndex, Sample, Terms, to_deviance

_ALL_FOCI: tuple[Focus, ...] = ("conditional", "integrated", "marginal")
_STEADINESS = {"conditional": 0, "marginal": 1, "integrated": 2}
_HIGH_K = 0.7
_MOST_HIGH_K = 0.05  # The share of units. A few among thousands move a total very little.


class DIC(PointwiseIndex):
    """Deviance information criterion: twice the mean deviance, less that at the posterior mean."""

    kind = "dic"
    threshold: ClassVar[float | None] = 10.0

    @property
    def priority(self) -> int:
        return 0  # It favours nested models even where they are false.

    def pointwise(self, block: Block) -> Terms:
        mean = block.moments.mean
        return Terms(-2 * mean.value, -2 * mean.influence)

    def summarise(self, terms: Terms, sample: Sample) -> IndexValue:
        assert sample.plug_in is not None
        at_mean = sample.plug_in()
        assert terms.influence is not None and at_mean.influence is not None
        result = sample.total(
            Terms(2 * (terms.value + at_mean.value), 2 * (terms.influence + at_mean.influence))
        )
        n_effective = result.value / 2 + float(at_mean.value.sum())
        details = {**result.details, "mean_deviance": result.value - n_effective}
        return replace(result, n_effective=n_effective, details=details)


class _Penalised(PointwiseIndex):
    """An estimate of the expected log predictive density: `extra["lpd"]`, less a penalty.

    The log of a mean over n draws is too low by about half the penalty over n. `bias` is how many
    times that shows in the index; on a subset of the draws it is taken off.
    """

    rank: ClassVar[int]
    bias: ClassVar[float]

    @property
    def priority(self) -> int:
        return 3 + 3 * _STEADINESS[self.focus] + self.rank

    def summarise(self, terms: Terms, sample: Sample) -> IndexValue:
        lpd, per_elpd = terms.extra["lpd"], -2.0 / to_deviance(self.scale)
        if sample.subset is not None:
            shortfall = (lpd - terms.value / per_elpd) * sample.subset.shortfall / 2
            terms, lpd = replace(terms, value=terms.value + self.bias * shortfall), lpd + shortfall
        result = sample.total(terms)
        return replace(result, n_effective=float(lpd.sum()) - result.value / per_elpd)


class WAIC(_Penalised):
    """Watanabe-Akaike information criterion: -2 sum(log E p - var log p)."""

    kind = "waic"
    rank = 0
    bias = -2.0

    def pointwise(self, block: Block) -> Terms:
        fit, penalty = block.moments.log_mean, block.moments.variance
        return Terms(
            -2 * (fit.value - penalty.value),
            -2 * (fit.influence - penalty.influence),
            {"lpd": fit.value},
        )


class LPML(_Penalised):
    """Log pseudo-marginal likelihood: leave-one-out by raw importance sampling."""

    kind = "lpml"
    scale = "log"
    threshold: ClassVar[float | None] = 10.0
    foci = _ALL_FOCI
    rank = 1
    bias = -1.0

    def pointwise(self, block: Block) -> Terms:
        return Terms(*block.moments.log_harmonic_mean, {"lpd": block.moments.log_mean.value})


class LOO(_Penalised):
    """Leave-one-out cross-validation by Pareto-smoothed importance sampling."""

    kind = "loo"
    scale = "log"
    foci = _ALL_FOCI
    rank = 2
    bias = -1.0

    def pointwise(self, block: Block, r_eff: ArrayLike = 1.0) -> Terms:
        # Smoothing moves a few weights a little, so the raw ratios' influence serves.
        raw, influence = block.moments.log_harmonic_mean
        elpd, k = leave_one_out(block, r_eff)
        return Terms(elpd, influence, {"lpd": block.moments.log_mean.value, "k": k, "raw": raw})

    def summarise(self, terms: Terms, sample: Sample) -> IndexValue:
        k, threshold = terms.extra["k"], k_threshold(sample.n_draws)
        if sample.subset is not None:
            # A short tail is fitted too heavy, which would cost a harmless unit 1% of its penalty.
            terms = replace(terms, value=np.where(k > threshold, terms.value, terms.extra["raw"]))
        result, share = super().summarise(terms, sample), np.mean(k > _HIGH_K)
        problem = (
            f"Pareto k exceeds {_HIGH_K} for {share:.0%} of the {self.unit}s, so importance "
            f"sampling cannot stand in for leaving a {self.unit} out."
        )
        if self.focus == "conditional":
            problem += " Try {kind: loo, focus: integrated}."
        counts = {"k_threshold": threshold, "n_high_k": int((k > threshold).sum())}
        return replace(
            result,
            pareto_k=k,
            problem=problem if share > _MOST_HIGH_K else None,
            details={**result.details, **counts},
        )
