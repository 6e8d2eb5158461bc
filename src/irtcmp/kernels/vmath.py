"""Elementary functions that LLVM can vectorise, for use inside numba code.

A call to the C library's `exp` keeps a loop scalar. These have no calls and no branches: the
exponent is handled in the float's bits and the rest is a polynomial, fitted at compile time.
Each takes a float32 or a float64 and is good to a few units in its last place.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from irtcmp.kernels.jit import intrinsic

_HALF_LOG2 = 0.5 * math.log(2.0)
_LOG2_HIGH = 0.693359375  # So few digits that its product with an exponent is exact.
_LOG2_LOW = -2.1219444005469058e-4


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, without a branch."""
    return a(condition, a, a), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def accumulate(_: Any, total: Any, term: Any) -> Any:
    """`total + term` in any order, which lets this one sum be split over vector lanes."""
    flags = ("reassoc", "nsz")
    return total(total, total), lambda _, builder, __, args: builder.fadd(*args, flags=flags)


@intrinsic
def _polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled, on a tuple with the constant term first."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        *lower, result = (builder.extract_value(args[1], k) for k in range(len(coefficients)))
        for coefficient in reversed(lower):
            product = builder.fmul(result, args[0], flags=("contract",))
            result = builder.fadd(product, coefficient, flags=("contract",))
        return result

    return x(x, coefficients), emit


@intrinsic
def _power_of_two(_: Any, n: Any) -> Any:
    """2^n for a whole n in the type's range of exponents; 0 just below it, infinity just above."""
    info = np.finfo(as_dtype(n))

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        # Adding 2^mantissa leaves the biased exponent in the low bits, without a conversion.
        word = ir.IntType(info.bits)
        low_bits = builder.fadd(args[0], args[0].type(2.0**info.nmant + info.maxexp - 1))
        bits = builder.shl(builder.bitcast(low_bits, word), word(info.nmant))
        return builder.bitcast(bits, args[0].type)

    return n(n), emit


@intrinsic
def _exponent(_: Any, x: Any) -> Any:
    """floor(log2(x)) of a positive normal number."""
    info = np.finfo(as_dtype(x))

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        word, real = ir.IntType(info.bits), args[0].type
        biased = builder.lshr(builder.bitcast(args[0], word), word(info.nmant))
        narrow = builder.trunc(biased, ir.IntType(32))
        return builder.sitofp(builder.sub(narrow, narrow.type(info.maxexp - 1)), real)

    return x(x), emit


def _vectorised(build: Callable[[Any], Callable[[Any], Any]]) -> Callable[[Any], Any]:
    """Make a numba function from `build(real)`, which writes it for one float type."""

    def function(x: Any) -> Any:
        raise TypeError(f"vmath.{build.__name__} runs only inside numba code")

    options: Any = {"forceinline": True, "error_model": "numpy", "fastmath": {"contract"}}
    overload(function, jit_options=options, strict=False)(lambda x: build(as_dtype(x).type))
    return function


def _fitted(
    f: Callable[[Any], Any], low: float, high: float, real: Any, degrees: tuple[int, int]
) -> tuple[Any, ...]:
    """The coefficients of f's Chebyshev interpolant, of `degrees` for (float32, float64)."""
    series = np.polynomial.Chebyshev.interpolate(f, degrees[real is np.float64], (low, high))
    return tuple(real(c) for c in series.convert(kind=np.polynomial.Polynomial).coef)


@_vectorised
def _small_expm1(real: Any) -> Callable[[Any], Any]:
    ratio = _fitted(lambda r: np.expm1(r) / r, -_HALF_LOG2, _HALF_LOG2, real, (5, 11))
    return lambda r: r * _polynomial(r, ratio)


@_vectorised
def exp(real: Any) -> Callable[[Any], Any]:
    """exp(x) = 2^n exp(r), with |r| <= log(2) / 2."""
    info = np.finfo(real)
    lowest, highest = real((info.minexp - 1) * math.log(2)), real(info.maxexp * math.log(2))

    def compute(x: Any) -> Any:
        x = where(x < lowest, lowest, x)
        x = where(x > highest, highest, x)
        n = np.rint(x * real(1.4426950408889634))
        r = x - n * real(_LOG2_HIGH) - n * real(_LOG2_LOW)
        return _power_of_two(n) * (real(1) + _small_expm1(r))

    return compute


@_vectorised
def expm1(real: Any) -> Callable[[Any], Any]:
    return lambda x: where(abs(x) < real(_HALF_LOG2), _small_expm1(x), exp(x) - real(1))


@_vectorised
def log(real: Any) -> Callable[[Any], Any]:
    """log(x) = n log(2) + 2 atanh((m - 1) / (m + 1)), with m = x / 2^n near 1."""
    series = _fitted(lambda w: 2 * np.arctanh(w**0.5) / w**0.5, 0.0, 0.0295, real, (3, 7))
    tiny, huge = np.finfo(real).tiny, real(np.finfo(real).max / 4)

    def compute(x: Any) -> Any:
        n = _exponent(x * real(1.4142135623730951))
        m = x * _power_of_two(-n)
        s = (m - real(1)) / (m + real(1))
        result = n * real(2 * _HALF_LOG2) + s * _polynomial(s * s, series)
        result = where(x < huge, result, x * real(np.inf))
        return where(x < tiny, where(x < real(0), real(np.nan), real(-np.inf)), result)

    return compute


@_vectorised
def log1p(real: Any) -> Callable[[Any], Any]:
    def compute(x: Any) -> Any:
        rounded = real(1) + x
        lost = x - (rounded - real(1))
        return log(rounded) + where(abs(x) < real(0.5), lost * (real(1) - x), real(0))

    return compute


@_vectorised
def erfcx(real: Any) -> Callable[[Any], Any]:
    """exp(x^2) erfc(x) for x >= 0. Times x + 3, it is smooth in t = (x - 3) / (x + 3)."""
    from scipy import special

    def smooth(t: Any) -> Any:
        x = 3 * (1 + t) / (1 - t)
        return special.erfcx(x) * (x + 3)

    series = _fitted(smooth, -1.0, 1.0, real, (9, 22))

    def compute(x: Any) -> Any:
        inverse = real(1) / (x + real(3))
        return _polynomial(real(1) - real(6) * inverse, series) * inverse

    return compute
