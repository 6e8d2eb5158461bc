"""Small simulated data sets with known parameters."""

from collections.abc import Sequence

import numpy as np

from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import assemble_model, build_model
from irtcmp.model.model import FIXED, Floats
from irtcmp.model.priors import Priors
from irtcmp.model.transform import Transform
from irtcmp.plugin import MISSING, Family, Model, Responses, Structure


def item_names(n_items: int) -> list[str]:
    return [f"i{j + 1}" for j in range(n_items)]


def groups(n_items: int, n_groups: int, prefix: str = "f") -> dict[str, list[str]]:
    """Consecutive items, split evenly."""
    parts = np.array_split(item_names(n_items), n_groups)
    return {f"{prefix}{k + 1}": part.tolist() for k, part in enumerate(parts)}


def plausible_values(model: Model, rng: np.random.Generator) -> Floats:
    """Slopes near 1.3 (0.9 on specifics), correlations of 0.4, the rest near their starts."""
    transform = Transform(model, priors=False)
    values = transform(
        transform.free(model.rough_values()) + rng.normal(0, 0.3, model.n_free)
    ).values
    free = model.slope_index != FIXED
    slopes = np.where(model.specific, 0.9, 1.3) * rng.uniform(0.75, 1.25, free.shape)
    values[model.slope_index[free]] = slopes[free]
    values[model.correlation_index] = 0.4
    return values


def simulated(
    family: Family,
    structure: Structure,
    n_items: int = 9,
    n_persons: int = 300,
    n_categories: int | Sequence[int] = 4,
    seed: int = 0,
    missing: float = 0.0,
    priors: Priors | None = None,
) -> tuple[Model, Responses, Floats]:
    """A model, responses drawn from it to the items i1, i2, ..., and its true values."""
    rng = np.random.default_rng(seed)
    sizes = np.broadcast_to(n_categories, n_items)
    scales = {item: [str(k) for k in range(n)] for item, n in zip(item_names(n_items), sizes)}
    truth = assemble_model(scales, [family] * n_items, structure, priors)
    values = plausible_values(truth, rng)
    codes, _ = simulate(truth, values, n_persons, rng)
    codes[rng.random(codes.shape) < missing] = MISSING
    responses = Responses.from_codes(codes, truth.items, truth.categories)
    return build_model(responses, family, structure, priors), responses, values
