"""The spec of a study."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt

from irtcmp.data.answers import MAX_CATEGORIES
from irtcmp.data.reading import MAX_ITEMS
from irtcmp.spec import Backends, Document, Indices, Models, ModelSpec, RuleField, Section
from irtcmp.spec.fields import OneOrMore
from irtcmp.spec.models import MAX_MODELS
from irtcmp.studies.recipes import Recipe

MAX_REPLICATIONS = 1_000_000
Measure: TypeAlias = Literal["recovery", "coverage", "scores"]

_Levels = Field(min_length=1), OneOrMore


def _labelled(levels: Any) -> dict[str, Any]:
    if not isinstance(levels, dict):
        plain = levels if isinstance(levels, list) else [levels]
        if not all(isinstance(level, str | int | float) for level in plain):
            raise ValueError("levels that are lists or mappings need names, as in {name: level}")
        levels = {str(level): level for level in plain}
    if not levels:
        raise ValueError("this needs at least one level")
    return levels


class Conditions(Section):
    """The design's variables, each with one level or several. All are crossed with the truths.

    Any further key is a variable too: `$key` stands for its level anywhere in the spec.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, BeforeValidator(_labelled)]] = Field(init=False)

    n_persons: Annotated[list[Annotated[int, Field(ge=2)]], *_Levels]
    n_items: Annotated[list[Annotated[int, Field(ge=2, le=MAX_ITEMS)]], *_Levels]
    """The items are named i1, i2 and so on."""
    n_categories: Annotated[list[Annotated[int, Field(ge=2, le=MAX_CATEGORIES)]], *_Levels]
    missing: Annotated[list[Annotated[float, Field(ge=0, lt=1)]], *_Levels] = Field([0.0])
    """The chance that a response is left out, completely at random."""

    def levels(self) -> dict[str, dict[Any, Any]]:
        """Per variable, from each level's label to its value."""
        return {name: x if isinstance(x, dict) else dict(zip(x, x)) for name, x in self}


class TruthSpec(ModelSpec):
    """A model to simulate from. Without a `family`, it is the one in `models` with this name."""

    parameters: dict[str, Recipe] = Field(default_factory=dict)
    """These replace any of the study's `parameters` that have the same name."""


class StudySpec(Document):
    """Which data to simulate, which models to fit to them, and what to measure.

    A set of `groups` may be a number, which splits the items evenly into so many runs.
    """

    conditions: Conditions
    truths: Annotated[list[TruthSpec], Field(max_length=MAX_MODELS), OneOrMore] = Field([])
    """By default, each of the `models`."""
    parameters: dict[str, Recipe] = Field(default_factory=dict)
    """The true values, or how to draw them, for all truths that have such a parameter."""
    redraw: bool = True
    """Whether each replication draws its own true values."""
    models: Models = Field([])
    """The candidates; by default, the `truths`."""
    backends: Backends = Field(default=["gibbs"], validate_default=True)
    indices: Indices = Field(default_factory=list)
    """By default, the usual ones for each backend."""
    rules: Annotated[list[RuleField], *_Levels] = Field(["parsimony"], validate_default=True)
    """Each gives its own verdicts. Those of the first go into selection.csv."""
    lengthen: bool = False
    """Whether to sample again while Monte Carlo error clouds the headline, as `compare` does."""
    measures: Annotated[list[Measure], OneOrMore] = Field([])
    """What to measure beside the indices."""
    replications: int = Field(100, ge=1, le=MAX_REPLICATIONS)
    seed: NonNegativeInt = 1
