"""A hash of what a plugin would compute: its options and its code, but not where it lies."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache, cached_property  # noqa: TID251
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from irtcmp.model.options import Plugin

_STAMP = "__irtcmp_source__"
_BOOKKEEPING = ("__", "_abc_", "model_config")


def fingerprint(plugin: Plugin) -> str:
    """A key for cached results, the same in every process, that changes with any edit.

    The code is a package's source files, a plugin file's text, or, for a class from a notebook,
    its compiled methods with the functions and data that they refer to. Since an upgrade of
    irtcmp changes it too, derive seeds from the options instead.
    """
    return _digest(_content(plugin, set()))


def stamp(module: ModuleType) -> None:
    """Mark a plugin file's classes with its text and its imports. The mark survives pickling."""
    own = [x for x in vars(module).values() if getattr(x, "__module__", None) == module.__name__]
    imported = [
        _content(x, set())
        for x in vars(module).values()
        if isinstance(x, ModuleType | FunctionType | type) and not any(x is y for y in own)
    ]
    for cls in filter(inspect.isclass, own):
        setattr(cls, _STAMP, _digest([module.__name__, cls.__qualname__, imported]))


def _digest(content: Any) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _content(value: Any, seen: set[int]) -> Any:
    """Nested lists of plain values, free of addresses, paths and the order of sets."""
    match value:
        case None | bool() | int() | float() | str() | bytes():
            return value
        case BaseModel():
            return _content([type(value), dict(value)], seen)
        case Mapping():
            return _content(list(value.items()), seen)
        case list() | tuple():
            return [_content(element, seen) for element in value]
        case set() | frozenset():
            return sorted(repr(_content(element, set(seen))) for element in value)
        case CodeType():
            return [value.co_code, value.co_names, _content(value.co_consts, seen)]
        case property():
            return _content(value.fget, seen)
        case cached_property():
            return _content(value.func, seen)
        case ModuleType():
            return [value.__name__, _sources(value, value)]
        case type() | FunctionType():
            return _definition(value, seen)
    if (inner := inspect.unwrap(value)) is not value:  # Static methods, cached or jitted functions.
        return _content(inner, seen)
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    except Exception:  # A lock or an open file, which holds nothing that results depend on.
        return type(value).__qualname__


def _definition(value: type | FunctionType, seen: set[int]) -> Any:
    if _STAMP in vars(value):
        return vars(value)[_STAMP]
    module = sys.modules.get(value.__module__)
    if module and value.__module__ != "__main__" and "<" not in value.__qualname__:
        bases = value.__bases__ if isinstance(value, type) else ()
        # The files may have been edited since the import, so the code that is running counts too.
        running = [f.__code__ for f in (value, *vars(value).values()) if type(f) is FunctionType]
        return [value.__qualname__, _sources(module, value), _content([bases, running], seen)]
    if id(value) in seen:
        return value.__qualname__
    seen.add(id(value))
    if isinstance(value, type):
        members = {
            name: member
            for name, member in sorted(vars(value).items())
            if isinstance(member, FunctionType) or not name.startswith(_BOOKKEEPING)
        }
        return _content([value.__bases__, members], seen)
    used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    return _content([value.__code__, value.__defaults__, value.__kwdefaults__, used, closure], seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _sources(module: ModuleType, definition: Any) -> str | None:
    """A hash of the package around `module`, as it was when `definition` was first seen.

    An edit that the process has not reloaded thus leaves the key as stale as the code. Installed
    libraries are not read, unless the definition is itself a plugin.
    """
    file = Path(vars(module).get("__file__") or "")
    libraries = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    is_plugin = isinstance(definition, type) and issubclass(definition, Plugin)
    if not file.is_file() or (not is_plugin and any(map(file.is_relative_to, libraries))):
        return None
    if module.__name__.split(".")[0] == "irtcmp":
        return _own_sources()
    return _package(file)


@cache
def _own_sources() -> str:
    return _package(Path(__file__))


def _package(root: Path) -> str:
    while (root.parent / "__init__.py").exists():
        root = root.parent
    files = sorted(root.rglob("*.py")) if root.is_dir() else [root]
    return _digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])
