"""Which plugin classes a module offers, and whether they are complete."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pluggy

from irtcmp.errors import PluginError, nearest
from irtcmp.model.options import Plugin
from irtcmp.plugin import Backend, Family, Index, Rule, Structure, hooks
from irtcmp.registry.files import importing

ROLES: dict[str, type[Plugin]] = {
    "family": Family,
    "structure": Structure,
    "backend": Backend,
    "index": Index,
    "rule": Rule,
}

HOOKS = {
    "family": "irtcmp_families",
    "structure": "irtcmp_structures",
    "backend": "irtcmp_backends",
    "index": "irtcmp_indices",
    "rule": "irtcmp_rules",
}

_BASES = ", ".join(f"irtcmp.plugin.{base.__name__}" for base in ROLES.values())


class Offer(NamedTuple):
    """A plugin class, and where it came from in words fit for a message."""

    role: str
    cls: type[Plugin]
    origin: str


def offers(source: Any, origin: str) -> list[Offer]:
    """A class itself; what a module's hooks return; or, without hooks, the classes it defines."""
    if inspect.isclass(source):
        return [_checked(source, origin)]
    found = list(_from_hooks(source, origin)) or [_checked(cls, origin) for cls in _defined(source)]
    if not found and origin != "irtcmp":
        raise PluginError(f"{origin} defines no plugin; write a subclass of one of {_BASES}")
    return found


def _from_hooks(source: Any, origin: str) -> Iterator[Offer]:
    manager = pluggy.PluginManager("irtcmp")
    manager.add_hookspecs(hooks)
    for name, _ in inspect.getmembers(source, inspect.isroutine):
        marked = manager.parse_hookimpl_opts(source, name) is not None
        if (marked or name.startswith("irtcmp_")) and name not in HOOKS.values():
            raise PluginError(
                f"{origin}: there is no hook {name!r}{nearest(name, HOOKS.values())}; "
                f"there are {', '.join(HOOKS.values())}"
            )
        if name in HOOKS.values() and not marked:
            raise PluginError(f"{origin}: write @irtcmp.plugin.hookimpl above {name}")
    with importing(origin):
        manager.register(source)
        results = {role: getattr(manager.hook, hook)() for role, hook in HOOKS.items()}
    for role, hook in HOOKS.items():
        for classes in results[role]:
            if not isinstance(classes, Sequence):
                raise PluginError(f"{origin}: {hook} must return a list of classes")
            for cls in classes:
                if (offer := _checked(cls, origin)).role != role:
                    raise PluginError(f"{origin}: return {cls.__name__} from {HOOKS[offer.role]}")
                yield offer


def _defined(module: Any) -> list[type[Plugin]]:
    """The public plugin classes of a module or its submodules, without their common bases."""
    home = f"{getattr(module, '__name__', '')}."
    classes = [
        cls
        for name, cls in inspect.getmembers(module, inspect.isclass)
        if issubclass(cls, Plugin) and f"{cls.__module__}.".startswith(home) and name[0] != "_"
    ]
    bases = {base for cls in classes for base in cls.__mro__[1:]}
    return [cls for cls in classes if cls not in bases or "kind" in vars(cls)]


def _checked(cls: Any, origin: str) -> Offer:
    if not inspect.isclass(cls):
        raise PluginError(f"{origin} offers {cls!r}; offer the class itself, without ()")
    role = next((role for role, base in ROLES.items() if issubclass(cls, base)), None)
    if role is None or not issubclass(cls, Plugin):
        raise PluginError(f"{origin}: {cls.__name__} must be a subclass of one of {_BASES}")
    if not isinstance(vars(cls).get("kind"), str):
        raise PluginError(
            f"{origin}: {cls.__name__} has no name of its own; "
            f'write kind = "{cls.__name__.lower()}" in the class, without an annotation'
        )
    if missing := sorted(cls.__abstractmethods__):
        wanted = " and ".join(_signature(cls, name) for name in missing)
        raise PluginError(f"{origin}: the {role} {cls.kind!r} is incomplete; write {wanted}")
    return Offer(role, cls, origin)


def _signature(cls: type, name: str) -> str:
    member = inspect.getattr_static(cls, name)
    if isinstance(member, property):
        return f"the property {name}"
    return f"def {name}({', '.join(inspect.signature(member).parameters)})"
