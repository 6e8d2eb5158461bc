"""Indices: measures by which to compare fits."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from irtcmp.fits.fit import Fit
from irtcmp.model.model import Floats, Model
from irtcmp.model.options import Plugin
from irtcmp.plugin.backend import Product
from irtcmp.plugin.run import Run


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


class Index(Plugin):
    """A number per fit.

    Attributes:
        scale: "log" if higher is better; "deviance" if lower is; "absolute" if the value
            describes one model's fit and picks no winner.
    """

    scale: ClassVar[Literal["log", "deviance", "absolute"]] = "deviance"

    @property
    @abstractmethod
    def needs(self) -> frozenset[Product]:
        """What a backend must provide."""

    @abstractmethod
    def compute(self, fit: Fit, run: Run) -> IndexValue: ...

    def unsupported(self, model: Model) -> str | None:
        """Why the index does not apply to this model, if it does not."""
        return None


@dataclass(frozen=True)
class Test:
    """The outcome of testing two fits against each other."""

    first: str
    second: str
    statistic: float
    p_value: float
    df: float | None = None
    favours: str | None = None
    note: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


class PairTest(Index):
    """An index that also tests pairs of fits. The tests, not a rule, then give the verdict."""

    @abstractmethod
    def test(self, first: Fit, second: Fit, run: Run) -> Test | None:
        """None if the test does not apply to this pair."""
