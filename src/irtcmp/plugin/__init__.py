"""The one import that a plugin's author needs."""

from irtcmp.data import MISSING, Responses
from irtcmp.errors import InputError
from irtcmp.fits.fit import Fit
from irtcmp.kernels.ops import Link, Ops, Value
from irtcmp.likelihood.marginal import Marginal, too_large
from irtcmp.likelihood.start import starting_values
from irtcmp.model.constraints import DECREASING, POSITIVE, REAL, UNIT, Interval
from irtcmp.model.distributions import (
    LKJ,
    Beta,
    Gamma,
    HalfNormal,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from irtcmp.model.estimate import Estimate
from irtcmp.model.family import Family, Parameter, Params
from irtcmp.model.model import Model
from irtcmp.model.structure import GENERAL, Groups, ItemNames, Items, Loading, Pattern, Structure
from irtcmp.model.transform import Transform
from irtcmp.plugin.backend import Backend, Product
from irtcmp.plugin.differences import Difference, Drivers, difference, drivers
from irtcmp.plugin.evaluation import evaluate
from irtcmp.plugin.hooks import hookimpl
from irtcmp.plugin.index import Focus, Index, IndexValue, PairTest, Test, to_deviance
from irtcmp.plugin.pointwise import Block, PointwiseIndex, Sample, Terms
from irtcmp.plugin.rule import Candidate, Rule, Verdict, verdict_of_tests
from irtcmp.plugin.run import Run

__all__ = [
    "DECREASING",
    "GENERAL",
    "LKJ",
    "MISSING",
    "POSITIVE",
    "REAL",
    "UNIT",
    "Backend",
    "Beta",
    "Block",
    "Candidate",
    "Difference",
    "Drivers",
    "Estimate",
    "Family",
    "Fit",
    "Focus",
    "Gamma",
    "Groups",
    "HalfNormal",
    "Index",
    "IndexValue",
    "InputError",
    "Interval",
    "ItemNames",
    "Items",
    "Link",
    "Loading",
    "LogNormal",
    "Marginal",
    "Model",
    "Normal",
    "Ops",
    "PairTest",
    "Parameter",
    "Params",
    "Pattern",
    "PointwiseIndex",
    "Product",
    "Responses",
    "Rule",
    "Run",
    "Sample",
    "Structure",
    "StudentT",
    "Terms",
    "Test",
    "Transform",
    "Uniform",
    "Value",
    "Verdict",
    "difference",
    "drivers",
    "evaluate",
    "hookimpl",
    "starting_values",
    "to_deviance",
    "too_large",
    "verdict_of_tests",
]
