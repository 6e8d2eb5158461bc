"""A `Model` as a `pm.Model`: the same constraints, priors and families, on whole arrays."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from irtcmp.backends.pymc.ops import TENSORS, observed_log_prob, tensor
from irtcmp.data import MISSING, Responses
from irtcmp.kernels.observed import trace
from irtcmp.kernels.ops import Value
from irtcmp.likelihood.start import starting_values
from irtcmp.model.model import FIXED, Block, Floats, Ints, Model
from irtcmp.model.transform import Transform, correlation_log_prior

# Samplers start within 1 of 0. In these units, that is near enough to the starting values for all
# chains to begin with their factors facing the same way.
_OFFSET_UNIT = 0.3


class _Piece(NamedTuple):
    """Some parameters: their positions, their values, and their log prior and log Jacobian."""

    positions: Ints
    values: Value
    log_density: Value


def build(model: Model, responses: Responses) -> pm.Model:
    """The free variables are `offset`, for the item side, and `z`, the uncorrelated traits."""
    coords = {
        "parameter": [*model.labels, *(hyper.name for hyper in model.hypers)],
        "item": model.items,
        "factor": model.factors,
        "other_factor": model.factors,
        "person": responses.rows,
    }
    start = Transform(model).free(starting_values(model, responses))
    with pm.Model(coords=coords, check_bounds=False) as result:
        offset = pm.Flat("offset", dims="parameter", shape=len(start))
        z = pm.Normal("z", dims=("factor", "person"), shape=(model.n_factors, responses.n_persons))
        u = pm.Deterministic("unconstrained", start + _OFFSET_UNIT * offset, dims="parameter")

        pieces = list(_hypers(model, u))
        pieces += _blocks(model, u, _assembled(pieces))
        piece, root = _correlations(model, u)
        pieces += [piece] if model.correlations.pairs else []
        values = pm.Deterministic("values", _assembled(pieces), dims="parameter")
        pm.Potential("prior", pt.add(0.0, *(tensor(piece.log_density).sum() for piece in pieces)))

        square = ("factor", "other_factor")
        sds = _free_or_fixed(values, model.sd_index, np.ones(model.n_factors))
        cholesky = pm.Deterministic("cholesky", sds[:, None] * root, dims=square)
        slopes = _free_or_fixed(values, model.slope_index, model.slope_fixed)
        eta = (slopes @ cholesky) @ z
        pm.Potential("responses", sum(_log_likelihoods(model, responses, values, eta)))

        pm.Deterministic("slope", slopes, dims=("item", "factor"))
        pm.Deterministic("theta", (cholesky @ z).T, dims=("person", "factor"))
        if model.correlations.pairs:
            pm.Deterministic("correlation", root @ root.T, dims=square)
        for name in dict.fromkeys(b.name for b in model.blocks if b.name not in result.named_vars):
            index = np.concatenate([b.index.ravel() for b in model.blocks if b.name == name])
            result.add_coord(f"{name}_label", [model.labels[k] for k in index])
            pm.Deterministic(name, values[index], dims=f"{name}_label")
    return result


def _assembled(pieces: list[_Piece]) -> Value:
    """The pieces' values in the order of their positions."""
    if not pieces:
        return tensor([])
    order = np.argsort(np.concatenate([piece.positions for piece in pieces]))
    return pt.concatenate([piece.values for piece in pieces])[order]


def _free_or_fixed(values: Value, index: Ints, fixed: Floats) -> Value:
    free = index != FIXED
    if not free.any():
        return tensor(fixed)
    flat = pt.set_subtensor(tensor(fixed.ravel())[np.flatnonzero(free)], values[index[free]])
    return flat.reshape(fixed.shape)


def _hypers(model: Model, u: Value) -> Iterator[_Piece]:
    """A piece per distinct hyperprior."""
    for prior in dict.fromkeys(hyper.prior for hyper in model.hypers):
        index = model.n_free + np.flatnonzero([hyper.prior == prior for hyper in model.hypers])
        (x,), log_jacobian = prior.support.constrain([u[index]], TENSORS)
        yield _Piece(index, x, log_jacobian + prior.log_density(x, {}, TENSORS))


def _blocks(model: Model, u: Value, hypers: Value) -> Iterator[_Piece]:
    """Blocks that differ only in their hyperparameters are one piece, to keep the graph small."""
    alike: defaultdict[object, list[Block]] = defaultdict(list)
    for block in model.blocks:
        alike[block.support, block.prior, block.index.shape[1]].append(block)
    for blocks in alike.values():
        first, index = blocks[0], np.concatenate([block.index for block in blocks]).T
        sign = np.concatenate([block.sign for block in blocks])
        given = {
            argument: hypers[np.array([b.hyper[argument] for b in blocks for _ in b.sign])]
            for argument in first.hyper
        }
        elements, log_jacobian = first.support.constrain([u[k] for k in index], TENSORS)
        x = pt.stack(elements)
        log_prior = first.prior.log_density(sign * x, given, TENSORS).sum(axis=0)
        yield _Piece(index.ravel(), x.ravel(), log_jacobian + log_prior)


def _correlations(model: Model, u: Value) -> tuple[_Piece, Value]:
    """The free correlations, and the Cholesky factor of the whole matrix."""
    free = [u[k] for k in model.correlation_index]
    values, rows, log_jacobian = model.correlations.constrain(free, TENSORS)
    log_prior = correlation_log_prior(model, values, rows, TENSORS)
    lower = np.flatnonzero(np.tri(model.n_factors))
    entries = pt.stack([tensor(entry) for row in rows for entry in row])
    root = pt.set_subtensor(pt.zeros(model.n_factors**2)[lower], entries)
    piece = _Piece(model.correlation_index, pt.as_tensor(values), log_jacobian + log_prior)
    return piece, root.reshape((model.n_factors, model.n_factors))


def _log_likelihoods(
    model: Model, responses: Responses, values: Value, eta: Value
) -> Iterator[Value]:
    """A total per item type, each from one (item, person) array."""
    codes = model.encode(responses)
    for t, kind in enumerate(model.item_types):
        members = np.flatnonzero(model.type_of == t)
        y, index = codes[members], np.array([model.item_index[j] for j in members])
        traced = trace(kind.log_probs, kind.width)
        inputs = {node: values[k][:, None] for node, k in zip(traced.parameters, index.T)}
        inputs[traced.eta] = eta if len(members) == model.n_items else eta[members]
        log_prob = observed_log_prob(traced, inputs, y.clip(min=0))
        yield (pt.switch(y != MISSING, log_prob, 0.0) if (y == MISSING).any() else log_prob).sum()
