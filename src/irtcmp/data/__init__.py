"""From files and frames to coded responses."""

from irtcmp.data.responses import MISSING, Responses

__all__ = ["MISSING", "Responses"]
