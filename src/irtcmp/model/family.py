"""Families: how an item's category probabilities follow from its predictor."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Literal, TypeAlias

from irtcmp.kernels.ops import Ops, Value
from irtcmp.model.constraints import REAL, Constraint
from irtcmp.model.distributions import Distribution, Normal
from irtcmp.model.options import Plugin

Params: TypeAlias = Mapping[str, Value]
"""An item's parameters by name: one value, or a list of them where the parameter has a `size`."""


@dataclass(frozen=True)
class Parameter:
    """One of a family's parameters. Slopes are not among them: they belong to the structure.

    Attributes:
        name: Its key in `params`, in a spec's `priors` and in results.
        size: The length of a vector (0 is allowed), or None for a single number.
        constraint: `REAL`, `POSITIVE`, `UNIT`, `DECREASING` or an `Interval`.
        prior: The default prior of each element.
        start: Roughly where fitting begins. By default, the middle of the constraint.
        shared: Whether all of the family's items with as many categories have one value.
    """

    name: str
    size: int | None = None
    constraint: Constraint = REAL
    prior: Distribution = field(default_factory=lambda: Normal(sd=5.0))
    start: float | Sequence[float] | None = None
    shared: bool = False

    @property
    def width(self) -> int:
        return 1 if self.size is None else self.size


class Family(Plugin):
    """An item response function of the predictor eta = slopes . traits.

    Attributes:
        slopes: "free"; "equal", for one slope per factor; or "unit", for slopes of 1 and free
            trait variances.
    """

    slopes: ClassVar[Literal["free", "equal", "unit"]] = "free"

    @abstractmethod
    def parameters(self, n_categories: int) -> Sequence[Parameter]:
        """The parameters of an item with that many categories."""

    @abstractmethod
    def log_probs(self, eta: Value, params: Params, ops: Ops) -> Sequence[Value]:
        """A log-probability per category, lowest first, written with arithmetic and `ops`."""

    def unsupported(self, n_categories: int) -> str | None:
        """Why the family cannot describe an item with that many categories, if it cannot."""
        return None

    @property
    def uses_slope(self) -> bool:
        """Whether `log_probs` reads `params["slope"]`. Items must then load on one factor."""
        return False

    @property
    def residual_sd(self) -> float:
        """The SD of an item's latent residual, to standardise loadings: 1.702 for a logit."""
        return 1.702

    def intercept_form(self, params: Params) -> Params:
        """An item's parameters as they are reported beside its slopes. By default, as declared."""
        return params

    def boundaries(self, params: Params) -> Sequence[Value] | None:
        """The predictor at each boundary between categories, for difficulties and thresholds.

        By default they are searched for, as the points where P(y >= k) is one half.
        """
        return None


@dataclass(frozen=True)
class ItemType:
    """A family at a number of categories. Items of one type share a compiled kernel."""

    family: Family
    n_categories: int

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.family.parameters(self.n_categories)

    @property
    def width(self) -> int:
        """The length of an item's flat list of values: its parameters, then any slope it uses."""
        return sum(parameter.width for parameter in self.parameters) + self.family.uses_slope

    def named(self, flat: Sequence[Value]) -> Params:
        values = iter(flat)
        params = {
            p.name: next(values) if p.size is None else list(islice(values, p.size))
            for p in self.parameters
        }
        return params | {"slope": next(values)} if self.family.uses_slope else params

    def log_probs(self, eta: Value, flat: Sequence[Value], ops: Ops) -> Sequence[Value]:
        return self.family.log_probs(eta, self.named(flat), ops)
