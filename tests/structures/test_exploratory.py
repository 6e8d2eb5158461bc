import numpy as np
import pytest
from builders import item_names

from irtcmp.plugin import InputError
from irtcmp.structures import Exploratory

LOADINGS = np.array(
    [
        [0.7, 0.6, 0.8, 0.6, 0.5, 0.7, 0.5, 0.6],
        [0.3, 0.4, 0.2, -0.4, -0.5, -0.2, 0.1, -0.1],
        [0.1, 0.2, -0.1, 0.3, 0.2, 0.4, -0.5, -0.4],
    ]
).T
# Items 1, 4 and 7 by R: stats::varimax and promax; GPArotation's oblimin, geominQ and bifactorT.
FROM_R = {
    "varimax": "0.21504 0.68021 0.28472 0.74615 0.20444 0.10706 -0.00574 0.20001 0.68554",
    "promax": "0.04105 0.69014 0.09874 0.77287 0.02224 -0.00755 -0.15668 0.06162 0.72588",
    "oblimin": "0.0719 0.66713 0.12807 0.76545 0.02918 0.00814 -0.11929 0.08243 0.70345",
    "geomin": "0.66271 0.01679 0.17978 0.12906 0.71173 0.03927 0.0362 -0.18499 0.7355",
    "bifactor": "0.73942 0.12732 -0.16448 0.56998 -0.02955 0.53315 0.31585 0.63322 -0.09626",
}


def rotate(name, stack):
    turns = Exploratory(factors=3, rotation=name).pattern(item_names(8)).rotation(stack)
    return stack @ np.linalg.inv(turns).mT, turns.mT @ turns


@pytest.mark.parametrize("name", FROM_R)
def test_rotations_match_r(name):
    (rotated,), _ = rotate(name, LOADINGS[None])
    expected = np.array(FROM_R[name].split(), dtype=float)
    np.testing.assert_allclose(rotated[::3].ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["none", *FROM_R])
def test_the_result_does_not_depend_on_the_orientation(name):
    (expected,), (correlation,) = rotate(name, LOADINGS[None])
    np.testing.assert_allclose(expected @ correlation @ expected.T, LOADINGS @ LOADINGS.T)
    np.testing.assert_allclose(correlation.diagonal(), 1)
    assert (expected.sum(axis=0) > 0).all()
    assert (np.diff((expected**2).sum(axis=0)[name == "bifactor" :]) < 0).all()
    for turn in np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3, 3)))[0]:
        np.testing.assert_allclose(rotate(name, (LOADINGS @ turn)[None])[0][0], expected, atol=1e-6)


def test_draws_keep_their_factors_in_one_order():
    draws = LOADINGS + np.random.default_rng(0).normal(0, 0.02, (200, 8, 3))
    rotated, correlations = rotate("oblimin", draws)
    assert rotated.std(axis=0).max() < 0.05
    assert correlations[:, 0, 1].std() > 0.005


def test_impossible_numbers_of_factors_are_refused():
    with pytest.raises(InputError, match="more items"):
        Exploratory(factors=10**9).pattern(item_names(8))
    with pytest.raises(InputError, match="at least 3"):
        Exploratory(factors=2, rotation="bifactor").pattern(item_names(8))
