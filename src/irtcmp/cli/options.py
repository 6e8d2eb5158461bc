"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

Backends: TypeAlias = Annotated[
    list[str] | None,
    Parameter(help="Use this backend instead of the spec's. May be given several times."),
]
Plugins: TypeAlias = Annotated[
    list[Path] | None,
    Parameter(help="A Python file with plugins. May be given several times."),
]
Jobs: TypeAlias = Annotated[
    int | None,
    Parameter(help="The most threads and processes to use; by default, one per core."),
]
