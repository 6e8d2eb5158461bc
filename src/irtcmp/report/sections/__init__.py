"""What a comparison's report holds, in the order in which it is read."""

from dataclasses import replace
from functools import cache

from irtcmp.comparison import Comparison
from irtcmp.report.page import Section, attempt
from irtcmp.report.sections import consequences, diagnostics, indices, methods, models, summary

_PARTS = {
    "Verdict": summary.verdict,
    "Data": summary.data,
    "Comparison": indices.comparison_blocks,
    "Does it matter?": consequences.consequences,
    "Models": models.models,
    "Diagnostics": diagnostics.diagnostics,
    "Methods": methods.methods,
}


def sections(comparison: Comparison) -> list[Section]:
    """Each fit is opened once, and never with the draws of its traits."""
    by_key = {cell.key: cell for cell in comparison.fit_results}
    opened = cache(lambda key: comparison.opener(by_key[key], False))
    once = replace(comparison, opener=lambda cell, traits: opened(cell.key))
    return [Section(title, attempt(title, part, once)) for title, part in _PARTS.items()]
