"""The spec of a comparison."""

from os import PathLike
from typing import Any

from pydantic import Field, NonNegativeInt, model_validator

from irtcmp.data import DataOptions
from irtcmp.spec.document import Document
from irtcmp.spec.fields import Backends, Indices, RuleField, Section, SpecPath
from irtcmp.spec.models import Models


class DataSpec(DataOptions, Section):
    """Where the responses are, and how to read them."""

    path: SpecPath | None = None
    """The data file, relative to the spec."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | PathLike) else value


class ComparisonSpec(Document):
    """Which models to fit to which data, and how to choose among them."""

    data: DataSpec = Field(default_factory=DataSpec)
    models: Models
    backends: Backends = Field(default=["gibbs"], validate_default=True)
    indices: Indices = Field(default_factory=list)
    """By default, the usual ones for each backend."""
    rule: RuleField = Field(default="parsimony", validate_default=True)  # type: ignore[assignment]
    seed: NonNegativeInt = 1
