"""Text files and workbooks: rows of cells, among which the header has to be found."""

import csv
import io
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from irtcmp.data.options import DataOptions
from irtcmp.data.problems import Problem, Problems, hint, listing
from irtcmp.data.table import Column, Table, check_size
from irtcmp.data.text import BLANKS, NUMBER, cell_text, fold, tidy
from irtcmp.errors import InputError

Row: TypeAlias = tuple[int, list[str]]  # Its number in the file, and its cells.

_TOP = 100  # The rows among which the header is looked for.


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    from bs4.dammit import UnicodeDammit

    given = [encoding] if encoding else []
    text = UnicodeDammit(
        content, given, user_encodings=["utf-8", "cp1252", "latin-1"]
    ).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{source} is not text: it has NUL characters. Save it as UTF-8")
    return text


def read_delimited(path: Path, options: DataOptions) -> Table:
    text = decode(path.read_bytes(), path.name, options.encoding)
    if not text.strip():
        raise InputError(f"{path.name} is empty")
    separator = options.separator or _separator(text, path.name)
    n_lines = max(text.count("\n"), text.count("\r"), 1)
    check_size(path.name, n_lines, text.count(separator) // n_lines + 1)
    return _table(path.name, "line", _split(text, separator, path.name), options, [])


def _separator(text: str, source: str) -> str:
    unquoted = re.sub(r""""[^"]*"|['"]""", "x", text[:2_000_000])
    sample = "\n".join(list(filter(str.strip, unquoted.splitlines()))[:300])
    try:
        return csv.Sniffer().sniff(sample, ",;\t|").delimiter
    except csv.Error:
        raise InputError(
            f"{source}: no comma, semicolon or tab divides its lines into equally many cells; "
            'name the character under data, as in `separator: ","`'
        ) from None


def _split(text: str, separator: str, source: str) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: a quotation mark is astray ({error})") from None


def read_workbook(path: Path, options: DataOptions) -> Table:
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        read = lru_cache(1)(partial(book.get_sheet_by_name, load_merged_cells=False))
        name = options.sheet or next((n for n in visible if read(n).width > 1), names[0])
        if name not in names:
            message = f"{path.name} has no sheet {name!r}{hint(name, names)}"
            raise Problems([Problem(message, ("sheet",))])
        sheet = read(name)
    source = f"{path.name}, sheet {name!r}" if len(names) > 1 else path.name
    check_size(source, sheet.total_height, sheet.total_width)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts = ([x.value if isinstance(x, CellError) else cell_text(x) for x in row] for row in cells)
    others = [other for other in visible if other != name and not options.sheet]
    notes = [f"Other sheets, which `sheet` would select: {listing(others)}."] if others else []
    return _table(source, "row", enumerate(texts, start=1), options, notes)


def _table(
    source: str, unit: str, rows: Iterator[Row], options: DataOptions, notes: list[str]
) -> Table:
    top = list(islice(rows, _TOP + (options.header or 0)))
    if not any(_filled(cells) for _, cells in top):
        raise InputError(f"{source} is empty")
    if options.header == 0:
        names = [f"i{j + 1}" for j in range(max(len(cells) for _, cells in top))]
        start = options.skip
    else:
        at = _header(top, options.header, source, unit)
        names = top[at][1]
        if any(_filled(cells) for _, cells in top[:at]):
            notes.append(f"The column names are in {unit} {top[at][0]}; text above is ignored.")
        start = at + 1 + (options.skip or _qualtrics_rows(top[at + 1 : at + 3]))
    body = islice(chain(top, rows), start, None)
    return Table.of(source, unit, zip(names, _columns(body, names, source, unit, notes)), notes)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _header(top: list[Row], given: int | None, source: str, unit: str) -> int:
    """The first row that is mostly filled. Titles above it have a cell or two."""
    if given:
        for k, (number, _) in enumerate(top):
            if number == given:
                return k
        raise Problems([Problem(f"{source} has no {unit} {given}", ("header",))])
    counts = [len(_filled(cells)) for _, cells in top]
    full = [k for k, n in enumerate(counts) if 2 * n > max(counts)]
    usual = Counter(counts[k] for k in full).most_common(1)[0][0]
    at = next(k for k in full if len(top[k][1]) >= usual - (usual > 3))
    cells = [fold(cell) for cell in _filled(top[at][1])]
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell) or cell in BLANKS]
    below = {fold(cell) for _, row in top[at + 1 :] for cell in set(row)}
    counting = numbers == [str(k + (numbers[0] != "0")) for k in range(len(numbers))]
    if 2 * len(numbers) > len(cells) and not counting and below.issuperset(numbers[1:]):
        raise InputError(
            f"{source}, {unit} {top[at][0]}: these look like answers, not column names. Under "
            f"data, write `header: 0` if there are no names, else the number of their {unit}"
        )
    return at


def _qualtrics_rows(below_header: list[Row]) -> int:
    """Qualtrics puts the questions' wording, then its own ids, below the names."""
    marked = [any(c.startswith('{"ImportId"') for c in cells) for _, cells in below_header]
    return marked.index(True) + 1 if any(marked) else 0


def _columns(
    rows: Iterator[Row], names: list[str], source: str, unit: str, notes: list[str]
) -> list[Column]:
    """A row with too few or too many cells is refused: its answers may have shifted."""
    width = len(names)
    named = max((j + 1 for j, name in enumerate(names) if tidy(name)), default=width)
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    index, places = array("i"), array("i")
    n_rows = 0  # Up to the last row of the table: empty lines and footnotes may follow.
    footnote: Row | None = None
    for number, cells in rows:
        if len(cells) != width:
            filled = _filled(cells)
            if len(cells) == len(filled) == 1 < named and not NUMBER.fullmatch(fold(cells[0])):
                footnote = footnote or (number, cells)
                continue
            if filled and (len(cells) < named or _filled(cells[width:])):
                raise _ragged((number, cells), named, source, unit)
        if len(cells) > 1 or _filled(cells):
            if footnote:
                raise _ragged(footnote, named, source, unit)
            n_rows = len(places) + 1
        if len(cells) != width:
            cells = (cells + [""] * width)[:width]
        index.extend(map(vocabulary.__getitem__, cells))
        places.append(number)
        if len(places) % 1024 == 1:
            check_size(source, len(places), width)
    if footnote:
        notes.append(f"The text from {unit} {footnote[0]} on is ignored.")
    texts, numbers = list(vocabulary), np.asarray(places)[:n_rows]
    grid = np.asarray(index).reshape(-1, width)[:n_rows]
    return [Column.pick(texts, column, numbers) for column in grid.T]


def _ragged(row: Row, width: int, source: str, unit: str) -> InputError:
    number, cells = row
    return InputError(
        f"{source}, {unit} {number}: the header has {width} cells, but this row has {len(cells)}; "
        "give it one cell per column, empty where there is no answer"
    )
