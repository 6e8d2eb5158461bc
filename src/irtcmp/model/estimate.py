"""What a backend returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """Parameters only: the core derives every likelihood, score and diagnostic from them.

    Attributes:
        method: "posterior" for draws; "ml" or "map" for a maximum, stored as one draw.
        values: (chain, draw, free parameter), in the order of `Model.labels`.
        hyper: (chain, draw, hyperparameter), in the order of `Model.hypers`.
        theta: (chain, draw, factor, person) traits, if the backend samples them.
        loglik: The marginal log-likelihood at a maximum.
        loglik_error: Its integration error.
        problems: Why the result cannot be trusted, a sentence each. Any makes it `unreliable`.
        notes: What else a reader should know, a sentence each.
        info: Facts about the run, such as step sizes. They must be JSON values.
    """

    method: Literal["posterior", "ml", "map"]
    values: Floats
    hyper: Floats | None = None
    theta: NDArray[np.float32] | None = None
    loglik: float | None = None
    loglik_error: float | None = None
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    info: Mapping[str, Any] = field(default_factory=dict)
