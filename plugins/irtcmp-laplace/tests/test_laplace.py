import numpy as np
from irtcmp_laplace import Laplace

import irtcmp
from irtcmp.families.graded import Graded
from irtcmp.registry import load_registry
from irtcmp.structures.simple import Correlated
from irtcmp.testing import check_backend, simulated

FACTORS = {"a": ["i1", "i2", "i3", "i4"], "b": ["i5", "i6", "i7", "i8"]}


def test_it_is_installed():
    assert load_registry().lookup("backend", "laplace") is Laplace


def test_it_conforms():
    check_backend(Laplace())


def test_it_is_close_to_the_sampled_posterior():
    structure = Correlated(factors=FACTORS)
    responses = simulated(Graded(), structure, n_items=8, n_persons=1500)[1]
    ours, exact = (
        irtcmp.fit(responses, {"family": "grm", "structure": structure}, backend=backend)
        for backend in ("laplace", "gibbs")
    )
    assert ours.status == "ok"
    sd, exact_sd = (np.sqrt(np.diag(fit.covariance)) for fit in (ours, exact))
    assert np.abs((ours.point - exact.point) / exact_sd).max() < 0.3
    np.testing.assert_allclose(sd, exact_sd, rtol=0.15)
