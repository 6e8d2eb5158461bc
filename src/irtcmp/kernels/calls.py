"""How compiled code calls a generated kernel: by its address.

An address is a plain integer, so one compiled sampler or integrator serves every family, and
numba can cache it. A kernel handles one item. Its arrays must be contiguous and distinct; `y` is
int8, `p` and `d_p` are float64, and the others have the float type that it was compiled for.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.ccallback import CFunc

from irtcmp.kernels.cache import attach_cache
from irtcmp.kernels.jit import intrinsic, jit

_CODES, _DOUBLES = types.CPointer(types.int8), types.CPointer(types.float64)


def value_signature(reals: Any) -> Any:
    return types.void(types.intp, reals, _CODES, _DOUBLES, reals)


def gradient_signature(reals: Any) -> Any:
    return types.void(types.intp, reals, _CODES, reals, _DOUBLES, reals, _DOUBLES)


def kernel(signature: Callable[[Any], Any], real: type) -> Any:
    """The decorator of a generated kernel."""
    typed = signature(types.CPointer(numba.from_dtype(real)))
    options = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}

    def build(function: Callable[..., None]) -> Any:
        compiled = CFunc(function, (typed.args, typed.return_type), locals={}, options=options)
        attach_cache(compiled, function)
        compiled.compile()
        return compiled

    return build


def _caller(signature: Callable[[Any], Any]) -> Any:
    @intrinsic
    def call(_: Any, address: Any, arrays: Any) -> Any:
        expected = signature(types.CPointer(arrays[0].dtype)).args[1:]
        if [(a.dtype, a.layout) for a in arrays] != [(p.dtype, "C") for p in expected]:
            return None

        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            views = [
                context.make_array(kind)(context, builder, builder.extract_value(args[1], k))
                for k, kind in enumerate(arrays)
            ]
            values = [views[0].nitems, *(view.data for view in views)]
            prototype = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values)

        return types.void(address, arrays), emit

    return call


_call_value, _call_gradient = _caller(value_signature), _caller(gradient_signature)


@jit
def value(address: int, eta: Any, y: Any, p: Any, out: Any) -> None:
    """out[i] = log P(y[i] | eta[i], p), or 0 where y[i] is missing, for i < len(eta)."""
    _call_value(address, (eta, y, p, out))


@jit
def gradient(address: int, eta: Any, y: Any, weight: Any, p: Any, d_eta: Any, d_p: Any) -> None:
    """Differentiate sum(weight * log P): `d_eta` is overwritten, and `d_p` is added to."""
    _call_gradient(address, (eta, y, weight, p, d_eta, d_p))
