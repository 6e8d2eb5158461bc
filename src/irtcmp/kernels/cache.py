"""numba's disk cache, made safe to rely on."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    """Give a dispatcher or a cfunc a disk cache, if any folder for one can be written."""
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)


class _Cache(FunctionCache):
    """Notices edits to the functions that one calls, and treats any disk fault as a miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Two processes that save at once could otherwise give two entries the same data file.
        with suppress(Exception), FileLock(Path(self.cache_path) / "numba.lock", timeout=30):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), *sorted(_source_hashes(self._py_func))


@cache
def _source_hashes(function: Callable[..., Any]) -> frozenset[str]:
    """Of the function's file, and of the irtcmp files whose code it takes in, at any depth."""
    names = function.__code__.co_names
    used = [function.__globals__.get(name) for name in names]
    modules = [m for m in used if isinstance(m, ModuleType) and m.__name__.startswith("irtcmp")]
    used += [getattr(module, name, None) for module in modules for name in names]
    callees = [f.py_func for f in used if isinstance(f, Dispatcher) and f.py_func is not function]
    files = [Path(inspect.getfile(function)), *(Path(inspect.getfile(m)) for m in modules)]
    own = frozenset(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return own.union(*map(_source_hashes, callees))
