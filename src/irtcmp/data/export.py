"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from irtcmp.data.text import FORMULA_START, NUMBER

if TYPE_CHECKING:
    import pandas as pd


def csv_text(frame: "pd.DataFrame") -> str:
    """The columns, without the index.

    Text that a spreadsheet would run as a formula, such as =1+1, gets an apostrophe in front.
    """
    guarded = frame.rename(columns=guard)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            guarded.isetitem(j, frame.iloc[:, j].astype(object).map(guard, na_action="ignore"))
    return str(guarded.to_csv(index=False, lineterminator="\n"))


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write `csv_text` as UTF-8. The file appears whole or not at all."""
    partial = Path(path).with_name(f".{uuid4().hex}.tmp")
    try:
        partial.write_bytes(csv_text(frame).encode())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def guard(cell: object) -> object:
    """The cell, such that a spreadsheet will not run it."""
    if isinstance(cell, str) and re.match(FORMULA_START, cell) and not NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
