"""Where a study's data sets come from: true values that are drawn, or a fit to real data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING, Responses
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.model import Floats, Model
from irtcmp.spec import ModelSpec
from irtcmp.studies.content import seed_of
from irtcmp.studies.parameters import draw_values
from irtcmp.studies.recipes import Recipe


class Sample(NamedTuple):
    """A data set with the truth behind it.

    Attributes:
        codes: (person, item) positions on the `scales`, or `MISSING`.
        theta: (person, factor) true traits.
    """

    model: Model
    values: Floats
    codes: NDArray[np.int8]
    scales: tuple[tuple[str, ...], ...]
    theta: Floats

    def responses(self) -> Responses:
        return Responses.from_codes(self.codes, self.model.items, self.scales)


class Source(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def content(self) -> Any:
        """All that the data sets depend on."""

    def sample(self, replication: int) -> Sample: ...


@dataclass(frozen=True, eq=False)
class Drawn:
    """The true values do not depend on `n_persons` or `missing`; nothing depends on candidates."""

    model: Model
    recipes: Mapping[str, Recipe]
    redraw: bool
    n_persons: int
    missing: float
    seed: int

    @property
    def content(self) -> Any:
        return self._truth, self.redraw, self.n_persons, self.missing

    def sample(self, replication: int) -> Sample:
        rng = np.random.default_rng(seed_of(self._truth, replication if self.redraw else 0))
        values = draw_values(self.model, self.recipes, rng)
        rng = np.random.default_rng(seed_of(self.content, replication))
        codes, theta = simulate(self.model, values, self.n_persons, rng)
        if self.missing:
            codes[rng.random(codes.shape, dtype=np.float32) < self.missing] = MISSING
        return Sample(self.model, values, codes, self.model.categories, theta)

    @property
    def _truth(self) -> Any:
        return self.seed, form(self.model), sorted(self.recipes.items())


@dataclass(frozen=True, eq=False)
class Fitted:
    """New persons, as many as in `responses`, who leave out the same items as those did."""

    model: Model
    values: Floats
    responses: Responses
    seed: int

    @property
    def content(self) -> Any:
        return self.seed, form(self.model), self.values.round(6), self.responses.digest

    def sample(self, replication: int) -> Sample:
        real, rng = self.responses, np.random.default_rng(seed_of(self.content, replication))
        codes, theta = simulate(self.model, self.values, real.n_persons, rng)
        for column, labels, scale in zip(codes.T, self.model.categories, real.scales):
            column[:] = np.array([*map(scale.index, labels)])[column]
        codes[real.codes == MISSING] = MISSING
        return Sample(self.model, self.values, codes, real.scales, theta)


def form(model: Model) -> Any:
    """What the model says of the data, without its name and priors."""
    families = [kind.family for kind in model.item_types]
    return families, model.type_of, model.structure, model.categories


def spec_of(model: Model) -> ModelSpec:
    """The spec that builds this model for other data."""
    families = [model.item_type(j).family for j in range(model.n_items)]
    first = families[0]
    return ModelSpec(
        name=model.name,
        family=first,
        item_families={item: f for item, f in zip(model.items, families) if f != first},
        structure=model.structure,
        priors=model.priors,
    )


def same_form(first: ModelSpec, second: ModelSpec) -> bool:
    """Whether the two differ at most in name and priors."""
    fields = "family", "item_families", "structure"
    return all(getattr(first, name) == getattr(second, name) for name in fields)
