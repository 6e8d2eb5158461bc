"""What a cell says, however it was typed or saved."""

import re
import unicodedata

BLANKS = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!"})
YES_NO = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))

FORMULA_START = r"\s*[=+\-@]|[\t\r]"  # What makes a spreadsheet evaluate a cell.
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_CONTROL = dict.fromkeys([*range(32), *range(127, 160)], " ")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2018\u2019", "--''")
_GUARD = re.compile(f"^'(?={FORMULA_START})")


def tidy(name: str) -> str:
    """A name without stray spacing, or the apostrophe that guards it in a spreadsheet."""
    visible = unicodedata.normalize("NFC", name).translate(_INVISIBLE | _CONTROL)
    return _GUARD.sub("", " ".join(visible.split()))


def fold(answer: str) -> str:
    """One spelling for all that mean the same: 3, 03 and 3.0, or Agree and AGREE."""
    folded = unicodedata.normalize("NFKC", tidy(answer)).translate(_TYPOGRAPHY).casefold()
    if len(folded) < 30 and NUMBER.fullmatch(folded):
        number = float(folded.replace(",", "."))
        return str(int(number)) if number.is_integer() and abs(number) < 1e15 else repr(number)
    return folded


def is_whole(folded: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,15}", folded) is not None


def cell_text(value: object) -> str:
    """A typed cell as a text file would hold it."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
