"""A model, its data and a backend's estimate, together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import Responses
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Floats, Model


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. Make one with `finish`, which aligns and checks the estimate."""

    model: Model
    responses: Responses
    backend: str
    estimate: Estimate
    seconds: float = 0.0

    @property
    def status(self) -> str:
        return "unreliable" if self.estimate.problems else "ok"

    @property
    def reason(self) -> str | None:
        return " ".join(self.estimate.problems) or None

    @property
    def loglik(self) -> float | None:
        """The marginal log-likelihood at the maximum, where the backend found one."""
        return self.estimate.loglik

    @property
    def n_parameters(self) -> int:
        return self.model.n_parameters

    @cached_property
    def y(self) -> NDArray[np.int8]:
        """(item, person) responses as the model's categories."""
        return self.model.encode(self.responses)

    @cached_property
    def point(self) -> Floats:
        """The maximum, or the posterior mean, of the free parameters."""
        return self.estimate.values.mean(axis=(0, 1))
