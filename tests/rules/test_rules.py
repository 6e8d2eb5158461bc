from itertools import permutations

import numpy as np
import pytest

from irtcmp.indices.lrt import LikelihoodRatio
from irtcmp.indices.penalised import BIC
from irtcmp.indices.predictive import DIC, LOO, LPML, WAIC
from irtcmp.plugin import Candidate, IndexValue, verdict_of_tests
from irtcmp.plugin import Test as Outcome
from irtcmp.rules.best import Best
from irtcmp.rules.parsimony import Parsimony


def candidates(*models, mcse=None):
    """From (name, number of parameters, value)."""
    return [Candidate(name, n, IndexValue(value, mcse=mcse)) for name, n, value in models]


@pytest.mark.parametrize(
    ("index", "complex_value", "winner"),
    [
        (DIC(), -9.9, "simple"),
        (DIC(), -10.1, "complex"),
        (DIC(), 50.0, "simple"),
        (LPML(), 4.9, "simple"),
        (LPML(), 5.1, "complex"),
        (LPML(), -50.0, "simple"),
        (BIC(), -1.9, "simple"),
        (BIC(), -2.1, "complex"),
    ],
)
def test_thresholds(index, complex_value, winner):
    models = candidates(("simple", 10, 0.0), ("complex", 20, complex_value))
    verdict = Parsimony().decide(index, models)
    assert (verdict.winner, verdict.needs_draws) == (winner, False)
    assert Parsimony(threshold=100).decide(index, models).winner == "simple"


@pytest.mark.parametrize(("z", "winner"), [(1.95, "simple"), (1.97, "complex"), (-3, "simple")])
@pytest.mark.parametrize(("index", "factor"), [(LOO(), 1), (WAIC(), -2)])
def test_z(index, factor, z, winner):
    noise = np.random.default_rng(0).normal(size=400)
    terms = factor * ((noise - noise.mean()) / noise.std(ddof=1) + z / 20)
    models = [
        Candidate("simple", 10, IndexValue(0.0, pointwise=np.zeros(400))),
        Candidate("complex", 20, IndexValue(terms.sum(), pointwise=terms)),
    ]
    assert Parsimony().decide(index, models).winner == winner


@pytest.mark.parametrize(("lead", "how"), [(2.1, "narrowly"), (9.9, "narrowly"), (10.1, "clearly")])
def test_a_lead_past_a_small_margin_wins_but_is_not_called_clear(lead, how):
    models = candidates(("simple", 10, 0.0), ("complex", 20, -lead))
    assert f"{how} favours complex" in Parsimony().decide(BIC(), models).reason


def test_a_lead_within_monte_carlo_error_does_not_count():
    models = candidates(("simple", 10, 0.0), ("complex", 20, -25.0), mcse=10.0)
    guarded = Parsimony().decide(DIC(), models)
    assert (guarded.winner, guarded.needs_draws) == ("simple", True)
    assert "complex leads simple by 25.0 (Monte Carlo error 14.1)" in guarded.reason
    published = Parsimony(monte_carlo=False).decide(DIC(), models)
    assert (published.winner, published.needs_draws) == ("complex", False)


def test_noise_among_the_losers_needs_no_draws():
    models = candidates(("a", 10, 0.0), ("b", 20, -25.0), ("c", 30, -200.0), mcse=10.0)
    verdict = Parsimony().decide(DIC(), models)
    assert (verdict.winner, verdict.needs_draws) == ("c", False)
    assert "clearly favours c: it leads the next best, b, by 175.0" in verdict.reason


@pytest.mark.parametrize(
    ("models", "words"),
    [
        ([("a", 10, 100.0), ("b", 20, 0.0), ("c", 20, 3.0)], "b and c have as many parameters"),
        ([("a", 10, 16.0), ("b", 20, 8.0), ("c", 30, 0.0)], "none beats all the others"),
        ([("a", 10, 16.0)], "Only a"),
    ],
)
def test_there_may_be_no_winner_in_any_order(models, words):
    (verdict,) = {Parsimony().decide(DIC(), candidates(*order)) for order in permutations(models)}
    assert verdict.winner is None
    assert words in verdict.reason


def test_best_takes_any_lead():
    models = candidates(("simple", 10, 0.0), ("complex", 20, 0.5), mcse=1.0)
    assert Best().decide(DIC(), models).winner == "simple"
    verdict = Best().decide(LPML(), models)
    assert verdict.winner == "complex"
    assert "Another seed" in verdict.reason
    assert Best().decide(DIC(), candidates(("a", 1, 2.0), ("b", 2, 2.0))).winner is None


def test_the_winner_of_pair_tests_loses_none():
    index = LikelihoodRatio()
    tests = [Outcome("a", "b", 30.0, 1e-6, favours="b"), Outcome("b", "c", 1.0, 0.4, favours="b")]
    assert verdict_of_tests(index, ["a", "b", "c"], tests).winner == "b"
    untested = verdict_of_tests(index, ["a", "b", "c", "d"], tests)
    assert untested.winner is None
    assert "b and d" in untested.reason
    assert verdict_of_tests(index, ["a", "b"], []).winner is None
