"""numba's disk cache, made safe to rely on."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

_LISTENERS: list[Callable[[], None]] = []


@contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Meanwhile, call `listener` whenever a function is about to be compiled, not loaded."""
    _LISTENERS.append(listener)
    try:
        yield
    finally:
        _LISTENERS.remove(listener)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    """Give a dispatcher or a cfunc a disk cache, if any folder for one can be written."""
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)


class _Cache(FunctionCache):
    """Notices edits to the functions that one calls, and treats any disk fault as a miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            for listener in tuple(_LISTENERS):
                listener()
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        # Two processes that save at once could otherwise give two entries the same data file.
        with suppress(OSError), FileLock(Path(self.cache_path) / "numba.lock", timeout=30):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), *sorted({*map(_digest, _sources(self._py_func))})


def _sources(function: Callable[..., Any]) -> set[str]:
    """The function's file, and the irtcmp files whose code it takes in, at any depth."""
    functions, files = [function], set()
    for caller in functions:
        names = caller.__code__.co_names
        used = [caller.__globals__.get(name) for name in names]
        modules = [m for m in used if isinstance(m, ModuleType) and m.__name__.startswith("irtcmp")]
        used += [getattr(module, name, None) for module in modules for name in names]
        callees = {f.py_func for f in used if isinstance(f, Dispatcher)}
        functions += callees.difference(functions)
        files |= {inspect.getfile(caller), *map(inspect.getfile, modules)}
    return files


@cache
def _digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()
