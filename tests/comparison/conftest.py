from functools import partial

import pandas as pd
import pytest
import toys
from builders import groups, simulated

import irtcmp
from irtcmp.families.graded import Graded
from irtcmp.structures.simple import Correlated

MODELS = [
    {"name": "one", "family": "grm"},
    {"name": "two", "family": "grm", "structure": {"kind": "correlated", "factors": groups(6, 2)}},
    {"name": "bi", "family": "grm", "structure": {"kind": "bifactor", "specifics": groups(6, 2)}},
]


@pytest.fixture(scope="session")
def frame():
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(6, 2)), 6, 150)
    return pd.DataFrame(responses.codes + 1, columns=responses.items)


@pytest.fixture
def models():
    return MODELS


@pytest.fixture
def compare(frame, monkeypatch):
    """`irtcmp.compare` with toy plugins, and a report that takes no time to draw."""
    monkeypatch.setattr("irtcmp.api._write_report", lambda _, path: path.write_text("report"))
    toys.FITTED.clear()
    return partial(
        irtcmp.compare,
        data=frame,
        models=MODELS,
        backends=["noise"],
        indices=["size"],
        plugins=[toys.Noise, toys.Size],
    )
