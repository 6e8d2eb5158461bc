"""The table of installed plugins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

from irtcmp import backends, families, indices, rules, structures
from irtcmp.errors import InputError, PluginError, nearest
from irtcmp.model.options import Plugin
from irtcmp.plugin import hooks

HOOKS = {
    "family": "irtcmp_families",
    "structure": "irtcmp_structures",
    "backend": "irtcmp_backends",
    "index": "irtcmp_indices",
    "rule": "irtcmp_rules",
}


@dataclass(frozen=True)
class Registry:
    """`classes[role][kind]`, for each role in `HOOKS`; and why any entry point did not load."""

    classes: Mapping[str, Mapping[str, type[Plugin]]]
    broken: tuple[str, ...] = ()

    def lookup(self, role: str, kind: str) -> type[Plugin]:
        known = self.classes[role]
        if kind not in known:
            raise InputError(
                f"there is no {role} {kind!r}{nearest(kind, known)}; there are {', '.join(known)}"
            )
        return known[kind]


def load_registry(plugins: Iterable[Any] = ()) -> Registry:
    """The built-ins, all installed entry points, and `plugins`: files, modules or classes."""
    manager = pluggy.PluginManager("irtcmp")
    manager.add_hookspecs(hooks)
    for module in (families, structures, backends, indices, rules, *plugins):
        manager.register(module)
    classes: dict[str, dict[str, type[Plugin]]] = {role: {} for role in HOOKS}
    for role, hook in HOOKS.items():
        for offered in reversed(getattr(manager.hook, hook)()):
            for cls in offered:
                if classes[role].setdefault(cls.kind, cls) is not cls:
                    raise PluginError(f"two plugins offer the {role} {cls.kind!r}")
    return Registry(classes)
