"""A fit laid out as ArviZ expects it: groups of arrays with named dimensions."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from irtcmp.data import MISSING
from irtcmp.errors import InputError
from irtcmp.fits.fit import Fit
from irtcmp.likelihood.conditional import ConditionalLikelihood
from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.model import FIXED

if TYPE_CHECKING:
    from xarray import DataTree

Group: TypeAlias = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Name -> (dimensions, array). An array named after its one dimension holds that one's labels."""

DRAWS = ("chain", "draw")
_MOST_BYTES = 8e9  # Of a pointwise log-likelihood held whole.


def to_datatree(
    fit: Fit, log_likelihood: bool | Literal["conditional", "marginal"] = False
) -> "DataTree":
    """The groups `posterior` and `observed_data`; on request also `log_likelihood`.

    That has a term per response (True, or "conditional") or per person ("marginal").
    """
    import xarray as xr

    tree = groups(fit)
    if log_likelihood not in (False, True, "conditional", "marginal"):
        raise InputError(f"log_likelihood is 'conditional' or 'marginal', not {log_likelihood!r}")
    if log_likelihood:
        tree["log_likelihood"] = (_marginal if log_likelihood == "marginal" else _conditional)(fit)
    return xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in tree.items()})


def groups(fit: Fit) -> dict[str, Group]:
    """`observed_data` has each response's position among its item's categories, or -1."""
    observed: Group = {"response": (("person", "item"), fit.y.T)}
    return {"posterior": _labelled(fit, _posterior(fit)), "observed_data": _labelled(fit, observed)}


def _posterior(fit: Fit) -> Group:
    """A maximum is one draw, and its `theta` holds the EAP scores."""
    model, estimate, solution = fit.model, fit.estimate, fit.solution
    group: Group = {"slope": ((*DRAWS, "item", "factor"), solution.slope)}
    if model.correlations.pairs or model.rotation:
        group["correlation"] = (*DRAWS, "factor", "factor_2"), solution.correlation
    if (model.sd_index != FIXED).any():
        group["trait_sd"] = (*DRAWS, "factor"), model.trait_sds(estimate.values)
    group |= _family_parameters(fit)
    if estimate.hyper is not None and model.hypers:
        group["hyper"] = (*DRAWS, "hyperparameter"), estimate.hyper
    if estimate.theta is not None:
        group["theta"] = (*DRAWS, "factor", "person"), solution.traits(estimate.theta)
    elif not fit.sampled:
        scores = fit.scores()[list(model.factors)].to_numpy()[fit.responses.rows]
        group["theta"] = (*DRAWS, "factor", "person"), scores.T[None, None]
    return group


def _family_parameters(fit: Fit) -> Group:
    """Each by item, also where items share it; NaN where an item has fewer elements, or none."""
    model, values = fit.model, fit.estimate.values
    positions: dict[str, dict[int, Any]] = {}
    for j, flat in enumerate(model.item_index):
        for name, own in model.item_type(j).named(flat.tolist()).items():
            if name != "slope" and np.size(own):
                positions.setdefault(name, {})[j] = own
    group: Group = {}
    for name, by_item in positions.items():
        width = max(map(np.size, by_item.values()))
        array = np.full((*values.shape[:2], model.n_items, width), np.nan)
        for j, own in by_item.items():
            array[..., j, : np.size(own)] = values[..., np.atleast_1d(own)]
        if any(map(np.ndim, by_item.values())):
            group[name] = (*DRAWS, "item", f"{name}_k"), array
            group[f"{name}_k"] = (f"{name}_k",), np.arange(1, width + 1)
        else:
            group[name] = (*DRAWS, "item"), array[..., 0]
    return group


def _conditional(fit: Fit) -> Group:
    values, theta = fit.estimate.values, fit.estimate.theta
    if theta is None:
        raise InputError(
            "this fit has no draws of the traits, so only log_likelihood='marginal' can be had"
        )
    terms = _room(fit, fit.responses.n_observed, np.float32)
    likelihood = ConditionalLikelihood(
        fit.model, fit.y, values.reshape(-1, values.shape[2]), theta.reshape(-1, *theta.shape[2:])
    )
    for part in likelihood.parts():
        terms[:, part.units] = likelihood.block(part).T
    person, item = np.nonzero(fit.y.T != MISSING)
    names = np.char.add(np.char.add(_persons(fit).astype(str)[person], ", "), _items(fit)[item])
    group: Group = {"response": ((*DRAWS, "answer"), terms.reshape(*values.shape[:2], -1))}
    return _labelled(fit, group) | {"answer": (("answer",), names)}


def _marginal(fit: Fit) -> Group:
    values = fit.estimate.values
    terms = _room(fit, fit.responses.n_persons, np.float64)
    marginal = Marginal(fit.model, fit.y, fit.point)
    for row, draw in zip(terms, values.reshape(-1, values.shape[2])):
        row[:] = marginal.following(draw).loglik(draw)
    return _labelled(fit, {"response": ((*DRAWS, "person"), terms.reshape(*values.shape[:2], -1))})


def _room(fit: Fit, n_units: int, dtype: type) -> np.ndarray:
    """An empty (draw, unit) array."""
    n_draws = fit.estimate.values[..., 0].size
    if (size := n_draws * n_units * np.dtype(dtype).itemsize) > _MOST_BYTES:
        raise InputError(
            f"the pointwise log-likelihood would take {size / 1e9:.0f} GB; fit with fewer draws, "
            "or let irtcmp.compare compute the indices, which never holds it whole"
        )
    return np.empty((n_draws, n_units), dtype)


def _labelled(fit: Fit, group: Group) -> Group:
    model, (n_chains, n_draws, _) = fit.model, fit.estimate.values.shape
    labels = {
        "chain": np.arange(n_chains),
        "draw": np.arange(n_draws),
        "item": _items(fit),
        "factor": np.array(model.factors),
        "factor_2": np.array(model.factors),
        "hyperparameter": np.array([hyper.name for hyper in model.hypers]),
        "person": _persons(fit),
    }
    used = {dimension for dimensions, _ in group.values() for dimension in dimensions}
    return group | {name: ((name,), array) for name, array in labels.items() if name in used}


def _items(fit: Fit) -> np.ndarray:
    return np.array(fit.model.items)


def _persons(fit: Fit) -> np.ndarray:
    """Their ids, else their rows in the input, counted from 1."""
    responses = fit.responses
    return responses.rows + 1 if responses.ids is None else np.array(responses.ids)[responses.rows]
