"""Small simulated data sets that the tests share."""

import numpy as np

from irtcmp.data import Responses
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import assemble_model, build_model
from irtcmp.model.model import FIXED
from irtcmp.model.transform import Transform


def item_names(n_items):
    return [f"i{j + 1}" for j in range(n_items)]


def groups(n_items, n_groups, prefix="f"):
    """Consecutive items, split evenly."""
    parts = np.array_split(item_names(n_items), n_groups)
    return {f"{prefix}{k + 1}": part.tolist() for k, part in enumerate(parts)}


def plausible_values(model, rng):
    """Slopes near 1.3 (0.9 on specifics), correlations of 0.4, the rest near their starts."""
    values = np.zeros(model.n_free)
    for block in model.blocks:
        values[block.index] = block.start
    transform = Transform(model, priors=False)
    values = transform(transform.free(values) + rng.normal(0, 0.3, model.n_free)).values
    free = model.slope_index != FIXED
    slopes = np.where(model.specific, 0.9, 1.3) * rng.uniform(0.75, 1.25, free.shape)
    values[model.slope_index[free]] = slopes[free]
    values[model.correlation_index] = 0.4
    return values


def simulated(family, structure, n_items=9, n_persons=300, n_categories=4, seed=0, missing=0.0,
              priors=None):
    """(model, responses, true values)."""
    rng = np.random.default_rng(seed)
    sizes = np.broadcast_to(n_categories, n_items)
    scales = {item: [str(k) for k in range(n)] for item, n in zip(item_names(n_items), sizes)}
    truth = assemble_model(scales, [family] * n_items, structure, priors)
    values = plausible_values(truth, rng)
    codes, _ = simulate(truth, values, n_persons, rng)
    codes[rng.random(codes.shape) < missing] = -1
    responses = Responses.from_codes(codes, truth.items, truth.categories)
    return build_model(responses, family, structure, priors), responses, values
