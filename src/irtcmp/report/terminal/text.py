"""Paragraphs and tables for a terminal, in which users' text is only ever text."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeAlias

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from irtcmp.errors import printable

Lines: TypeAlias = list[Text]
Entry: TypeAlias = str | Text

_WIDEST = 100
_NAME_ROOM = 30  # Columns below which a name is not folded; half that beside other names.
_GAP = Text("  ")


def console(stderr: bool = False) -> Console:
    """One that reads no markup and leaves long lines whole."""
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        force_jupyter=False,
    )


def width() -> int:
    return max(min(console().width, _WIDEST), 40)


def show(lines: Iterable[Text]) -> None:
    """Print to standard output."""
    console().print(Text("\n").join(lines))


def as_html(lines: Iterable[Text]) -> str:
    """The lines with their styles, for a notebook."""
    recorder = Console(file=io.StringIO(), record=True, soft_wrap=True, force_jupyter=False)
    recorder.print(Text("\n").join(lines))
    page = '<pre style="line-height: 1.3">{code}</pre>'
    return recorder.export_html(inline_styles=True, code_format=page)


def literal(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def heading(title: str, aside: str = "") -> Lines:
    return [Text(), Text.assemble(literal(title, "bold"), literal(aside and f"  {aside}", "dim"))]


def paragraph(text: str, style: str = "", bullet: str = "") -> Lines:
    """Indented, and wrapped between words."""
    lines = textwrap.wrap(
        printable(text),
        width() - 1,
        initial_indent=f"  {bullet}",
        subsequent_indent=" " * (2 + len(bullet)),
        break_on_hyphens=False,
    )
    return [Text(line, style) for line in lines]


def bullets(title: str, entries: Sequence[str], style: str = "") -> Lines:
    """A list, under a heading if it has a title and any entries."""
    lines = [line for entry in entries for line in paragraph(entry, style, "- ")]
    return heading(title) + lines if title and lines else lines


def table(columns: Sequence[tuple[str, Sequence[Entry]]], left: int = 1) -> Lines:
    """Titled columns, the first `left` of them flush left. A title may have several lines.

    Long names are folded. Columns that still do not fit go on below, after the first again.
    """
    height = max(title.count("\n") for title, _ in columns) + 1
    titles = [([""] * height + title.split("\n"))[-height:] for title, _ in columns]
    header = [[literal(line, "dim") for line in row] for row in zip(*titles)]
    body = [list(map(_text, row)) for row in zip(*(entries for _, entries in columns))]
    for figure in (cell for row in body for cell in row[left:]):  # So that they can be pasted.
        figure.plain = figure.plain.replace("\N{MINUS SIGN}", "-")
    sizes = [max(cell.cell_len for cell in column) for column in zip(*header, *body)]
    floor = _NAME_ROOM // min(left, 2)
    while _span(sizes) > width() and max(sizes[:left]) > floor:
        sizes[sizes.index(max(sizes[:left]))] -= 1
    rule = "-" if console().options.ascii_only else "─"
    rows = [*header, [Text(rule * size, "dim") for size in sizes]]
    for row in body:
        rows += map(list, zip_longest(*map(_folded, row, sizes), fillvalue=Text()))

    pages = [[0]]
    for k in range(1, len(columns)):
        if len(pages[-1]) > 1 and _span([sizes[j] for j in (*pages[-1], k)]) > width():
            pages.append([0])
        pages[-1].append(k)
    lines: Lines = []
    for page in pages:
        lines.append(Text())
        for row in rows:
            lines.append(_GAP.join([Text(), *(_padded(row[k], sizes[k], k < left) for k in page)]))
            lines[-1].rstrip()
    return lines[1:]


def _span(sizes: Sequence[int]) -> int:
    return sum(sizes) + len(_GAP) * len(sizes)


def _text(entry: Entry) -> Text:
    return entry if isinstance(entry, Text) else literal(" ".join(entry.split("\n")).expandtabs(1))


def _folded(cell: Text, size: int) -> Lines:
    if cell.cell_len <= size:
        return [cell]
    words = textwrap.wrap(cell.plain, size, subsequent_indent=" ")
    return [Text(part, cell.style) for line in words for part in chop_cells(line, size)]


def _padded(cell: Text, size: int, left: bool) -> Text:
    space = " " * (size - cell_len(cell.plain))
    return Text.assemble(cell, space) if left else Text.assemble(space, cell)
