"""A table of text cells: what every format is read into before anything is interpreted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from irtcmp.data.names import NameFinder, stem_and_number
from irtcmp.data.options import LongFormat
from irtcmp.data.problems import Problem, Problems
from irtcmp.data.text import tidy
from irtcmp.errors import InputError

MAX_RESPONSES = 50_000_000
MAX_COLUMNS = 20_000


@dataclass(frozen=True, eq=False)
class Column:
    """Each distinct text is stored, and later interpreted, only once.

    Attributes:
        texts: The distinct cells.
        index: Per row, a position in `texts`.
        places: Per row, the number of its line or row in the source.
        order: The scale, where the source declares one.
        labels: What the source says that its codes mean.
    """

    texts: Sequence[str]
    index: NDArray[np.integer]
    places: NDArray[np.integer]
    order: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def pick(
        cls, texts: Sequence[str], index: NDArray[np.integer], places: NDArray[np.integer]
    ) -> "Column":
        """The column `texts[index]`, without the texts that it does not use."""
        used, inverse = np.unique(index, return_inverse=True)
        return cls([texts[k] for k in used.tolist()], inverse.astype(np.int32), places)

    def cells(self) -> tuple[str, ...]:
        tidied = [tidy(text) for text in self.texts]
        return tuple(tidied[k] for k in self.index.tolist())


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of one length.

    Attributes:
        source: The file's name, for messages.
        unit: What `Column.places` count: "line" or "row".
        repeated: The names that more than one column has.
        ids: The persons' ids, where the source keeps them apart from its columns.
    """

    source: str
    unit: str
    columns: Mapping[str, Column]
    repeated: frozenset[str] = frozenset()
    ids: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, source: str, unit: str, named: Iterable[tuple[str, Column]], notes: Iterable[str] = ()
    ) -> "Table":
        """Tidy the names, and drop the columns that have neither a name nor any content."""
        columns: dict[str, Column] = {}
        repeated = set()
        for position, (name, column) in enumerate(named, start=1):
            if not len(column.index):
                raise InputError(f"{source} has column names, but no rows of answers")
            if tidy(name) or any(map(tidy, column.texts)):
                name = tidy(name) or f"unnamed column {position}"
                if columns.setdefault(name, column) is not column:
                    repeated.add(name)
        if not columns:
            raise InputError(f"{source} is empty")
        return cls(source, unit, columns, frozenset(repeated), notes=tuple(notes))

    def place(self, column: Column, row: int) -> str:
        return f"{self.source}, {self.unit} {column.places[row]}"


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_RESPONSES or n_columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {n_rows:,} rows and {n_columns:,} columns; the limits are "
            f"{MAX_RESPONSES:,} cells and {MAX_COLUMNS:,} columns. Keep only the items, or a "
            "sample of the persons"
        )


def widen(table: Table, long: LongFormat) -> Table:
    """From one row per response to one row per person, in order of first appearance."""
    finder = NameFinder(table.columns, table.source)
    any_case = {name.casefold(): name for name in table.columns} | {n: n for n in table.columns}
    found = [finder.find(any_case.get(name) or name, ("long", role)) for role, name in long]
    if finder.problems:
        raise Problems(finder.problems)
    person, item, response = (table.columns[names[0]] for names in found)
    (persons, row), (items, position) = _levels(person), _levels(item)
    answered = np.array([bool(tidy(text)) for text in response.texts])[response.index]
    named = (row >= 0) & (position >= 0)
    for k in np.flatnonzero(answered & ~named)[:1]:
        raise InputError(f"{table.place(person, k)}: the response has no person or no item")
    if not named.any():
        raise InputError(f"{table.source} has no responses")
    check_size(f"{table.source}, with a row per person,", len(persons), len(items))

    records = np.flatnonzero(named)
    origin = np.full((len(items), len(persons)), -1, dtype=np.int32)
    origin[position[records], row[records]] = records
    overwritten = records[origin[position[records], row[records]] != records]
    if len(overwritten):
        raise Problems(
            Problem(
                f"{table.place(person, k)}: person {persons[row[k]]!r} answers item "
                f"{items[position[k]]!r} again in {table.unit} "
                f"{person.places[origin[position[k], row[k]]]}; keep one of the two"
            )
            for k in overwritten[:5]
        )
    texts, index = [*response.texts, ""], np.append(response.index, len(response.texts))
    columns = {
        name: replace(
            Column.pick(texts, index[at], response.places[at]),
            order=response.order,
            labels=response.labels,
        )
        for name, at in zip(items, origin)
    }
    in_order = {name: columns[name] for name in _numbered_in_order(items)}
    return Table(table.source, table.unit, in_order, ids=tuple(persons), notes=table.notes)


def _levels(column: Column) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct names as they first appear, and each row's place among them (-1 if blank)."""
    used, first = np.unique(column.index, return_index=True)
    names = [tidy(text) for text in column.texts]
    levels = list(dict.fromkeys(names[k] for k in used[np.argsort(first)] if names[k]))
    place = {name: k for k, name in enumerate(levels)}
    return levels, np.array([place.get(name, -1) for name in names])[column.index]


def _numbered_in_order(items: Sequence[str]) -> list[str]:
    """A1 before A2, even if the first person skipped A1."""
    parts = {item: stem_and_number(item) or (item, 0) for item in items}
    stems = {stem: k for k, stem in enumerate(dict.fromkeys(s for s, _ in parts.values()))}
    return sorted(items, key=lambda item: (stems[parts[item][0]], parts[item][1]))
