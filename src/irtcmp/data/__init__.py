"""From files and frames to coded responses."""

from irtcmp.data.export import write_csv
from irtcmp.data.options import DataOptions, LongFormat
from irtcmp.data.reading import read_new_responses, read_responses
from irtcmp.data.responses import MISSING, Responses

__all__ = [
    "MISSING",
    "DataOptions",
    "LongFormat",
    "Responses",
    "read_new_responses",
    "read_responses",
    "write_csv",
]
