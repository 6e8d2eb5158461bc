"""The factors as they are reported: an exploratory model's rotated, any other's as fitted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import Floats, Model

if TYPE_CHECKING:
    from irtcmp.fits.fit import Fit


@dataclass(frozen=True, eq=False)
class Solution:
    """Leading axes are those of the parameter values: (chain, draw) in `Fit.solution`.

    Attributes:
        slope: (..., item, factor).
        correlation: (..., factor, factor).
        turn: (..., factor, factor). Reported traits are `theta @ turn`; None if not rotated.
    """

    slope: Floats
    correlation: Floats
    turn: Floats | None = None

    def traits(self, theta: NDArray[np.float32]) -> NDArray[np.float32]:
        """An estimate's (chain, draw, factor, person) traits as reported."""
        return theta if self.turn is None else self.turn.mT.astype(theta.dtype) @ theta


def solve(fit: Fit) -> Solution:
    values = fit.estimate.values
    return Solution(fit.model.slopes(values), fit.model.correlation(values))
