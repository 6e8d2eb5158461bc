"""How near two backends' estimates of one model are."""

import numpy as np

from irtcmp.comparison.records import Agreement
from irtcmp.plugin import Fit


def agreement(first_label: str, first: Fit, second_label: str, second: Fit) -> Agreement:
    """Parameters are compared as reported, so an exploratory model's after rotation."""
    one, other = (fit.parameters(errors=False).set_index("parameter") for fit in (first, second))
    shared = one.index.intersection(other.index)
    one, other = one.loc[shared], other.loc[shared]
    gaps = (one["estimate"] - other["estimate"]).abs()
    sampled = [table for table, fit in ((one, first), (other, second)) if fit.sampled]
    figures = {}
    if sampled:
        in_sd = gaps / (sum(table["sd"] for table in sampled) / len(sampled))
        figures = {"median_gap_in_sd": in_sd.median(), "largest_gap_in_sd": in_sd.max()}
    if len(sampled) == 2:
        figures["largest_z"] = (gaps / np.hypot(one["mcse"], other["mcse"])).max()
    return Agreement(
        first.model.name,
        first_label,
        second_label,
        str(gaps.idxmax()),
        float(gaps.max()),
        **{name: float(value) for name, value in figures.items()},
    )
