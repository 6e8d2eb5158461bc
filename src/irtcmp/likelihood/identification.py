"""Whether the data can determine a model's slopes, variances and correlations.

They are seen only through the correlations of the items' latent responses. So a model is locally
identified if, at generic values, the Jacobian of those correlations has full rank.
"""

import math
from collections import Counter

import numpy as np

from irtcmp.data import MISSING, Responses
from irtcmp.model.model import FIXED, Floats, Ints, Model, free_positions


def unidentified(model: Model, responses: Responses, priors: bool = False) -> str | None:
    """Which factor is not identified and what would identify it, if there is one.

    With `priors`, which give any ridge a highest point, only a factor of one item counts.
    """
    loose = _loose_parameters(model, responses)
    sizes = model.loads.sum(axis=0)
    marked = np.append(loose, False)  # So that `FIXED` reads as False.
    factors = np.flatnonzero(marked[model.slope_index].any(axis=0) | marked[model.sd_index])
    if not model.rotation and (small := [int(q) for q in factors if sizes[q] <= 2 - priors]):
        return "; ".join(_too_few_items(model, q) for q in small)
    if priors:
        return None
    if len(factors) and model.rotation:
        return (
            f"{model.n_items} items cannot identify {model.n_factors} exploratory factors; "
            "use fewer factors"
        )
    if len(factors):
        named = [q for q in factors if model.specific[q]] or list(factors)
        return (
            f"the data cannot tell {', '.join(repr(model.factors[q]) for q in named)} from the "
            "other factors on the same items; drop a factor, or fix a slope or a variance of each"
        )
    if loose.any():
        return (
            f"nobody answered items of both factors of {model.labels[loose.argmax()]}, or the "
            "slopes leave it open; fix it, as the custom structure allows"
        )
    cells = math.prod(len(labels) for labels in model.categories) - 1
    if model.n_parameters > cells:
        return (
            f"the model has {model.n_parameters} parameters, but its items' answers have only "
            f"{cells} degrees of freedom; use a family with fewer parameters"
        )
    return None


def _too_few_items(model: Model, q: int) -> str:
    items = [model.items[j] for j in np.flatnonzero(model.loads[:, q])]
    factor = f"factor {model.factors[q]!r} is not identified: it has"
    if len(items) == 1:
        return (
            f"{factor} one item, {items[0]!r}; drop the factor, give it more items, or fix both "
            "its slope and its variance, as the custom structure allows"
        )
    return (
        f"{factor} two items, {items[0]!r} and {items[1]!r}; give it a third, or make its two "
        "slopes equal, as the custom structure allows"
    )


def _loose_parameters(model: Model, responses: Responses) -> np.ndarray:
    """Per free parameter, whether it can move without changing any observable correlation."""
    items, together = _representatives(model, responses)
    places = free_positions(model.slope_index[items], model.sd_index, model.correlation_index)
    rng = np.random.default_rng(0)
    values = rng.uniform(0.5, 1.5, model.n_free)
    room = np.linalg.eigvalsh(model.correlation(0 * values))[0]
    values[model.correlation_index] *= 0.6 * room / model.n_factors
    # A few random combinations of the correlations keep the rank, and the Jacobian small.
    sketch = rng.standard_normal((len(items), 2 * model.loads.sum(axis=1).max() + 8))

    def observable(values: Floats) -> Floats:
        slopes = model.slopes(values)[items]
        shared = slopes @ model.covariance(values) @ slopes.T
        sds = np.sqrt(1.0 + shared.diagonal())
        return ((shared / np.outer(sds, sds) * together) @ sketch).ravel()

    loose, everywhere = np.zeros(model.n_free, dtype=bool), np.arange(model.n_free)
    if len(places):
        steps = (1e-5 * (everywhere == k) for k in places)
        jacobian = np.array([observable(values + h) - observable(values - h) for h in steps]) / 2e-5
        directions, sizes, _ = np.linalg.svd(jacobian, full_matrices=False)
        flat = directions[:, np.count_nonzero(sizes > 1e-7) :]
        if flat.shape[1] > model.n_free - model.n_parameters:
            loose[places] = np.linalg.norm(flat, axis=1) > 1e-3
    return loose


def _representatives(model: Model, responses: Responses) -> tuple[Ints, np.ndarray]:
    """Enough items of each kind of loading to stand for all, and which pairs are seen together."""
    free = model.slope_index != FIXED
    uses = np.bincount(model.slope_index[free], minlength=model.n_free)
    ties = np.where(free, uses[model.slope_index], 0)
    keys = np.hstack([ties, model.slope_fixed != 0])
    kinds = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    seen: Counter[int] = Counter()
    items = []
    for j, kind in enumerate(kinds.tolist()):
        seen[kind] += 1
        if seen[kind] <= 2 * model.loads[j].sum() + 3:
            items.append(j)
    answered = model.encode(responses) != MISSING
    met = np.array([answered[kinds == kind].any(axis=0) for kind in range(len(seen))], np.float32)
    together = (met @ met.T > 0)[np.ix_(kinds[items], kinds[items])]
    return np.array(items), together & ~np.eye(len(items), dtype=bool)
