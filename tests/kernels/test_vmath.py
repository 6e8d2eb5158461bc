import numba
import numpy as np
import pytest
from scipy import special

from irtcmp.kernels import vmath


@numba.njit
def _all(x, positive, out):
    for i in range(len(x)):
        out[0, i] = vmath.exp(x[i])
        out[1, i] = vmath.expm1(x[i])
        out[2, i] = vmath.log(positive[i])
        out[3, i] = vmath.log1p(positive[i])
        out[4, i] = vmath.erfcx(positive[i])


def _computed(x, positive):
    out = np.empty((5, len(x)), x.dtype)
    _all(x, positive, out)
    return out


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 5e-13)])
def test_functions_equal_numpy_over_their_range(dtype, tolerance):
    rng = np.random.default_rng(0)
    x = (rng.uniform(-80, 80, 5000) * rng.choice([1, 1e-2, 1e-6], 5000)).astype(dtype)
    positive = np.exp(x)
    wide, wide_positive = x.astype(float), positive.astype(float)
    expected = [
        np.exp(wide),
        np.expm1(wide),
        np.log(wide_positive),
        np.log1p(wide_positive),
        special.erfcx(wide_positive),
    ]
    np.testing.assert_allclose(_computed(x, positive), expected, rtol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_ends_of_the_range_are_zero_infinite_or_nan(dtype):
    x, positive = np.array([[-1e4, 1e4, np.nan, 0], [0, np.inf, np.nan, -1]], dtype)
    out = _computed(x, positive)
    np.testing.assert_array_equal(out[0], [0, np.inf, np.nan, 1])
    np.testing.assert_array_equal(out[2], [-np.inf, np.inf, np.nan, np.nan])
