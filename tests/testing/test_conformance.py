"""The built-ins pass the checks that outside plugins are given; and the checks catch faults."""

from dataclasses import replace

import numpy as np
import pytest

from irtcmp import backends, families, indices
from irtcmp.families.binary import TwoPL
from irtcmp.indices.penalised import AIC
from irtcmp.plugin import Backend
from irtcmp.registry import load_registry
from irtcmp.testing import check_backend, check_family, check_index

SHORT = {"chains": 2, "draws": 150, "warmup": 150}
FAMILIES = [cls() for cls in families.irtcmp_families()]
FAMILIES += [type(f)(link="probit") for f in FAMILIES if f.kind in ("3pl", "grm")]
FAMILIES += [type(f)(scaled=True) for f in FAMILIES if f.kind == "grsm"]
BACKENDS = [
    pytest.param(
        cls(**(SHORT if "chains" in cls.model_fields else {})),
        id=cls.kind,
        marks=[pytest.mark.pymc] * (cls.kind == "pymc"),
    )
    for cls in backends.irtcmp_backends()
]
INDICES = [cls(focus=focus) for cls in indices.irtcmp_indices() for focus in cls.foci or [None]]


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_family(family):
    check_family(family)


@pytest.mark.parametrize("backend", BACKENDS)
def test_backend(backend):
    check_backend(backend)


@pytest.mark.parametrize("index", INDICES, ids=lambda index: index.label)
def test_index(index):
    check_index(index)


def test_a_family_that_fails_in_the_tails_is_caught():
    class Naive(TwoPL):
        kind = "naive"

        def log_probs(self, eta, params, ops):
            p = ops.sigmoid(eta + params["intercept"])
            return [ops.log(1 - p), ops.log(p)]

    with pytest.raises(AssertionError, match=r"naive: .*work in logs"):
        check_family(Naive())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda e: replace(e, values=e.values[0]), "shape"),
        (lambda e: replace(e, loglik=None), "lists 'maximum'"),
        (lambda e: replace(e, loglik=e.loglik + 0.1), "loglik is"),
        (lambda e: replace(e, values=1.03 * e.values), "far from"),
        (lambda e: replace(e, values=e.values + 1e-9 * np.random.default_rng().random()), "seed"),
    ],
)
def test_a_faulty_backend_is_caught(spoil, message):
    class Faulty(Backend):
        kind = "faulty"

        @property
        def provides(self):
            return frozenset({"maximum"})

        def fit(self, model, responses, run):
            return spoil(load_registry().lookup("backend", "em")().fit(model, responses, run))

    with pytest.raises(AssertionError, match=message):
        check_backend(Faulty())


def test_an_index_on_the_wrong_scale_is_caught():
    class Backwards(AIC):
        kind = "backwards"
        scale = "log"

    with pytest.raises(AssertionError, match="favours the false model"):
        check_index(Backwards())
