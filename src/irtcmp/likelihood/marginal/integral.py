"""A model's marginal likelihood for some persons, and what follows from their posteriors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import Floats, Model


class Pointwise(NamedTuple):
    """log p(y_i) per person, and (person, item) log p(y_ij | the other answers), 0 if missing."""

    person: Floats
    response: Floats


class Traits(NamedTuple):
    """(person, factor) posterior means and SDs."""

    mean: Floats
    sd: Floats


class Marginal:
    """One integration rule, laid out at `values` and then good for any values near them.

    `y` is (item, person), as `Model.encode` gives it. A person's results depend on the model,
    `values`, `level` and that person's answers only. Threads may share an instance.
    `level` 0 is coarse, 1 suits posterior draws, 2 scoring; each costs two to four times more.
    """

    def __init__(self, model: Model, y: NDArray[np.int8], values: Floats, level: int = 2) -> None:
        raise NotImplementedError

    def finer(self) -> "Marginal":
        """The rule of the next level."""
        raise NotImplementedError

    def loglik(self, values: Floats) -> Floats:
        """Per person."""
        raise NotImplementedError

    def pointwise(self, values: Floats) -> Pointwise:
        raise NotImplementedError

    def traits(self, values: Floats) -> Traits:
        raise NotImplementedError

    def gradient(self, values: Floats) -> tuple[float, Floats]:
        """The total log-likelihood, and its gradient by `values`."""
        raise NotImplementedError

    def scores(self, values: Floats) -> Floats:
        """(person, free parameter) gradients of each person's log-likelihood."""
        raise NotImplementedError


def integration_error(coarse: Floats, fine: Floats) -> float:
    """The error of the sum of `coarse`, from the same terms (persons first) by a finer rule."""
    gaps = (fine - coarse).reshape(len(fine), -1).sum(axis=1)
    return float(max(abs(gaps.sum()), np.linalg.norm(gaps)))
