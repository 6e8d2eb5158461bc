"""Find the changes of the traits that the item parameters can undo exactly.

The likelihood is flat along them, and only the priors pin them down. They are the directions in
which any sampler of traits and items is slowest; `ridges` moves along them almost for free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.constraints import POSITIVE, REAL
from irtcmp.model.directions import predictor_offsets
from irtcmp.model.model import FIXED, Floats, Ints
from irtcmp.model.transform import Transform

SHIFT, SCALE, SHEAR, COVARIANCE = range(4)


class Symmetries(NamedTuple):
    """A list of moves, each of a `kind` above.

    Attributes:
        subject: Per move: the factor whose standardised trait shifts; the factor of which a shear
            adds a multiple; or the position of a correlation or SD.
        factors: (move, factor). The traits that are scaled or sheared.
        slope_index, sd_index: As in `Model`.
        factor_of: Per position, a factor whose slope it is, or `FIXED`.
        logged: Per position, whether the unconstrained number is the parameter's logarithm.
        offset: Per entry of `Items.parameter_index`, the change that undoes adding 1 to eta.
    """

    kind: Ints
    subject: Ints
    factors: NDArray[np.bool_]
    slope_index: Ints
    sd_index: Ints
    factor_of: Ints
    logged: NDArray[np.bool_]
    offset: Floats


def find_symmetries(transform: Transform) -> Symmetries:
    model, joined = transform.model, transform.model.correlations.joined
    logged, plain = np.zeros((2, transform.size + 1), dtype=bool)  # The last is for `FIXED`.
    for block in model.blocks:
        logged[block.index] = block.support == POSITIVE
        plain[block.index] = block.support in (REAL, POSITIVE)
    plain[np.concatenate(model.item_index)] = False  # Slopes that a family reads.
    movable = plain[model.slope_index]
    uses = np.bincount(model.slope_index[movable], minlength=len(plain))
    factor_of = np.full(transform.size, FIXED)
    factor_of[model.slope_index[movable]] = np.nonzero(movable)[1]
    offsets = predictor_offsets(transform)
    shiftable = np.array([offset.any() for offset in offsets])

    single, tied = np.eye(model.n_factors, dtype=bool), model.tied_factors
    scalable = (movable == model.loads).all(axis=0)
    scalable &= logged[model.sd_index] | (model.sd_index == FIXED)
    moves = [
        (SHIFT, q, single[q])
        for q in range(model.n_factors)
        if shiftable[model.loads[:, joined[q]].any(axis=1)].all()
    ]
    moves += [
        (SCALE, 0, group)
        for group in np.unique([*tied, *(joined @ tied)], axis=0)
        if scalable[group].all() and (group @ tied == group).all()
    ]
    moves += [
        (SHEAR, k, single[q])
        for q, k in np.argwhere(~single)
        if (uses[model.slope_index[model.loads[:, q], k]] == 1).all()
    ]
    spread = [*model.correlation_index, *model.sd_index[model.sd_index != FIXED]]
    moves += 2 * [(COVARIANCE, position, single[0]) for position in spread]
    kind, subject, factors = ([move[k] for move in moves] for k in range(3))
    return Symmetries(
        np.array(kind, dtype=np.intp),
        np.array(subject, dtype=np.intp),
        np.array(factors, dtype=bool).reshape(-1, model.n_factors),
        model.slope_index,
        model.sd_index,
        factor_of,
        logged,
        np.concatenate(offsets),
    )
