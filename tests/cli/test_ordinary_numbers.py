"""Long tests, long scales and extreme predictors leave every figure finite."""

import numpy as np
import pytest
from builders import item_names, plausible_values

from irtcmp.families.graded import Graded
from irtcmp.model.build import assemble_model
from irtcmp.plugin import Marginal
from irtcmp.structures.simple import Unidimensional
from irtcmp.testing import check_family


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_eleven_categories_at_a_predictor_of_40(link):
    check_family(Graded(link=link), n_categories=[11])


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_1500_items_of_eleven_categories_for_one_person(link):
    scales = dict.fromkeys(item_names(1500), tuple("0123456789X"))
    model = assemble_model(scales, [Graded(link=link)] * 1500, Unidimensional())
    rng = np.random.default_rng(0)
    values = plausible_values(model, rng)
    y = rng.integers(0, 11, (1500, 1)).astype(np.int8)
    rule = Marginal(model, y, values)
    (loglik, gradient), (mean, sd) = rule.gradient(values), rule.traits(values)

    nodes = np.linspace(-6, 6, 601)
    joint = -(nodes**2 + np.log(2 * np.pi)) / 2
    for j, (slope,) in enumerate(model.slopes(values)):
        joint += model.log_probs(j, slope * nodes, values)[:, y[j, 0]]
    total = np.logaddexp.reduce(joint)
    assert loglik == pytest.approx(total + np.log(nodes[1] - nodes[0]), abs=0.01)
    assert mean.item() == pytest.approx(np.exp(joint - total) @ nodes, abs=1e-3)
    assert np.isfinite(gradient).all() and 0 < sd.item() < 0.1
