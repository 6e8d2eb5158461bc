"""Compile generated kernels, once per machine."""

import hashlib
import importlib.util
import os
import sys
import threading
from functools import cache
from pathlib import Path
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

    numba caches only functions with a real file, and does not notice a change in what they
    import. So the file's name is a hash of the source and of the code that it inlines.
    """
    name = "irtcmp_kernel_" + hashlib.sha256(source.encode() + _inlined()).hexdigest()[:24]
    with _LOCK:
        if name not in sys.modules:
            _import(cache_directory() / "kernels" / f"{name}.py", source.encode())
    module = sys.modules[name]
    return Kernel(module.value.address, module.gradient.address)


def _import(path: Path, source: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or path.read_bytes() != source:
            path.write_bytes(source)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec is not None and spec.loader is not None
        sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[path.stem]
            raise


@cache
def _inlined() -> bytes:
    return b"".join(Path(__file__).with_name(f).read_bytes() for f in ("vmath.py", "calls.py"))
