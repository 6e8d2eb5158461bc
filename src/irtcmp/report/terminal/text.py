"""Paragraphs and tables for a terminal, in which users' text is only ever text."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from irtcmp.errors import printable

Lines: TypeAlias = list[Text]
Entry: TypeAlias = str | Text

_WIDEST = 100
_WIDEST_NAME = 30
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


def table(columns: Sequence[tuple[str, Sequence[Entry]]], left: int = 1) -> Lines:
    """Titled columns, the first `left` of them flush left. A title may have several lines.

    Columns that do not fit go on in another table, after the first column again.
    """
    height = max(title.count("\n") for title, _ in columns) + 1
    n_rows = len(columns[0][1])
    names = [chop_cells(_text(name).plain, _WIDEST_NAME) or [""] for name in columns[0][1]]
    blocks = []
    for k, (title, entries) in enumerate(columns):
        titles = [literal(line, "dim") for line in ([""] * height + title.split("\n"))[-height:]]
        cells = []
        for row in range(n_rows):
            entry = _text(entries[row])
            parts = [Text(part, entry.style) for part in names[row]] if k == 0 else [entry]
            cells += parts + [Text()] * (len(names[row]) - len(parts))
        size = max(cell.cell_len for cell in titles + cells)
        aligned = [_padded(cell, size, k < left) for cell in titles + cells]
        blocks.append([*aligned[:height], Text("─" * size, "dim"), *aligned[height:]])

    first, *others = blocks
    pages = [[first]]
    for block in others:
        used = sum(len(_GAP) + each[0].cell_len for each in [*pages[-1], block])
        if used > width() and len(pages[-1]) > 1:
            pages.append([first])
        pages[-1].append(block)
    lines: Lines = []
    for page in pages:
        lines += [Text(), *(_GAP.join([Text(), *row]) for row in zip(*page))]
    for line in lines:
        line.rstrip()
    return lines[1:]


def _text(entry: Entry) -> Text:
    if isinstance(entry, Text):
        return entry
    return literal(entry.replace("\n", " ").replace("\t", " "))


def _padded(cell: Text, size: int, left: bool) -> Text:
    space = " " * (size - cell_len(cell.plain))
    return Text.assemble(cell, space) if left else Text.assemble(space, cell)
