"""Work across the lanes of vector registers, which LLVM does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from irtcmp.kernels.jit import intrinsic

TILE = 8
WORD = 64
BYTES = 32


@intrinsic
def transpose_tile(_: Any, source: Any, i: Any, j: Any, target: Any, k: Any, m: Any) -> Any:
    """target[k : k + TILE, m : m + TILE] = source[i : i + TILE, j : j + TILE].T, unchecked."""
    if not (source.layout == target.layout == "C" and source.dtype == target.dtype):
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = ir.VectorType(context.get_data_type(source.dtype), TILE)

        def pointers(kind: Any, array: Any, row: Any, column: Any) -> list[Any]:
            view = context.make_array(kind)(context, builder, array)
            cells = [[builder.add(row, row.type(r)), column] for r in range(TILE)]
            starts = [cgutils.get_item_pointer(context, builder, kind, view, c) for c in cells]
            return [builder.bitcast(start, vector.as_pointer()) for start in starts]

        # Interleaving the upper rows with the lower ones, log2(TILE) times, is a transposition.
        half, mask = TILE // 2, ir.VectorType(ir.IntType(32), TILE)
        masks = [mask([at + n // 2 + n % 2 * TILE for n in range(TILE)]) for at in (0, half)]
        rows = [builder.load(pointer, align=1) for pointer in pointers(source, *args[:3])]
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(a, b, x) for a, b in zip(rows, rows[half:]) for x in masks
            ]
        for row, pointer in zip(rows, pointers(target, *args[3:])):
            builder.store(row, pointer, align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


@intrinsic
def bits_below(_: Any, x: Any, start: Any, bar: Any) -> Any:
    """A word whose bit i says whether x[start + i] < bar, unchecked."""
    if not (x.layout == "C" and x.ndim == 1):
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = ir.VectorType(args[2].type, WORD)
        first = builder.gep(context.make_array(x)(context, builder, args[0]).data, [args[1]])
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        bars = broadcast(builder, args[2], WORD)
        return builder.bitcast(builder.fcmp_ordered("<", values, bars), ir.IntType(WORD))

    return types.uint64(x, types.intp, x.dtype), emit


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits are set."""
    return types.intp(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def fill_bytes(_: Any, x: Any, start: Any, byte: Any) -> Any:
    """x[start : start + BYTES] = byte, unchecked."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = ir.VectorType(args[2].type, BYTES)
        first = builder.gep(context.make_array(x)(context, builder, args[0]).data, [args[1]])
        builder.store(
            broadcast(builder, args[2], BYTES), builder.bitcast(first, vector.as_pointer()), align=1
        )

    return (types.void(x, types.intp, types.int8), emit) if x.dtype == types.int8 else None


def broadcast(builder: Any, number: Any, count: int) -> Any:
    """The LLVM vector that has the number in each of `count` places."""
    first = builder.insert_element(
        ir.VectorType(number.type, count)(None), number, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)(None))
