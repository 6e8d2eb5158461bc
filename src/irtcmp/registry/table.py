"""Gather every source of plugins into one immutable table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from irtcmp import backends, families, indices, rules, structures
from irtcmp.errors import InputError, PluginError, nearest
from irtcmp.model.options import Plugin
from irtcmp.registry.files import importing, load_file
from irtcmp.registry.offers import ROLES, Offer, offers


@dataclass(frozen=True)
class Registry:
    """`classes[role][kind]`, for each role in `ROLES`; and why any entry point did not load."""

    classes: Mapping[str, Mapping[str, type[Plugin]]]
    broken: tuple[str, ...] = ()

    def lookup(self, role: str, kind: str) -> type[Plugin]:
        known = self.classes[role]
        if kind not in known:
            close = nearest(kind, known)
            raise InputError(
                f"there is no {role} {kind!r}{close}; there are {', '.join(known)}"
                + ". If it is in a file, name that with --plugin or `plugins`" * (not close)
                + "".join(f". Note that {reason}" for reason in self.broken)
            )
        return known[kind]


def load_registry(plugins: Iterable[Any] = ()) -> Registry:
    """The built-ins, the entry points in the group `irtcmp`, and `plugins`.

    Each of `plugins` is the path of a .py file, a module or its name, or a class. A fault in one
    of them raises `PluginError`; a fault in an entry point is only listed in `broken`.
    """
    found: list[Offer] = []
    broken = []
    for module in (families, structures, backends, indices, rules):
        found += offers(module, "irtcmp")
    for point in sorted(entry_points(group="irtcmp"), key=lambda point: point.name):
        origin = f"the installed plugin {point.name!r}"
        try:
            with importing(origin):
                found += offers(point.load(), origin)
        except PluginError as error:
            broken.append(str(error))
    for plugin in plugins:
        found += _given(plugin)

    chosen: dict[str, dict[str, Offer]] = {role: {} for role in ROLES}
    for offer in found:
        first = chosen[offer.role].setdefault(offer.cls.kind, offer)
        if first.cls is not offer.cls:
            raise PluginError(
                f"{first.origin} and {offer.origin} both offer the {offer.role} "
                f"{offer.cls.kind!r}; give {offer.cls.__name__} another `kind`"
            )
    classes = {role: {kind: o.cls for kind, o in kinds.items()} for role, kinds in chosen.items()}
    return Registry(classes, tuple(broken))


def _given(plugin: Any) -> list[Offer]:
    is_module_name = isinstance(plugin, str) and all(map(str.isidentifier, plugin.split(".")))
    if is_module_name and not plugin.endswith(".py"):
        origin = f"the plugin module {plugin}"
        with importing(origin):
            return offers(import_module(plugin), origin)
    if isinstance(plugin, str | os.PathLike):
        origin = f"the plugin file {plugin}"
        return offers(load_file(Path(plugin), origin), origin)
    source = type(plugin) if isinstance(plugin, Plugin) else plugin
    return offers(source, f"the plugin {getattr(source, '__name__', type(source).__name__)}")
