"""Indices: measures by which to compare fits."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import field_validator

from irtcmp.fits.fit import Fit
from irtcmp.model.model import Floats, Ints, Model
from irtcmp.model.options import Plugin
from irtcmp.plugin.backend import Product
from irtcmp.plugin.run import Run

Focus: TypeAlias = Literal["conditional", "integrated", "marginal"]
Scale: TypeAlias = Literal["log", "deviance", "absolute"]
Unit: TypeAlias = Literal["response", "person"]


def to_deviance(scale: str) -> float:
    """The factor that puts a value on the deviance scale, where lower is better."""
    return -2.0 if scale == "log" else 1.0


@dataclass(frozen=True, eq=False)
class IndexValue:
    """One index of one fit.

    Attributes:
        value: The total, on the index's `scale`.
        se: Its standard error over units.
        mcse: Its Monte Carlo error.
        integration_error: The error from integrating the traits out.
        n_effective: The effective number of parameters.
        pointwise: Each unit's term of `value`. Responses run by person, then by item.
        pareto_k: Each unit's Pareto shape, where importance weights were smoothed.
        problem: Why the value cannot be trusted. It is then `unreliable`.
        details: Further figures, as JSON values.
        clusters: The lengths of the runs of units that standard errors take as one.
        unit, focus, scale, digest: The index's, and the data's hash. `evaluate` fills them in.
    """

    value: float
    se: float | None = None
    mcse: float | None = None
    integration_error: float | None = None
    n_effective: float | None = None
    pointwise: Floats | None = None
    pareto_k: Floats | None = None
    problem: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    clusters: Ints | None = None
    unit: Unit | None = None
    focus: Focus | None = None
    scale: Scale | None = None
    digest: str | None = None

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The fields that are JSON values, and those that are arrays."""
        arrays = {name: x for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return {name: x for name, x in vars(self).items() if name not in arrays}, arrays

    @classmethod
    def restored(cls, fields: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """The inverse of `stored`."""
        return cls(**fields, **arrays)


class Index(Plugin):
    """A number per fit.

    Attributes:
        scale: "log" if higher is better; "deviance" if lower is; "absolute" if the value
            describes one model's fit and picks no winner.
        threshold: The smallest difference that counts, on the deviance scale. None if a
            difference is judged against its standard error instead.
        foci: The values that the option `focus` may take.
    """

    scale: ClassVar[Scale] = "deviance"
    threshold: ClassVar[float | None] = 2.0
    foci: ClassVar[tuple[Focus, ...]] = ()

    focus: Focus | None = None

    @property
    @abstractmethod
    def needs(self) -> frozenset[Product]:
        """What a backend must provide."""

    @abstractmethod
    def compute(self, fit: Fit, run: Run) -> IndexValue: ...

    def unsupported(self, model: Model) -> str | None:
        """Why the index does not apply to this model, if it does not."""
        return None

    @property
    def unit(self) -> Unit:
        """What one term of the total belongs to."""
        return "response" if self.focus in ("conditional", "integrated") else "person"

    @property
    def label(self) -> str:
        """The name in a sentence, such as "marginal LOO"."""
        return f"{self.focus} {self.kind.upper()}" if self.focus else self.kind.upper()

    @property
    def priority(self) -> int:
        """The verdict of the index with the highest priority is the headline; never one of 0."""
        return 0 if self.scale == "absolute" else 1

    @field_validator("focus")
    @classmethod
    def _check_focus(cls, focus: Focus | None) -> Focus | None:
        if focus not in (cls.foci or (None,)):
            choices = f"its focus is {' or '.join(cls.foci)}" if cls.foci else "it takes none"
            raise ValueError(f"{cls.kind} has no focus {focus!r}; {choices}")
        return focus


@dataclass(frozen=True)
class Test:
    """The outcome of testing two fits against each other. `favours` is None if neither wins."""

    first: str
    second: str
    statistic: float
    p_value: float
    df: float | None = None
    favours: str | None = None
    note: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


class PairTest(Index):
    """An index that also tests pairs of fits. `verdict_of_tests`, not a rule, then decides."""

    @abstractmethod
    def test(self, first: Fit, second: Fit, run: Run) -> Test | None:
        """None if the test does not apply to this pair. Ask once per pair, in either order."""
