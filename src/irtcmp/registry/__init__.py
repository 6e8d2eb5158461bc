"""The table of plugins: built in, installed, or handed over as files, modules and classes."""

from irtcmp.registry.fingerprints import fingerprint
from irtcmp.registry.offers import HOOKS, ROLES
from irtcmp.registry.table import Registry, load_registry

__all__ = ["HOOKS", "ROLES", "Registry", "fingerprint", "load_registry"]
