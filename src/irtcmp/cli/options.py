"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

from irtcmp.errors import InputError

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
Scheduler: TypeAlias = Annotated[
    str | None,
    Parameter(help="The address of a Dask scheduler, whose workers are to do the fits."),
]
Only: TypeAlias = Annotated[
    list[str] | None,
    Parameter(help="A level to keep to, as in n_persons=200. May be given several times."),
]


def levels(only: list[str] | None) -> dict[str, list[str]]:
    """Per variable, the levels that `Only` names."""
    chosen: dict[str, list[str]] = {}
    for entry in only or ():
        name, equals, level = entry.partition("=")
        if not equals:
            raise InputError(f"--only takes a variable and its level, as in n_persons=200: {entry}")
        chosen.setdefault(name.strip(), []).append(level.strip())
    return chosen
