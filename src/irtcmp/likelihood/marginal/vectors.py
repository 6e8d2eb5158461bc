"""Eight float64 numbers as one value of compiled code, with arithmetic.

A loop over a few dozen nodes is too short for LLVM's vectoriser: its checks and its remainder cost
more than the work. With these, products and sums of table rows stay in registers.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from irtcmp.kernels.jit import intrinsic
from irtcmp.kernels.lanes import broadcast
from irtcmp.model.model import Floats

WIDTH = 8

Vector: TypeAlias = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("Vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def aligned(n_rows: int, n_columns: int) -> Floats:
    """Zeros, placed so that no vector straddles two cache lines."""
    spare = np.zeros(n_rows * n_columns + WIDTH)
    first = -spare.ctypes.data // spare.itemsize % WIDTH
    return spare[first : first + n_rows * n_columns].reshape(n_rows, n_columns)


def _is_doubles(array: Any) -> bool:
    return bool(array.layout == "C" and array.dtype == types.float64)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _DOUBLES.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(order))(order))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array.ravel()[start : start + WIDTH], unchecked."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=8)

    return (_VECTOR(array, types.intp), emit) if _is_doubles(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """array.ravel()[start : start + WIDTH] = vector, unchecked."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=8)

    return (types.void(array, types.intp, _VECTOR), emit) if _is_doubles(array) else None


@intrinsic
def full(_: Any, number: Any) -> Any:
    """The number in every place."""
    return _VECTOR(types.float64), lambda _, builder, __, args: broadcast(builder, args[0], WIDTH)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _fold(builder: Any, vector: Any, combine: Any) -> Any:
    while half := vector.type.count // 2:
        halves = (_shuffle(builder, vector, [*range(k, k + half)]) for k in (0, half))
        vector = combine(builder, *halves)
    return builder.extract_element(vector, cgutils.int32_t(0))


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """Place by place. A NaN in `a` stays."""
    return _VECTOR(_VECTOR, _VECTOR), lambda _, builder, __, args: _larger(builder, *args)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    return types.float64(_VECTOR), lambda _, builder, __, args: _fold(builder, args[0], _larger)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    add = ir.IRBuilder.fadd
    return types.float64(_VECTOR), lambda _, builder, __, args: _fold(builder, args[0], add)


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=("contract",))

        return _VECTOR(_VECTOR, _VECTOR), emit

    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fdiv", operator.truediv, operator.itruediv)
_define("fmul", operator.mul, operator.imul)
