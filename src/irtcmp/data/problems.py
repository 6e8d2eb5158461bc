"""Mistakes in an input, collected so that the user hears of all of them at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from irtcmp.errors import InputError, nearest

Keys: TypeAlias = tuple[str | int, ...]
"""The way to a value in a document, such as ("models", 0, "family")."""

_MOST_SHOWN = 25


class Problem(NamedTuple):
    """`keys` lead to the option at fault. Without them, the message names its own place."""

    message: str
    keys: Keys = ()

    def under(self, *keys: str | int) -> "Problem":
        return Problem(self.message, (*keys, *self.keys))

    def __str__(self) -> str:
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return f"{place[1:]}: {self.message}" if place else self.message


class Problems(InputError):
    """One line per problem."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_MOST_SHOWN]]
        more = len(self.problems) - len(lines)
        return "\n".join([*lines, f"... and {more} more"] if more else lines)


def listed(names: Sequence[str]) -> str:
    """Names as in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def listing(names: Sequence[str], most: int = 12) -> str:
    """The names with commas between them, cut short if there are many."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def hint(name: str, valid: Iterable[str]) -> str:
    """What follows "there is no NAME": the nearest valid name, or failing that a list of them."""
    names = list(valid)
    return nearest(name, names) or f"; there are {listing(names, 20) or 'none'}"
