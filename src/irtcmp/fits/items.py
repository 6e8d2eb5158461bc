"""Item parameters in the forms that psychometricians report."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from irtcmp.errors import InputError, nearest
from irtcmp.fits.fit import Fit, Form
from irtcmp.fits.solution import Solution, latent_sds, standardised
from irtcmp.fits.uncertainty import summarise
from irtcmp.kernels.ops import Value
from irtcmp.model.family import Params
from irtcmp.model.model import Floats, Model

_Form: TypeAlias = Callable[[Model, Floats, Solution], Iterator[dict[str, Value]]]
"""Per item, its quantities by name."""

_REACH = 40.0  # Of the predictor, in the search for a boundary.
_HALVINGS = 45


def item_table(fit: Fit, form: Form, errors: bool) -> pd.DataFrame:
    if form not in _FORMS:
        raise InputError(
            f"there is no form {form!r}{nearest(form, _FORMS)}; use {', '.join(_FORMS)}"
        )
    model, by_item = fit.model, partial(_FORMS[form], fit.model)

    def quantities(values: Floats, solution: Solution) -> Floats:
        flat = [x for named in by_item(values, solution) for x in named.values()]
        return np.stack(np.broadcast_arrays(*flat), axis=-1)

    one = Solution(fit.solution.slope[0, 0], fit.solution.correlation[0, 0])
    with np.errstate(divide="ignore", invalid="ignore"):
        names = zip(model.items, by_item(fit.estimate.values[0, 0], one))
        rows = [(item, name) for item, named in names for name in named]
        # A difficulty divides by a slope, so its posterior need have no mean.
        columns = summarise(fit, quantities, errors, median=form == "difficulties")
    return pd.DataFrame(rows, columns=["item", "parameter"]).assign(**columns)


def _slopes(model: Model, values: Floats, solution: Solution) -> Iterator[dict[str, Value]]:
    for j in range(model.n_items):
        own = model.item_type(j).family.intercept_form(_params(model, j, values))
        yield _by_factor("slope", model, j, solution.slope) | _flat(own)


def _difficulties(model: Model, values: Floats, solution: Solution) -> Iterator[dict[str, Value]]:
    """An item on several factors has Reckase's multidimensional discrimination and difficulty."""
    lengths = np.sqrt((solution.slope @ solution.correlation * solution.slope).sum(axis=-1))
    for j, loads in enumerate(model.loads):
        slope = lengths[..., j] if loads.sum() > 1 else solution.slope[..., j, loads.argmax()]
        own = model.item_type(j).family.intercept_form(_params(model, j, values))
        difficulty = [boundary / slope for boundary in _boundaries(model, j, values)]
        others = {name: value for name, value in own.items() if name != "intercept"}
        yield _flat({**others, "discrimination": slope, "difficulty": difficulty})


def _loadings(model: Model, values: Floats, solution: Solution) -> Iterator[dict[str, Value]]:
    loadings, sds = standardised(model, values, solution), latent_sds(model, values)
    communality = (loadings @ solution.correlation * loadings).sum(axis=-1)
    for j in range(model.n_items):
        threshold = [boundary / sds[..., j] for boundary in _boundaries(model, j, values)]
        rest = {"communality": communality[..., j], "threshold": threshold}
        yield _by_factor("loading", model, j, loadings) | _flat(rest)


_FORMS: dict[str, _Form] = {"slopes": _slopes, "difficulties": _difficulties, "loadings": _loadings}


def _params(model: Model, item: int, values: Floats) -> Params:
    return model.item_type(item).named([values[..., k] for k in model.item_index[item]])


def _boundaries(model: Model, item: int, values: Floats) -> list[Value]:
    """The family's own, else where P(y >= k) is one half: NaN if it never is."""
    kind = model.item_type(item)
    if (own := kind.family.boundaries(_params(model, item, values))) is not None:
        return list(own)
    n = kind.n_categories
    at_least = np.arange(n) >= np.arange(1, n)[:, None]

    def passed(eta: Floats) -> Floats:
        probabilities = np.exp(model.log_probs(item, eta, values[..., None, :]))
        return np.where((probabilities * at_least).sum(axis=-1) > 0.5, 1.0, -1.0)

    eta = np.zeros((*values.shape[:-1], n - 1))
    direction = (passed(eta + _REACH) - passed(eta - _REACH)) / 2
    for halving in range(1, _HALVINGS):
        eta -= direction * passed(eta) * _REACH / 2**halving
    return list(np.moveaxis(np.where(direction == 0, np.nan, eta), -1, 0))


def _by_factor(name: str, model: Model, item: int, matrix: Floats) -> dict[str, Value]:
    factors = np.flatnonzero(model.loads[item])
    return {f"{name}[{model.factors[q]}]": matrix[..., item, q] for q in factors}


def _flat(params: Params) -> dict[str, Value]:
    flat: dict[str, Value] = {}
    for name, value in params.items():
        if isinstance(value, list | tuple):
            flat |= {f"{name}[{k}]": element for k, element in enumerate(value, start=1)}
        else:
            flat[name] = value
    return flat
