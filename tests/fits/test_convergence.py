import numpy as np
import pytest
from arviz_stats.base import array_stats
from builders import groups, simulated
from scipy.signal import lfilter

from irtcmp.families import Graded
from irtcmp.fits.align import align
from irtcmp.fits.convergence import convergence, mean_error
from irtcmp.model.estimate import Estimate
from irtcmp.structures import Correlated


def test_diagnostics_equal_arviz():
    noise = np.random.default_rng(0).standard_t(5, (3, 4, 600))
    series = np.array([lfilter([1], [1, -r], x) for r, x in zip((-0.3, 0.3, 0.9), noise)])
    series[1, 0] *= 1.5
    checks = convergence(series.transpose(1, 2, 0))
    np.testing.assert_allclose(checks.rhat, array_stats.rhat(series), atol=1e-4)
    np.testing.assert_allclose(checks.ess, array_stats.ess(series), rtol=0.02)
    np.testing.assert_allclose(
        mean_error(series.transpose(1, 2, 0)), array_stats.mcse(series), 0.02
    )


@pytest.mark.parametrize("draws", [np.ones((4, 500, 1)), np.arange(8.0).reshape(2, 4, 1)])
def test_stuck_or_very_short_chains_have_not_converged(draws):
    assert not convergence(draws).passed


def test_mirrored_chains_are_flipped_with_their_traits_and_correlations():
    model, _, truth = simulated(Graded(), Correlated(factors=groups(9, 3)))
    rng = np.random.default_rng(0)
    values = truth + rng.normal(0, 0.02, (2, 50, len(truth)))
    theta = rng.normal(size=(2, 50, 3, 5)).astype(np.float32)
    mirrored, mirrored_theta = values.copy(), theta.copy()
    mirrored[1][:, model.slope_index[3:6, 1]] *= -1
    mirrored[1][:, model.correlation_index[[0, 2]]] *= -1
    mirrored_theta[1, :, 1] *= -1
    aligned = align(model, Estimate("posterior", mirrored, theta=mirrored_theta))
    np.testing.assert_array_equal(aligned.values, values)
    np.testing.assert_array_equal(aligned.theta, theta)
