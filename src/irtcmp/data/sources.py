"""From a file, a frame or an array to a `Table`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from irtcmp.data.options import DataOptions
from irtcmp.data.problems import listing
from irtcmp.data.sheets import read_delimited, read_workbook
from irtcmp.data.table import Column, Table, check_size, widen
from irtcmp.data.text import cell_text, fold
from irtcmp.errors import InputError, nearest

MAX_FILE_BYTES = 500_000_000


def read_table(source: Any, options: DataOptions) -> Table:
    """The source's cells, with one row per person."""
    if isinstance(source, str | PathLike):
        table = _read_file(Path(source).expanduser(), options)
    else:
        table = _from_frame(_as_frame(source), "the data")
    return widen(table, options.long) if options.long else table


def check_file(path: Path, most_bytes: int) -> None:
    """Raise unless `path` is a file within the limit."""
    if not path.is_file():
        siblings = [p.name for p in path.parent.glob("*") if p.is_file()]
        raise InputError(f"there is no file {path}{nearest(path.name, siblings)}")
    if not (size := path.stat().st_size):
        raise InputError(f"{path} is empty")
    if size > most_bytes:
        raise InputError(f"{path} has {size:,} bytes; the limit is {most_bytes:,}")


def _read_file(path: Path, options: DataOptions) -> Table:
    try:
        check_file(path, MAX_FILE_BYTES)
        return _READERS.get(path.suffix.lower(), read_delimited)(path, options)
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        raise InputError(f"{path} cannot be read: {error}") from error


def _read_parquet(path: Path, options: DataOptions) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
        return _from_frame(file.read().to_pandas(), path.name)


def _read_labelled(path: Path, options: DataOptions) -> Table:
    """SPSS and Stata: the codes are the answers, and the file's own missing codes are blanks."""
    import pyreadstat

    read: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    _, about = read(path, metadataonly=True, user_missing=True, encoding=options.encoding)
    check_size(path.name, about.number_rows or 0, about.number_columns)
    table = _from_frame(read(path, encoding=options.encoding)[0], path.name)
    columns = dict(table.columns)
    for name, labels in about.variable_value_labels.items():
        folded = {fold(cell_text(code)): label for code, label in labels.items()}
        columns[name] = replace(columns[name], labels=folded)
    declared = {
        " to ".join(dict.fromkeys(map(cell_text, (span["lo"], span["hi"]))))
        for spans in about.missing_ranges.values()
        for span in spans
    }
    note = f"The file declares as missing: {listing(sorted(declared))}."
    return replace(table, columns=columns, notes=(note,) if declared else ())


def _as_frame(source: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    if isinstance(source, pd.DataFrame):
        return source
    try:
        if isinstance(source, np.ndarray | list | tuple | Mapping):
            frame = pd.DataFrame(source)
            unnamed = isinstance(frame.columns, pd.RangeIndex)
            return frame.rename(columns=lambda j: f"i{j + 1}") if unnamed else frame
        return pa.table(source).to_pandas()  # polars, and all else that speaks Arrow
    except (TypeError, ValueError) as error:
        raise InputError(
            "the data must be a path, a data frame or a (person, item) array; "
            f"this {type(source).__name__} is none ({error})"
        ) from error


def _from_frame(frame: Any, source: str) -> Table:
    import pandas as pd

    check_size(source, *frame.shape)
    places = np.arange(1, len(frame) + 1)
    named = []
    for name, values in frame.items():
        if values.dtype == object:  # Cells may be unhashable, and True must not pass for 1.
            values = values.map(cell_text, na_action="ignore")
        index, distinct = pd.factorize(values)
        texts = [*map(cell_text, distinct.tolist()), ""]
        column = Column.pick(texts, index % len(texts), places)
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
            column = replace(column, order=[*map(cell_text, values.dtype.categories.tolist())])
        named.append((cell_text(name), column))
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    ids = None if numbered else tuple(map(cell_text, frame.index))
    return replace(Table.of(source, "row", named), ids=ids)


_READERS: Mapping[str, Callable[[Path, DataOptions], Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".sav", ".zsav", ".dta"], _read_labelled),
    **dict.fromkeys([".parquet", ".pq"], _read_parquet),
}
