"""Catch the usual mistakes in a family when a model is built, before anything is compiled."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from irtcmp.errors import InputError, PluginError, nearest
from irtcmp.kernels.graph import Graph, TraceError
from irtcmp.kernels.ops import NUMPY, Ops
from irtcmp.model.constraints import Constraint
from irtcmp.model.distributions import Distribution
from irtcmp.model.family import Family, ItemType, Parameter

_RESERVED = ("slope", "theta", "correlation", "trait_sd")
_HOME = Path(__file__).parents[1]


def checked_parameters(family: Family, n_categories: int) -> Sequence[Parameter]:
    """What the family declares, or a `PluginError`."""
    if not isinstance(getattr(family, "kind", None), str):
        name = type(family).__name__
        raise PluginError(f'the family {name} has no name; write kind = "{name.lower()}" in it')
    if family.slopes not in ("free", "equal", "unit"):
        raise _mistake(family, 'write slopes = "free", "equal" or "unit"')
    with _running(family, "parameters"):
        declared = family.parameters(n_categories)
    if not isinstance(declared, Sequence) or not all(isinstance(p, Parameter) for p in declared):
        raise _mistake(family, 'parameters must return a list, such as [Parameter("intercept")]')
    taken = set(_RESERVED)
    for p in declared:
        if p.name in taken:
            raise _mistake(
                family,
                f"the name {p.name!r} is taken; give the parameter another, or leave it out if "
                "it is a slope, which eta already includes",
            )
        taken.add(p.name)
        fields = [(p.width, Integral), (p.constraint, Constraint), (p.prior, Distribution)]
        if not all(isinstance(*field) for field in fields):
            raise _mistake(
                family, f"write Parameter({p.name!r}, size, constraint=REAL, prior=Normal(sd=5))"
            )
    return declared


def check_item_type(kind: ItemType) -> None:
    """Trace `log_probs`, and run it at a few ordinary values."""
    family, n = kind.family, kind.n_categories
    names = [p.name for p in checked_parameters(family, n)]
    eta, flat = np.linspace(-2.0, 2.0, 5), sample_values(kind, np.random.default_rng(0), 5)
    graph = Graph()
    symbols = [graph.input(f"p[{k}]") for k in range(kind.width)]
    with _running(family, "log_probs", names):
        traced = kind.log_probs(graph.input("eta"), symbols, graph)
    if not isinstance(traced, Sequence) or len(traced) != n:
        found = len(traced) if isinstance(traced, Sequence) else "no list"
        raise _mistake(
            family,
            f"log_probs returns {found} for an item with {n} categories; return a list with one "
            "log-probability for each, or write unsupported(n_categories) to refuse such items",
        )
    with _running(family, "log_probs", names), np.errstate(all="ignore"):
        log_probs = np.array(np.broadcast_arrays(eta, *kind.log_probs(eta, list(flat), NUMPY))[1:])
        totals = np.exp(log_probs).sum(axis=0)
    if not np.isfinite(log_probs).all():
        raise _mistake(
            family,
            "log_probs is not finite at ordinary values; declare each parameter's constraint "
            "(POSITIVE, UNIT, DECREASING), and take logs of positive numbers only",
        )
    if abs(worst := totals[np.argmax(np.abs(totals - 1))] - 1) > 1e-8:
        are_probabilities = np.allclose(log_probs.sum(axis=0), 1)
        advice = "their logs, by ops.log" if are_probabilities else "ops.log_softmax([...]) of them"
        raise _mistake(family, f"its probabilities sum to {1 + worst:.6g}, not 1; return {advice}")


def sample_values(kind: ItemType, rng: np.random.Generator, size: int) -> NDArray[np.float64]:
    """(`kind.width`, size) values that the constraints allow, scattered around the starts."""
    rows = []
    for p in kind.parameters:
        if not p.width:
            continue
        with _running(kind.family, f"the declaration of {p.name!r}"), np.errstate(all="ignore"):
            start = None if p.start is None else np.broadcast_to(np.array(p.start, float), p.width)
            centre = (
                np.zeros(p.width) if start is None else np.array(p.constraint.free(list(start)))
            )
        if not np.isfinite(centre).all():
            raise _mistake(kind.family, f"give {p.name!r} a start inside its constraint")
        free = centre[:, None] + rng.normal(0, 0.5, (p.width, size))
        rows += p.constraint.constrain(list(free), NUMPY)[0]
    rows += [rng.uniform(0.5, 2, size)] if kind.family.uses_slope else []
    return np.reshape(rows, (kind.width, size))


def _mistake(family: Family, text: str) -> PluginError:
    return PluginError(f"the family {family.kind!r}: {text}")


@contextmanager
def _running(family: Family, part: str, names: Sequence[str] = ()) -> Iterator[None]:
    """Explain an error in the family's own code, and quote the line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = [
            f" ({Path(frame.filename).name}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if not Path(frame.filename).is_relative_to(_HOME)
        ]
        raise _mistake(
            family, f"{part}{''.join(lines[:1])} fails: {_explained(error, names)}"
        ) from error


def _explained(error: Exception, names: Sequence[str]) -> str:
    """`names` are the declared parameters, if the error came from a formula."""
    text = f"{type(error).__name__}: {error}"
    match error:
        case TraceError():
            return str(error)
        case AttributeError(obj=Ops()):
            known = ", ".join(name for name in dir(Ops) if not name.startswith("_"))
            return f"there is no ops.{error.name}; write it with arithmetic and {known}"
        case ValidationError():
            faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg'].lower()}" for e in error.errors()]
            return f"the arguments of {error.title} are wrong ({'; '.join(faults)})"
        case TypeError() if "BaseModel.__init__" in text:
            return "a distribution's arguments need their names, as in Beta(a=1, b=10)"
        case KeyError() if names:
            return (
                f"it reads params[{error}]{nearest(str(error.args[0]), names)}, "
                f"but declares {', '.join(names)}; add it to parameters"
            )
        case TypeError() | AttributeError() | ValueError() if names:
            return (
                f"{text}; write with arithmetic and ops only, and treat a parameter that has a "
                "size as a list, and one without as a number"
            )
    return text
