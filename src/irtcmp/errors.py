"""The errors that users are meant to read, as opposed to tracebacks."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """A spec, a data set or an argument is wrong. The message names the place and the cause."""


class PluginError(InputError):
    """A plugin is written wrongly. The message names it and says what to write."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A " (did you mean ...?)" clause for a misspelt name, or "" when nothing is close."""
    by_folded = {option.casefold(): option for option in valid}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" (did you mean {by_folded[close[0]]!r}?)" if close else ""


def printable(text: str) -> str:
    """The text, with any character that would steer a terminal spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
