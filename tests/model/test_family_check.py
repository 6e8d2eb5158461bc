"""Each usual mistake in a family gets a message that names it and says what to write."""

import math

import numpy as np
import pytest

from irtcmp.errors import PluginError
from irtcmp.model.build import build_model
from irtcmp.plugin import POSITIVE, Beta, Family, Parameter, Responses
from irtcmp.structures.simple import Unidimensional

RESPONSES = Responses.from_codes(np.random.default_rng(0).integers(2, size=(30, 3)))


def build(formula=None, declared=None):
    class Wrong(Family):
        kind = "wrong"

        def parameters(self, n_categories):
            return declared or [Parameter("b"), Parameter("steps", 2)]

        def log_probs(self, eta, params, ops):
            return formula(eta, params, ops) if formula else ops.cumulative(eta, [0.0])

    return build_model(RESPONSES, Wrong(), Unidimensional())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x, p, ops: [ops.log_sigmoid(x)] * 2, "sum to .* not 1.*log_softmax"),
        (lambda x, p, ops: [ops.sigmoid(x), ops.sigmoid(-x)], "their logs"),
        (lambda x, p, ops: ops.log_softmax([0.0, x, 2 * x]), "returns 3 for an item with 2"),
        (lambda x, p, ops: ops.log_sigmoid(x), "returns no list"),
        (lambda x, p, ops: [np.exp(x), x], r"test_family_check.py, line \d+.*write ops.exp"),
        (lambda x, p, ops: [math.exp(p["b"]), x], "write ops.exp"),
        (lambda x, p, ops: [x if x > 0 else -x, x], "write ops.where"),
        (lambda x, p, ops: [ops.logit(x), x], "no ops.logit; .*log_sigmoid"),
        (lambda x, p, ops: [Beta(1, 10), x], r"Beta\(a=1"),
        (lambda x, p, ops: [Beta(alpha=1, b=2), x], "of Beta are wrong .a: field required; alpha"),
        (lambda x, p, ops: [x + p["step"], x], "did you mean 'steps'"),
        (lambda x, p, ops: [x - p["steps"], x], "as a list"),
        (lambda x, p, ops: ops.cumulative(x, [ops.log(p["b"])]), "not finite.*POSITIVE"),
    ],
)
def test_a_wrong_formula(formula, message):
    with pytest.raises(PluginError, match=f"family 'wrong'.*{message}"):
        build(formula)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (Parameter("b"), "must return a list"),
        ([Parameter("slope")], "eta already includes"),
        ([Parameter("b"), Parameter("b")], "is taken"),
        ([Parameter("b", POSITIVE)], "write Parameter"),
        ([Parameter("b", constraint="positive")], "write Parameter"),
        ([Parameter("b", constraint=POSITIVE, start=0.0)], "a start inside"),
        ([Parameter("b", 2, start=[1, 2, 3])], "declaration of 'b'"),
    ],
)
def test_a_wrong_declaration(declared, message):
    with pytest.raises(PluginError, match=f"family 'wrong'.*{message}"):
        build(declared=declared)


def test_a_family_without_a_name():
    class Nameless(Family):
        parameters = log_probs = lambda *_: []

    with pytest.raises(PluginError, match='write kind = "nameless"'):
        build_model(RESPONSES, Nameless(), Unidimensional())
