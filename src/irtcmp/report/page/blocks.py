"""What a page is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from irtcmp.comparison.failure import failure
from irtcmp.errors import InputError
from irtcmp.report.drawing import Chart

Tone: TypeAlias = Literal["plain", "good", "doubt", "bad", "quiet"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    entries: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Cell:
    """A table's entry that needs more than its text: a smaller `aside`, or a tone."""

    text: str
    aside: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    """Columns by their titles; empty ones are left out. The first `left` hold text, not numbers."""

    title: str
    columns: Mapping[str, Sequence[str | Cell]]
    note: str = ""
    left: int = 1

    @property
    def filled(self) -> dict[str, list[Cell]]:
        return {
            title: [Cell(entry) if isinstance(entry, str) else entry for entry in entries]
            for k, (title, entries) in enumerate(self.columns.items())
            if k < self.left or any(entries)
        }


@dataclass(frozen=True)
class Callout:
    """A box that stands out from the text."""

    title: str
    blocks: Sequence["Block"]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Fold:
    """Blocks that show when the reader asks for them."""

    title: str
    blocks: Sequence["Block"]
    open: bool = False


@dataclass(frozen=True)
class Row:
    """Blocks side by side, as far as the page's width allows."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """Sections may nest. One without blocks is left out."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Paragraph | Bullets | Table | Chart | Callout | Fold | Row | Section


def attempt(what: str, make: Callable[..., Block | Iterable[Block]], *args: object) -> list[Block]:
    """What `make(*args)` gives or yields. If it fails, the page says so and goes on."""
    blocks: list[Block] = []
    try:
        made = make(*args)
        blocks.extend(made if isinstance(made, Iterable) else [made])
    except InputError as error:
        blocks.append(Paragraph(f"{what}: not shown, as {error}.", "quiet"))
    except Exception as error:
        blocks.append(Paragraph(f"{what} could not be made. {failure(error)}", "bad"))
    return blocks
