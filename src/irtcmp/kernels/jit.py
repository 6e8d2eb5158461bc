"""The numba settings that all compiled code shares."""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending

from irtcmp.kernels.cache import attach_cache
from irtcmp.kernels.linking import PrivateCopies

Compiled = Callable[..., Any]


def jit(function: Compiled) -> Compiled:
    """Compile on first use and cache on disk; release the GIL; divide as NumPy does."""
    return _compiled(function, set())


def simd(function: Compiled) -> Compiled:
    """`jit` for loops that must vectorise: sums may be reordered. NaN and infinity still hold."""
    return _compiled(function, {"reassoc", "contract", "nsz", "arcp"})


def intrinsic(definition: Compiled) -> Compiled:
    """A function written in LLVM instructions. Callers leave out its first argument."""
    return numba.extending.intrinsic(definition)


def _compiled(function: Compiled, fastmath: set[str]) -> Compiled:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(function, fastmath=fastmath, pipeline_class=PrivateCopies, **options)
    attach_cache(dispatcher, function)
    return dispatcher
