"""The errors that users are meant to read, as opposed to tracebacks."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A spec, a data set or an argument is wrong. The message names the place and the cause."""


class PluginError(InputError):
    """A plugin is written wrongly. The message names it and says what to write."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A " (did you mean ...?)" clause for a misspelt name, or "" when nothing is close."""
    by_folded = {option.casefold(): option for option in valid}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" (did you mean {by_folded[close[0]]!r}?)" if close else ""
