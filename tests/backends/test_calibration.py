"""Simulation-based calibration of `gibbs`, in short. The whole is benchmarks/calibration.py."""

import numpy as np
import pytest
from builders import groups, item_names

from irtcmp.backends.gibbs import Gibbs
from irtcmp.families.graded import Graded, GradedRatingScale
from irtcmp.families.partial_credit import GeneralizedPartialCredit
from irtcmp.model.build import assemble_model
from irtcmp.model.constraints import Decreasing
from irtcmp.model.priors import Priors
from irtcmp.plugin import LKJ, LogNormal, Normal
from irtcmp.structures import nested
from irtcmp.structures.nested import Bifactor
from irtcmp.structures.simple import Correlated
from irtcmp.testing.calibration import calibration_scores, draw_prior

LIMIT = 4.0
CENTRED = Normal(mean=Normal(sd=0.5), sd=1.5)
POSITIVE_SLOPES = LogNormal(mean=Normal(sd=0.5), sd=0.5)


def model_of(family, structure, **priors):
    scales = dict.fromkeys(item_names(6), "abcd")
    return assemble_model(scales, [family] * 6, structure, Priors(**priors))


def worst_score(model):
    scores = calibration_scores(Gibbs(chains=1, draws=19, thin=8, warmup=60), model, 15, 60)
    return max(map(abs, scores.values()))


@pytest.mark.parametrize(
    ("family", "structure", "priors"),
    [
        (GradedRatingScale(), Correlated(factors=groups(6, 3)), {"location": CENTRED}),
        (Graded(), Bifactor(specifics=groups(6, 2)), {"intercept": CENTRED}),
        (
            GeneralizedPartialCredit(),
            nested.Testlet(specifics=groups(6, 2)),
            {"slope": POSITIVE_SLOPES, "location": CENTRED, "step": Normal()},
        ),
    ],
    ids=["shared gaps, three correlated factors", "bifactor", "positive slopes, free variances"],
)
def test_gibbs_is_calibrated(family, structure, priors):
    assert worst_score(model_of(family, structure, **priors)) < LIMIT


def test_a_dropped_jacobian_is_caught(monkeypatch):
    right = Decreasing.constrain
    monkeypatch.setattr(Decreasing, "constrain", lambda *args: (right(*args)[0], 0.0))
    assert (
        worst_score(model_of(Graded(), Bifactor(specifics=groups(6, 2)), intercept=CENTRED)) > LIMIT
    )


def test_correlations_are_drawn_from_lkj():
    model = model_of(Graded(), Correlated(factors=groups(6, 3)), correlation=LKJ(eta=2))
    rng = np.random.default_rng(0)
    draws = [draw_prior(model, rng)[0][model.correlation_index] for _ in range(1000)]
    assert np.var(draws) == pytest.approx(1 / (2 * 2 + 3 - 1), rel=0.07)
