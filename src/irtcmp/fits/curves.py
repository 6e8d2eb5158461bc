"""Category, item and test curves along one factor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from irtcmp.model.loadings import factor_position
from irtcmp.model.model import Floats

if TYPE_CHECKING:
    from irtcmp.fits.fit import Fit

_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Curves:
    """At the fit's point estimate, with the other factors held at zero.

    Attributes:
        theta: (point,) values of the factor, over four SDs either side of its mean.
        items: The items that load on the factor.
        categories: Per item, its labels.
        probabilities: Per item, (point, category).
        expected: (item, point) expected category positions, counted from 0.
        information: (item, point) Fisher information about the factor.
    """

    factor: str
    theta: Floats
    items: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    probabilities: tuple[Floats, ...]
    expected: Floats
    information: Floats

    @property
    def test_information(self) -> Floats:
        return self.information.sum(axis=0)


def curves(fit: Fit, factor: str | None) -> Curves:
    model, values = fit.model, fit.point
    q = 0 if factor is None else factor_position(factor, model.factors)
    theta = np.linspace(-4, 4, 161) * model.trait_sds(values)[q]
    slopes = fit.solution.slope[..., q].mean(axis=(0, 1))
    members = np.flatnonzero(model.loads[:, q]).tolist()
    probabilities, information = [], []
    for j in members:
        below, at, above = (
            model.log_probs(j, slopes[j] * (theta + step), values) for step in (-_STEP, 0, _STEP)
        )
        probabilities.append(np.exp(at))
        information.append((np.exp(at) * ((above - below) / (2 * _STEP)) ** 2).sum(axis=1))
    return Curves(
        factor=model.factors[q],
        theta=theta,
        items=tuple(model.items[j] for j in members),
        categories=tuple(model.categories[j] for j in members),
        probabilities=tuple(probabilities),
        expected=np.array([p @ np.arange(p.shape[1]) for p in probabilities]),
        information=np.array(information),
    )
