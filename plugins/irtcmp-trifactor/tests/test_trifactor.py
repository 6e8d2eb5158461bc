import pytest
from irtcmp_trifactor import Trifactor

import irtcmp
from irtcmp.families.binary import TwoPL
from irtcmp.plugin import InputError
from irtcmp.registry import load_registry
from irtcmp.testing import simulated

ITEMS = [f"i{j}" for j in range(1, 13)]
TRAITS = {"a": ITEMS[:4], "b": ITEMS[4:8], "c": ITEMS[8:]}
NEGATIVE = {"negative": ITEMS[::2]}


def test_it_is_installed():
    assert load_registry().lookup("structure", "trifactor") is Trifactor


def test_a_method_factor_is_found():
    structure = Trifactor(traits=TRAITS, methods=NEGATIVE)
    model, responses, _ = simulated(TwoPL(), structure, 12, 1500, n_categories=2)
    assert model.loads.sum(axis=1).tolist() == [3, 2] * 6
    with_method, without = (
        irtcmp.fit(responses, {"family": "2pl", "structure": s}, backend="em")
        for s in (structure, {"kind": "bifactor", "specifics": TRAITS})
    )
    assert with_method.n_parameters == without.n_parameters + 6 == 42
    assert 2 * (with_method.loglik - without.loglik) > 22.5  # p < 0.001 on 6 degrees of freedom.


@pytest.mark.parametrize("methods", [{"a": ["i1"]}, {"m": ["i1"], "n": ["i1"]}])
def test_clashes_are_refused(methods):
    with pytest.raises(InputError, match=r"two factors|twice"):
        Trifactor(traits=TRAITS, methods=methods).pattern(ITEMS)
