import pytest
from irtcmp_tutorial import CAIC, Margin

from irtcmp.plugin import Candidate, IndexValue
from irtcmp.registry import load_registry
from irtcmp.testing import check_index


def test_they_are_installed():
    assert load_registry().lookup("index", "caic") is CAIC
    assert load_registry().lookup("rule", "margin") is Margin


def test_the_index_conforms():
    check_index(CAIC())


@pytest.mark.parametrize(
    ("kind", "lead", "winner"), [("caic", 5, "a"), ("caic", 10, None), ("loo", 10, "b")]
)
def test_the_rule_needs_its_lead(kind, lead, winner):
    index = load_registry().lookup("index", kind)()
    candidates = [Candidate("a", 5, IndexValue(100.0)), Candidate("b", 5, IndexValue(106.0))]
    assert Margin(lead=lead).decide(index, candidates).winner == winner
