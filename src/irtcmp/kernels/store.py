"""Compile generated kernels, once per machine."""

import hashlib
import os
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import platformdirs
from filelock import FileLock

_LOCK = threading.Lock()


class Kernel(NamedTuple):
    """The addresses to hand to `calls.value` and `calls.gradient`."""

    value: int
    gradient: int


def cache_directory() -> Path:
    """Where compiled code is kept: IRTCMP_CACHE, or the user's cache folder."""
    return Path(os.environ.get("IRTCMP_CACHE") or platformdirs.user_cache_dir("irtcmp"))


def load_kernel(source: str) -> Kernel:
    """Compile the module that `kernel_source` printed, or load it from numba's cache.

    numba caches only functions that have a real file, so the source is saved under its hash.
    Where that cannot be done, the kernel is compiled anew in each process.
    """
    name = "irtcmp_kernel_" + hashlib.sha256(source.encode()).hexdigest()[:24]
    with _LOCK, ExitStack() as held:
        if name not in sys.modules:
            path = cache_directory() / "kernels" / f"{name}.py"
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
                if not path.exists() or path.read_bytes() != source.encode():
                    path.write_bytes(source.encode())
            sys.modules[name] = module = ModuleType(name)
            try:
                exec(compile(source, path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return Kernel(sys.modules[name].value.address, sys.modules[name].gradient.address)
