import textwrap

import pytest

from irtcmp.spec.example import example_csv


@pytest.fixture
def write(tmp_path):
    """Writes a spec beside data.csv, which has id, worry1..5, mood1..5 and sleep1..5."""
    (tmp_path / "data.csv").write_text(example_csv())

    def write(text):
        (tmp_path / "spec.yaml").write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return tmp_path / "spec.yaml"

    return write
