"""The predictive indices of a log-likelihood array from any model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irtcmp.indices.predictive import LOO, LPML, WAIC
from irtcmp.model.model import Floats
from irtcmp.plugin import Block, IndexValue, InputError, Sample
from irtcmp.plugin.passes.tally import Tally

_CELLS = 2**18  # In a block.


def criteria(log_lik: ArrayLike, r_eff: ArrayLike = 1.0) -> dict[str, IndexValue]:
    """`loo` and `lpml` as log densities, and `waic` as a deviance, from (chain, draw, unit).

    Further axes are taken as more units. `r_eff`, one number or one per unit, is the draws'
    relative efficiency; it sets the length of the tail that LOO smooths. LOO has a `problem` if
    any unit's Pareto k is too high.
    """
    cells = _checked(log_lik)
    n_chains, per_chain, n_units = cells.shape
    efficiency = _efficiency(r_eff, n_units)
    sample = Sample(n_chains, n_chains * per_chain)
    loo, size = LOO(), max(16, _CELLS // sample.n_draws)
    tallies = {index.kind: Tally(index, n_units) for index in (loo, WAIC(), LPML())}
    for start in range(0, n_units, size):
        units = np.arange(start, min(start + size, n_units))
        rows = np.array(cells[:, :, start : start + size].transpose(2, 0, 1), float, order="C")
        if not np.isfinite(rows).all():
            unit, chain, draw = np.argwhere(~np.isfinite(rows))[0]
            raise InputError(
                f"log_lik is {rows[unit, chain, draw]} at chain {chain}, draw {draw}, unit "
                f"{start + unit} (counting from 0); every value must be finite"
            )
        block = Block(rows.reshape(len(units), -1))
        tallies["loo"].add(units, loo.pointwise(block, efficiency[units]))
        for kind in ("waic", "lpml"):
            tallies[kind].add(units, tallies[kind].terms(block))

    results = {}
    for kind, tally in tallies.items():
        if isinstance(result := tally.outcome(sample), Exception):
            raise result
        results[kind] = replace(result, scale=tally.index.scale)
    return results | {"loo": replace(results["loo"], problem=_high_k(results["loo"]))}


def _checked(log_lik: ArrayLike) -> np.ndarray[Any, Any]:
    try:
        cells = np.asarray(log_lik)
    except ValueError as error:
        raise InputError(f"log_lik must be an array of (chain, draw, unit): {error}") from None
    if cells.dtype.kind not in "fiu":
        raise InputError(f"log_lik must hold real numbers, not {cells.dtype}")
    if cells.ndim < 3:
        raise InputError(
            f"log_lik must have the axes (chain, draw, unit), but its shape is {cells.shape}; "
            "for one chain, pass log_lik[None]"
        )
    if cells.size == 0 or cells.shape[0] * cells.shape[1] < 2:
        raise InputError(f"log_lik needs two draws and a unit, but its shape is {cells.shape}")
    return cells.reshape(*cells.shape[:2], -1)


def _efficiency(r_eff: ArrayLike, n_units: int) -> Floats:
    given = np.ravel(r_eff)
    numbers = given.dtype.kind in "fiu" and len(given) in (1, n_units)
    if not (numbers and np.all((given > 0) & np.isfinite(given))):
        raise InputError(f"r_eff must be one positive number, or one for each of {n_units} units")
    return np.broadcast_to(given, n_units)


def _high_k(loo: IndexValue) -> str | None:
    assert loo.pareto_k is not None
    if not loo.details["n_high_k"]:
        return None
    return (
        f"Pareto k exceeds {loo.details['k_threshold']:.2f} for {loo.details['n_high_k']} of "
        f"{len(loo.pareto_k)} units, most of all for unit {loo.pareto_k.argmax()}."
    )
