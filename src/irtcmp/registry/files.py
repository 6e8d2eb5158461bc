"""Run a plugin that is a single file, and explain an import that fails."""

import hashlib
import inspect
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

from pydantic import BaseModel

from irtcmp.errors import PluginError
from irtcmp.registry.fingerprints import stamp

_LOCK = threading.RLock()


@contextmanager
def importing(origin: str, path: Path | None = None) -> Iterator[None]:
    """Turn whatever a plugin's own code raises into a message, with the line if it is in `path`."""
    try:
        yield
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}," for frame in frames if frame.filename == str(path)]
        advice = ""
        if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "irtcmp":
            advice = "; import the names in irtcmp.plugin.__all__, from irtcmp.plugin"
        elif isinstance(error, ModuleNotFoundError):
            advice = "; install the package that provides it, or correct the import"
        raise PluginError(
            f"{origin}{''.join(lines[-1:])} could not be loaded: "
            f"{type(error).__name__}: {error}{advice}"
        ) from error


def load_file(path: Path, origin: str) -> ModuleType:
    """The module of the file as it is now. It is run again only after an edit."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise PluginError(f"{origin} cannot be read: {error.strerror}") from error
    name = "irtcmp_plugin_" + hashlib.sha256(source).hexdigest()[:16]
    with _LOCK, importing(origin, path.resolve()):
        return _run(name, source, path.resolve())


@cache
def _run(name: str, source: bytes, path: Path) -> ModuleType:
    """The module is in `sys.modules` only while pydantic and dataclasses look names up in it.

    After that nothing can import it, so cloudpickle sends its classes to workers by value.
    """
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
        for _, cls in inspect.getmembers(module, inspect.isclass):
            if cls.__module__ == name and issubclass(cls, BaseModel):
                cls.model_rebuild()
    finally:
        del sys.modules[name]
    stamp(module)
    return module
