"""Keys and seeds from what a design says.

irtcmp's own code does not count, nor an option left at its default: a study that takes days
goes on after an upgrade. Each replication records the version that made it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from irtcmp.fits.json_values import digest
from irtcmp.model.options import Plugin
from irtcmp.registry import fingerprint


def key_of(*parts: Any) -> str:
    """Changes with the options, and with the code of any plugin that is not built in."""
    return digest(_content(parts, code=True))


def seed_of(*parts: Any) -> int:
    """Changes with the options only."""
    return int(digest(_content(parts, code=False)), 16)


def built_in(plugin: Plugin) -> bool:
    return type(plugin).__module__.partition(".")[0] == "irtcmp"


def chosen_options(options: BaseModel) -> dict[str, Any]:
    """Those that differ from their defaults."""
    fields = type(options).model_fields
    return {
        name: value
        for name, value in options
        if name not in fields or value != fields[name].get_default(call_default_factory=True)
    }


def _content(value: Any, code: bool) -> Any:
    match value:
        case Plugin() if code and not built_in(value):
            return fingerprint(value)
        case BaseModel():
            options = sorted(chosen_options(value).items())
            return [getattr(value, "kind", None), _content(options, code)]
        case Mapping():
            return _content(list(value.items()), code)
        case list() | tuple():
            return [_content(part, code) for part in value]
        case set() | frozenset():
            return sorted(map(str, value))
        case np.ndarray():
            return value.tolist()
    return value
