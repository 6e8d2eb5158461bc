import numpy as np
import pytest
from irtcmp_multiple_choice import MultipleChoice

from irtcmp.registry import load_registry
from irtcmp.structures.simple import Unidimensional
from irtcmp.testing import check_family, simulated


def test_it_is_installed():
    assert load_registry().lookup("family", "multiple_choice") is MultipleChoice


@pytest.mark.parametrize("guessing", ["free", "equal"])
def test_it_conforms(guessing):
    check_family(MultipleChoice(guessing=guessing))


def test_it_follows_the_formula():
    model, _, values = simulated(MultipleChoice(), Unidimensional(), n_items=3, n_categories=4)
    score, intercept, lure = np.split(values[model.item_index[0]], [3, 7])
    eta = np.linspace(-3, 3, 7)
    known = np.exp(np.outer(eta, [*score, 1]) + intercept)
    shares = np.exp([0, *lure]) / np.exp([0, *lure]).sum()
    expected = (known + shares) / (1 + known.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(np.exp(model.log_probs(0, eta, values)), expected)
