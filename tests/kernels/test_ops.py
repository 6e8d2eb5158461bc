import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from irtcmp.kernels import tape
from irtcmp.kernels.graph import Graph, Stage, TraceError, ancestors
from irtcmp.kernels.observed import trace
from irtcmp.kernels.ops import NUMPY

ETA = np.linspace(-40, 40, 161)
quick = settings(max_examples=30, derandomize=True, deadline=None)


@quick
@given(st.lists(st.floats(-8, 8), min_size=1, max_size=11))
def test_adjacent_is_the_softmax_of_summed_steps(steps):
    logits = np.cumsum([0 * ETA, *(ETA - step for step in steps)], axis=0)
    expected = special.log_softmax(logits, axis=0)
    np.testing.assert_allclose(NUMPY.adjacent(ETA, steps), expected, atol=1e-11)


@quick
@given(st.lists(st.floats(0.05, 3), min_size=1, max_size=10), st.sampled_from(["logit", "probit"]))
def test_cumulative_is_a_difference_of_distribution_functions(gaps, link):
    intercepts = list(4 - np.cumsum(gaps))
    law = stats.logistic if link == "logit" else stats.norm
    edges = np.add.outer([np.inf, *intercepts, -np.inf], ETA)
    high, low = edges[:-1], edges[1:]
    mirrored = high + low > 0
    high, low = np.where(mirrored, -low, high), np.where(mirrored, -high, low)
    expected = law.logcdf(high) + np.log1p(-np.exp(law.logcdf(low) - law.logcdf(high)))
    np.testing.assert_allclose(NUMPY.cumulative(ETA, intercepts, link), expected, 1e-9, 1e-11)


def test_a_graded_item_needs_two_exponentials_however_many_categories():
    traced = trace(lambda eta, intercepts, ops: ops.cumulative(eta, intercepts), 10)
    in_loop = [node.op for node in ancestors([traced.log_prob]) if node.stage == Stage.LOOP]
    assert in_loop.count("exp") == 2


def _formula(x, ops):
    a, b, c = x
    return [
        ops.softplus(a * b) / ops.sqrt(1 + c**2) - ops.logsumexp([a, b, 2 * c]),
        ops.log1mexp(-ops.abs(a) - 0.1) * ops.sigmoid(b) + ops.log_sigmoid(c),
    ]


@pytest.mark.parametrize("x", [(0.3, -1.2, 2.0), (-4.0, 0.0, 0.0), (1.0, 30.0, -30.0)])
def test_a_tape_gives_the_value_and_derivative_of_its_formula(x):
    graph, x, seeds = Graph(), np.array(x), np.array([0.7, -1.3])
    inputs = [graph.input(name) for name in "abc"]
    recorded = tape.record(inputs, _formula(inputs, graph))
    memory, out, gradient = recorded.memory.copy(), np.empty(2), np.empty(3)
    tape.forward(recorded, memory, x, out)
    tape.backward(recorded, memory, seeds, gradient)
    np.testing.assert_allclose(out, _formula(x, NUMPY), rtol=1e-12)
    changes = [
        np.subtract(_formula(x + h, NUMPY), _formula(x - h, NUMPY)) for h in 1e-6 * np.eye(3)
    ]
    np.testing.assert_allclose(gradient, np.array(changes) @ seeds / 2e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [(np.exp, "ops.exp"), (lambda x: max(x, 0), "ops.where"), (float, "ops.log")],
)
def test_what_cannot_be_traced_says_what_to_write(mistake, advice):
    with pytest.raises(TraceError, match=advice):
        mistake(Graph().input("x"))
