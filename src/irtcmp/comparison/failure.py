"""Errors as text, for results that record them and go on."""

import traceback
from pathlib import Path

from irtcmp.errors import InputError


def failure(error: Exception) -> str:
    """An error as the reason for a failed cell."""
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames)
    return f"{type(error).__name__}: {error}{place}"
