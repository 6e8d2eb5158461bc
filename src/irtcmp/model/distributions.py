"""Prior distributions. Normal ones are given by their SD."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Discriminator, Field, PositiveFloat, Tag, model_validator

from irtcmp.kernels.ops import Ops, Value
from irtcmp.model.constraints import POSITIVE, REAL, UNIT, Constraint, Interval
from irtcmp.model.options import Options

_HALF_LOG_2PI = 0.5 * math.log(2.0 * math.pi)


class Distribution(Options):
    """A prior. An argument that is itself a distribution is a hyperparameter.

    Methods take such arguments' current values in `hyper`.
    """

    domain: ClassVar[Constraint] = REAL

    @abstractmethod
    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value: ...

    @property
    def support(self) -> Constraint:
        return self.domain

    @property
    def hyperpriors(self) -> dict[str, "Distribution"]:
        return {name: value for name, value in self if isinstance(value, Distribution)}

    def __str__(self) -> str:
        (_, kind), *arguments = self
        shown = [
            f"{name}={v:.4g}" if isinstance(v, float) else f"{name}={v}"
            for name, v in arguments
            if v is not False
        ]
        return f"{kind}({', '.join(shown)})"


def _number_or_prior(value: object) -> str:
    return "prior" if isinstance(value, Mapping | Distribution) else "number"


class _LocationScale(Distribution):
    kind: str
    mean: Annotated[
        Annotated[float, Tag("number")] | Annotated["Prior", Tag("prior")],
        Discriminator(_number_or_prior),
    ] = 0.0
    sd: Annotated[
        Annotated[PositiveFloat, Tag("number")] | Annotated["Prior", Tag("prior")],
        Discriminator(_number_or_prior),
    ] = 1.0

    @model_validator(mode="after")
    def _check_hyperpriors(self) -> Self:
        if any(p.hyperpriors or isinstance(p, LKJ) for p in self.hyperpriors.values()):
            raise ValueError("a hyperprior takes numbers only, and cannot be lkj")
        if isinstance(self.sd, Distribution) and self.sd.support.bounds[0] < 0:
            raise ValueError("the prior of an sd must be positive, such as lognormal or gamma")
        return self

    def _normal(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        mean, sd = hyper.get("mean", self.mean), hyper.get("sd", self.sd)
        gap = x - mean
        return gap * gap * (-0.5 / (sd * sd)) - (ops.log(sd) + _HALF_LOG_2PI)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return hyper.get("mean", self.mean) + hyper.get("sd", self.sd) * rng.normal(size=size)


class Normal(_LocationScale):
    """With `keyed`, the prior of a slope is mirrored for items that run against their factor."""

    kind: Literal["normal"] = "normal"
    keyed: bool = False

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        return self._normal(x, hyper, ops)


class LogNormal(_LocationScale):
    """`mean` and `sd` are those of the logarithm."""

    kind: Literal["lognormal"] = "lognormal"
    domain: ClassVar[Constraint] = POSITIVE

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        return self._normal(ops.log(x), hyper, ops) - ops.log(x)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return np.exp(super().draw(rng, size, hyper))


class HalfNormal(Distribution):
    kind: Literal["half_normal"] = "half_normal"
    sd: PositiveFloat = 1.0
    domain: ClassVar[Constraint] = POSITIVE

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        return Normal(sd=self.sd).log_density(x, hyper, ops) + math.log(2.0)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return np.abs(rng.normal(0.0, self.sd, size))


class StudentT(Distribution):
    kind: Literal["student_t"] = "student_t"
    df: PositiveFloat
    mean: float = 0.0
    scale: PositiveFloat = 1.0

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        half, width = 0.5 * self.df, self.scale * math.sqrt(self.df)
        constant = math.lgamma(half + 0.5) - math.lgamma(half) - math.log(width * math.pi**0.5)
        return constant - (half + 0.5) * ops.log1p(((x - self.mean) / width) ** 2)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return self.mean + self.scale * rng.standard_t(self.df, size)


class Gamma(Distribution):
    kind: Literal["gamma"] = "gamma"
    shape: PositiveFloat
    rate: PositiveFloat
    domain: ClassVar[Constraint] = POSITIVE

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return constant + (self.shape - 1.0) * ops.log(x) - self.rate * x

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return rng.gamma(self.shape, 1.0 / self.rate, size)


class Beta(Distribution):
    kind: Literal["beta"] = "beta"
    a: PositiveFloat
    b: PositiveFloat
    domain: ClassVar[Constraint] = UNIT

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        constant = math.lgamma(self.a + self.b) - math.lgamma(self.a) - math.lgamma(self.b)
        return constant + (self.a - 1.0) * ops.log(x) + (self.b - 1.0) * ops.log1p(-x)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return rng.beta(self.a, self.b, size)


class Uniform(Distribution):
    kind: Literal["uniform"] = "uniform"
    lower: float
    upper: float

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper")
        return self

    @property
    def support(self) -> Constraint:
        return Interval(self.lower, self.upper)

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        return 0.0 * x - math.log(self.upper - self.lower)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        return rng.uniform(self.lower, self.upper, size)


class LKJ(Distribution):
    """For correlations: proportional to det(R)^(eta - 1), so uniform when `eta` is 1."""

    kind: Literal["lkj"] = "lkj"
    eta: float = Field(default=1.0, ge=1.0)

    def log_density(self, x: Value, hyper: Mapping[str, Value], ops: Ops) -> Value:
        """The term of `x`, one diagonal entry of the matrix's Cholesky factor."""
        return 2.0 * (self.eta - 1.0) * ops.log(x)

    def draw(self, rng: np.random.Generator, size: int, hyper: Mapping[str, Value]) -> Value:
        raise TypeError("lkj is a prior of a whole matrix, not of its entries")


Prior: TypeAlias = Annotated[
    Normal | LogNormal | HalfNormal | StudentT | Gamma | Beta | Uniform | LKJ,
    Field(discriminator="kind"),
]
