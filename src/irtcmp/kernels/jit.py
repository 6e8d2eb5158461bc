"""The numba settings that all compiled code shares."""

from collections.abc import Callable
from typing import Any

import numba

Compiled = Callable[..., Any]


def jit(function: Compiled) -> Compiled:
    """Compile on first use and cache on disk; release the GIL; divide as NumPy does."""
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


def simd(function: Compiled) -> Compiled:
    """`jit` for loops that must vectorise: sums may be reordered. NaN and infinity still hold."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath=flags)
