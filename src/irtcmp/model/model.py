"""A model laid out for computing: one flat vector of free parameters, and maps into it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data import MISSING, Responses
from irtcmp.errors import InputError
from irtcmp.kernels.ops import NUMPY
from irtcmp.model.constraints import Constraint
from irtcmp.model.correlations import Correlations
from irtcmp.model.distributions import Distribution
from irtcmp.model.family import ItemType
from irtcmp.model.priors import Priors
from irtcmp.model.structure import Rotation, Structure

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

FIXED = -1


def free_positions(*indices: Ints) -> Ints:
    """The distinct positions that these maps lead to, without `FIXED`."""
    return np.setdiff1d(np.concatenate([index.ravel() for index in indices]), [FIXED])


@dataclass(frozen=True, eq=False)
class Block:
    """Free parameters with one name, constraint and prior.

    Attributes:
        index: (row, element) positions in the vector. A row is an item's, or a shared, value.
        constraint: What the likelihood allows.
        support: What the likelihood and the prior both allow.
        hyper: The prior's arguments that are hyperparameters -> their places in `Model.hypers`.
        sign: Per row, -1 where a keyed prior is mirrored, else 1.
        start: Per element, a rough starting value.
    """

    name: str
    index: Ints
    constraint: Constraint
    support: Constraint
    prior: Distribution
    hyper: Mapping[str, int]
    sign: Floats
    start: Floats


@dataclass(frozen=True)
class Hyper:
    """A hyperparameter: the `argument` of the prior of the parameters in `group`."""

    group: str
    argument: str
    prior: Distribution

    @property
    def name(self) -> str:
        return f"{self.argument} of {self.group}"


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `build_model`. `values` always means (..., n_free) parameters on their own scale.

    Attributes:
        categories: Per item, the labels of its categories in the model's order.
        specific: Per factor, whether it is secondary.
        keys: (item, factor). -1 where the item runs against the factor's other items, else 1.
        item_types: The distinct pairs of family and number of categories.
        type_of: Per item, its place in `item_types`.
        item_index: Per item, the positions of its flat list of family parameters.
        slope_index: (item, factor) positions, or `FIXED` for the value in `slope_fixed`.
        sd_index: Per factor, the position of the trait's SD, or `FIXED` for 1.
        correlation_index: The positions of `correlations.pairs`.
        blocks: All free parameters but the correlations.
        labels: A readable name per position.
        rotation: Set for an exploratory model, whose `values` are in any orthogonal orientation.
        notes: What a reader should know about how the model met the data.
    """

    name: str
    structure: Structure
    priors: Priors
    items: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    factors: tuple[str, ...]
    specific: NDArray[np.bool_]
    keys: Floats
    item_types: tuple[ItemType, ...]
    type_of: Ints
    item_index: tuple[Ints, ...]
    slope_index: Ints
    slope_fixed: Floats
    sd_index: Ints
    correlations: Correlations
    correlation_index: Ints
    blocks: tuple[Block, ...]
    hypers: tuple[Hyper, ...]
    labels: tuple[str, ...]
    rotation: Rotation | None
    notes: tuple[str, ...]

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def n_factors(self) -> int:
        return len(self.factors)

    @property
    def n_free(self) -> int:
        """The length of the vector."""
        return len(self.labels)

    @property
    def n_parameters(self) -> int:
        """The number that the data can identify: an exploratory model's orientation is not."""
        angles = self.n_factors * (self.n_factors - 1) // 2 if self.rotation else 0
        return self.n_free - angles

    @cached_property
    def loads(self) -> NDArray[np.bool_]:
        """(item, factor). Whether the slope is anything but a fixed zero."""
        return (self.slope_index != FIXED) | (self.slope_fixed != 0)

    @cached_property
    def tied_factors(self) -> NDArray[np.bool_]:
        """(factor, factor). Whether a path of shared slopes leads between them."""
        has = np.zeros((self.n_factors, self.n_free + 1), dtype=bool)
        has[np.arange(self.n_factors), self.slope_index] = True
        direct = has[:, :FIXED] @ has[:, :FIXED].T | np.eye(self.n_factors, dtype=bool)
        return np.linalg.matrix_power(direct, self.n_factors)

    @cached_property
    def residual_sds(self) -> Floats:
        """Per item, the SD that its link adds to the continuous response behind it."""
        return np.array([kind.family.residual_sd for kind in self.item_types])[self.type_of]

    @cached_property
    def log_concave(self) -> bool:
        """Whether all log-probabilities are concave in the predictor. Guessing spoils that."""
        firsts, eta = np.unique(self.type_of, return_index=True)[1], np.arange(-8.0, 8.5, 0.5)
        bends = [np.diff(self.log_probs(j, eta, self.rough_values()), 2, axis=0) for j in firsts]
        return all(bend.max() < 1e-6 for bend in bends)

    def rough_values(self) -> Floats:
        """Each parameter's declared start."""
        values = np.zeros(self.n_free)
        for block in self.blocks:
            values[block.index] = block.start
        return values

    def item_type(self, item: int) -> ItemType:
        return self.item_types[self.type_of[item]]

    def slopes(self, values: Floats) -> Floats:
        """(..., item, factor)."""
        return np.where(self.slope_index == FIXED, self.slope_fixed, values[..., self.slope_index])

    def trait_sds(self, values: Floats) -> Floats:
        """(..., factor)."""
        return np.where(self.sd_index == FIXED, 1.0, values[..., self.sd_index])

    def correlation(self, values: Floats) -> Floats:
        """(..., factor, factor)."""
        return self.correlations.matrix(values[..., self.correlation_index])

    def covariance(self, values: Floats) -> Floats:
        """(..., factor, factor)."""
        sd = self.trait_sds(values)
        return self.correlation(values) * sd[..., :, None] * sd[..., None, :]

    def predictor_covariance(self, values: Floats) -> Floats:
        """(..., item, item)."""
        slopes = self.slopes(values)
        return slopes @ self.covariance(values) @ slopes.mT

    def predictor_variances(self, values: Floats) -> Floats:
        """(..., item)."""
        slopes = self.slopes(values)
        return (slopes @ self.covariance(values) * slopes).sum(axis=-1)

    def log_probs(self, item: int, eta: Floats, values: Floats) -> Floats:
        """(..., category), in NumPy. The leading axes of `values` broadcast against `eta`."""
        flat = [values[..., position] for position in self.item_index[item]]
        columns = self.item_type(item).log_probs(eta, flat, NUMPY)
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def encode(self, responses: Responses) -> NDArray[np.int8]:
        """(item, person) responses as this model's categories, or `MISSING`."""
        column = {item: j for j, item in enumerate(responses.items)}
        y = np.empty((self.n_items, responses.n_persons), dtype=np.int8)
        for row, item, labels in zip(y, self.items, self.categories):
            if item not in column:
                raise InputError(f"the data have no item {item!r}, which {self.name!r} needs")
            seen = responses.categories[column[item]]
            for label in seen:
                if label not in labels:
                    raise InputError(
                        f"item {item!r} has the code {label!r}, but model {self.name!r} "
                        f"knows only {', '.join(labels)}"
                    )
            row[:] = np.array([*map(labels.index, seen), MISSING])[responses.codes[:, column[item]]]
        return y
