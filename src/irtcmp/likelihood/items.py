"""A model's items as flat arrays, ready for compiled code."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from irtcmp.kernels.observed import trace
from irtcmp.kernels.source import kernel_source
from irtcmp.kernels.store import Kernel, load_kernel
from irtcmp.model.family import ItemType
from irtcmp.model.model import Floats, Ints, Model


class Items(NamedTuple):
    """Item j has the entries `start[j] : start[j + 1]` of the arrays that follow a `start`.

    Attributes:
        value, gradient: Per item, its kernels' addresses, for `irtcmp.kernels.calls`.
        parameter_index: Positions in `values` of the kernel's `p`.
        factor: Per loading, its factor.
        slope_index: Per loading, its position in `values`, or `FIXED` for `slope_fixed`.
    """

    value: Ints
    gradient: Ints
    parameter_start: Ints
    parameter_index: Ints
    loading_start: Ints
    factor: Ints
    slope_index: Ints
    slope_fixed: Floats


def item_kernel(kind: ItemType, dtype: DTypeLike) -> Kernel:
    """The compiled kernels of one item type, in float32 or float64."""
    return load_kernel(kernel_source(trace(kind.log_probs, kind.width), np.dtype(dtype).name))


@lru_cache(maxsize=32)
def compile_items(model: Model, dtype: DTypeLike) -> Items:
    kernels = np.array([item_kernel(kind, dtype) for kind in model.item_types], dtype=np.intp)
    return Items(
        value=kernels[model.type_of, 0],
        gradient=kernels[model.type_of, 1],
        parameter_start=np.cumsum([0, *map(len, model.item_index)]),
        parameter_index=np.concatenate(model.item_index),
        loading_start=np.cumsum([0, *model.loads.sum(axis=1)]),
        factor=np.nonzero(model.loads)[1].copy(),
        slope_index=model.slope_index[model.loads],
        slope_fixed=model.slope_fixed[model.loads],
    )
