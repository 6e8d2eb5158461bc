"""Compare item response models: which one do the data support, and how sure is that?

Each name is imported when it is first used, so that `import irtcmp` takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from irtcmp.errors import InputError

if TYPE_CHECKING:
    from irtcmp.api import compare, fit, load
    from irtcmp.indices import criteria
    from irtcmp.spec import ComparisonSpec, ModelSpec
    from irtcmp.study_api import calibrate, simulate, study

__all__ = [
    "ComparisonSpec",
    "InputError",
    "ModelSpec",
    "calibrate",
    "compare",
    "criteria",
    "fit",
    "load",
    "simulate",
    "study",
]

_HOMES = {
    "compare": "irtcmp.api",
    "fit": "irtcmp.api",
    "load": "irtcmp.api",
    "study": "irtcmp.study_api",
    "simulate": "irtcmp.study_api",
    "calibrate": "irtcmp.study_api",
    "criteria": "irtcmp.indices",
    "ComparisonSpec": "irtcmp.spec",
    "ModelSpec": "irtcmp.spec",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
