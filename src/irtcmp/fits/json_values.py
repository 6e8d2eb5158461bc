"""To and from the values that JSON can hold."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """As strict JSON can hold it: no NumPy types, and None for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [plain(element) for element in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def restored(cls: Any, row: Mapping[str, Any], **given: Any) -> Any:
    """A dataclass from those of the JSON values in `row` that are its fields."""
    names = {field.name for field in fields(cls)}
    return cls(**{name: tuples(value) for name, value in row.items() if name in names} | given)


def tuples(value: Any) -> Any:
    """With every list turned into a tuple."""
    return tuple(map(tuples, value)) if isinstance(value, list) else value


def digest(content: Any) -> str:
    """Sixteen hexadecimal digits that stand for it."""
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]
