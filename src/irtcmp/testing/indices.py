"""An index's result, against its own promises, on a true model and a false one."""

import json
from functools import cache

import numpy as np

from irtcmp.families.graded import Graded
from irtcmp.fits.finish import finish
from irtcmp.model.build import build_model
from irtcmp.plugin import Backend, Fit, Index, IndexValue, PairTest, Run, difference, evaluate
from irtcmp.registry import load_registry
from irtcmp.structures.simple import Correlated, Unidimensional
from irtcmp.testing.common import check_options, require
from irtcmp.testing.examples import groups, simulated


def check_index(index: Index) -> None:
    """Compute the index for graded models of one and of two factors, on two-factor data.

    Its value must be finite, the same at any number of jobs, and the sum of any pointwise terms.
    Read on its `scale`, it must favour the true model, as must its test of the pair.
    """
    check_options(index)
    true, *rivals = _fits("em" if index.needs <= {"maximum"} else "gibbs")
    best, other = _checked_value(index, true), _checked_value(index, rivals[0])
    if index.scale != "absolute":
        require(
            difference(index, best, other).advantage > 0,
            index,
            f"it favours the false model ({other.value:.6g} against {best.value:.6g}); write "
            'scale = "log" if higher is better, and "deviance" if lower is',
        )
    if isinstance(index, PairTest):
        pairs = [pair for rival in rivals for pair in ((true, rival), (rival, true))]
        tests = [test for pair in pairs if (test := index.test(*pair, Run()))]
        require(tests, index, "its test applies neither to nested models nor to others")
        for test in tests:
            right = 0 <= test.p_value <= 1 and test.favours == true.model.name
            require(right, index, f"its test does not favour the true model: {test}")


def _checked_value(index: Index, fit: Fit) -> IndexValue:
    reason = index.unsupported(fit.model)
    require(reason is None, index, f"it refuses a graded model: {reason}")
    before = fit.estimate.values.copy()
    result, again = (_value(index, fit, Run(seed=1, jobs=jobs)) for jobs in (1, 2))
    require(result.value == again.value, index, "one seed gave two values")
    require(np.array_equal(before, fit.estimate.values), index, "it changes the fit")
    errors = [x for x in (result.se, result.mcse, result.integration_error) if x is not None]
    require(all(0 <= x < np.inf for x in errors), index, "an error is negative or not finite")
    if result.pointwise is not None:
        n = fit.responses.n_observed if index.unit == "response" else fit.responses.n_persons
        require(result.pointwise.shape == (n,), index, f"give one pointwise term per {index.unit}")
        adds_up = np.isclose(result.pointwise.sum(), result.value)
        require(adds_up, index, "the pointwise terms do not sum to the value")
    json.dumps(result.stored()[0])
    return result


def _value(index: Index, fit: Fit, run: Run) -> IndexValue:
    (outcome,) = evaluate([index], fit, run)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


@cache
def _fits(kind: str) -> tuple[Fit, ...]:
    """The true model's fit, then those of a false one nested in it and of one that is not."""
    options = {"chains": 2, "draws": 200} if kind == "gibbs" else {}
    backend = load_registry().lookup("backend", kind)(**options)
    assert isinstance(backend, Backend)
    true = Correlated(factors=groups(8, 2))
    responses = simulated(Graded(), true, 8, 500, 3, missing=0.05)[1]
    items = list(responses.items)
    crossed = Correlated(factors={"odd": items[::2], "even": items[1::2]})
    structures = {"true": true, "nested": Unidimensional(), "crossed": crossed}
    models = [build_model(responses, Graded(), s, name=name) for name, s in structures.items()]
    return tuple(finish(m, responses, kind, backend.fit(m, responses, Run())) for m in models)
